#include "analysis/read/gap.h"

#include <inttypes.h>

#include "analysis/read/cursor.h"
#include "common/util/scan.h"

void trace_add_gap(struct trace *trace, struct gap gap)
{
	gap.end_ns = MAX(gap.start_ns, gap.end_ns);
	gap.buffer = gap.buffer ?: "";
	if (!trace->gaps)
		trace->gaps = g_array_new(FALSE, FALSE, sizeof(struct gap));
	g_array_append_val(trace->gaps, gap);
}

void trace_add_marked_gap(struct trace *trace, const struct event *after)
{
	trace_add_gap(trace, (struct gap){ MIN(after->loss_start_ns, after->ts_ns), after->ts_ns,
					   (int32_t)after->cpu, trace->info.buffers[after->buffer],
					   .reason = GAP_OVERFLOW, .is_marked = true });
}

void trace_add_unplaced_gap(struct trace *trace, uint64_t lost, const char *reason)
{
	trace_add_gap(trace, (struct gap){ 0, UINT64_MAX, GAP_ALL_CPUS, "", lost, true,
					   .reason = reason });
}

void trace_note_truncation(struct trace *trace)
{
	trace_warn(trace, "it is truncated; the events that it still holds were read");
	if (!TAKE_VALUE(trace->is_truncated, true))
		trace_add_unplaced_gap(trace, 0, GAP_TRUNCATION);
}

static int by_end(const void *a, const void *b)
{
	const struct gap *left = a, *right = b;

	return COMPARE(left->end_ns, right->end_ns);
}

void trace_sort_gaps(struct trace *trace)
{
	if (trace->gaps)
		g_array_sort(trace->gaps, by_end);
}

bool trace_next_any_gap(const struct trace *trace, size_t *position, struct gap *gap)
{
	const struct window window = trace->window;

	while (trace->gaps && *position < trace->gaps->len) {
		*gap = g_array_index(trace->gaps, struct gap, (*position)++);
		if (gap->start_ns >= window.to_ns || gap->end_ns < window.from_ns)
			continue;
		gap->is_marked &= gap->end_ns < window.to_ns;
		/* How many of its events belong to a part of it is unknown. */
		if (gap->start_ns < window.from_ns || gap->end_ns > window.to_ns)
			gap->lost = 0;
		gap->start_ns = MAX(gap->start_ns, window.from_ns);
		gap->end_ns = MIN(gap->end_ns, window.to_ns);
		return true;
	}
	return false;
}

bool trace_next_gap(const struct trace *trace, size_t *position, struct gap *gap)
{
	while (trace_next_any_gap(trace, position, gap))
		if (!gap->is_marked)
			return true;
	return false;
}

struct summary_line gap_line(const struct gap *gap)
{
	struct summary_line line;

	snprintf(line.text, sizeof(line.text),
		 "ringtap gap: start_ns=%" PRIu64 " end_ns=%" PRIu64 " lost=%" PRIu64
		 " unplaced=%d cpu=%" PRId32 " buffer=%.64s reason=%s",
		 gap->start_ns, gap->end_ns, gap->lost, gap->is_unplaced, gap->cpu, gap->buffer,
		 gap->reason);
	return line;
}

bool trace_read_gap_line(struct trace *trace, struct span text)
{
	const char *buffer = span_find(text, " buffer="), *reason = span_find(text, " reason=");
	struct gap gap = { .cpu = GAP_ALL_CPUS };
	uint64_t number;

	if (!span_starts_with(text, "ringtap gap:"))
		return false;
	if (!buffer || reason < buffer || !span_find_number(text, " start_ns=", &gap.start_ns) ||
	    !span_find_number(text, " end_ns=", &gap.end_ns) ||
	    !span_find_number(text, " lost=", &gap.lost) ||
	    !span_find_number(text, " unplaced=", &number)) {
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
		return true;
	}
	gap.is_unplaced = number;
	if (span_find_number(text, " cpu=", &number) && number < LIMIT_CPUS) {
		gap.cpu = (int32_t)number;
		trace->info.cpu_count = MAX(trace->info.cpu_count, number + 1);
	}
	gap.buffer = trace_intern(trace, span_between(buffer + strlen(" buffer="), reason));
	gap.reason = trace_intern(trace, span_between(reason + strlen(" reason="), span_end(text)));
	trace_add_gap(trace, gap);
	return true;
}
