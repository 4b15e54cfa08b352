/* Counting a trace's events and losses. */
#include <inttypes.h>

#include "analysis/read/cursor.h"
#include "common/util/scan.h"

struct summary_line trace_summary_line(const struct trace_summary *summary)
{
	struct summary_line line;

	snprintf(line.text, sizeof(line.text),
		 "ringtap coverage: start_ns=%" PRIu64 " end_ns=%" PRIu64 " lost=%" PRIu64
		 " evicted=%" PRIu64,
		 summary->covered_start_ns, summary->covered_end_ns, summary->lost,
		 summary->evicted);
	return line;
}

bool coverage_parse(struct coverage *coverage, struct span text)
{
	struct coverage stated = { .stated = true };

	if (!span_starts_with(text, "ringtap coverage:") ||
	    !span_find_number(text, " start_ns=", &stated.start_ns) ||
	    !span_find_number(text, " end_ns=", &stated.end_ns) ||
	    !span_find_number(text, " lost=", &stated.lost) ||
	    !span_find_number(text, " evicted=", &stated.evicted))
		return false;
	*coverage = stated;
	return true;
}

bool coverage_is_eviction(const struct coverage *coverage, uint64_t missing)
{
	return !coverage->stated || coverage->lost < MAX(missing, 1);
}

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* Adds what the file states to what its events showed. */
static void apply_coverage(const struct trace *trace, struct trace_summary *summary)
{
	const struct coverage *coverage = &trace->coverage;
	const struct window window = trace->window;

	summary->covered_start_ns = MAX(summary->covered_start_ns, summary->start_ns);
	summary->covered_end_ns = summary->end_ns;
	if (coverage->stated) {
		summary->covered_start_ns = MAX(coverage->start_ns, window.from_ns);
		summary->covered_end_ns = MIN(coverage->end_ns, window.to_ns);
		summary->covered_start_ns = MIN(summary->covered_start_ns, summary->covered_end_ns);
	}
	summary->evicted = MAX(summary->evicted, coverage->evicted);
	if (window.from_ns > coverage->start_ns || window.to_ns <= coverage->end_ns)
		return;
	/* Events lost after a CPU's last page have no page to carry them. */
	if (coverage->lost > summary->lost) {
		summary->lost = coverage->lost;
		summary->gaps = MAX(summary->gaps, 1);
	}
	if (!coverage->stated && window.to_ns == UINT64_MAX && summary->gaps == 0)
		summary->evicted = MAX(summary->evicted, coverage->overrun);
}

static void count_event(struct trace_summary *summary, const struct event *event, uint64_t *counts,
			uint64_t *lost_per_cpu)
{
	if (summary->events++ == 0 || event->ts_ns < summary->start_ns)
		summary->start_ns = event->ts_ns;
	summary->end_ns = MAX(summary->end_ns, event->ts_ns);
	summary->highest_tid = MAX(summary->highest_tid, event->tid);
	counts[event->type->index]++;
	if (event->after_eviction) {
		summary->covered_start_ns = MAX(summary->covered_start_ns, event->ts_ns);
		summary->evicted = saturated_sum(summary->evicted, event->lost);
	}
	if (event->after_loss) {
		summary->gaps++;
		summary->lost = saturated_sum(summary->lost, event->lost);
		lost_per_cpu[event->cpu] = saturated_sum(lost_per_cpu[event->cpu], event->lost);
	}
}

/* As trace_next() without a window, but faster by giving up the order. */
static int next_in_any_order(struct trace *trace, const struct event **event, struct error *err)
{
	struct cursor *cursor = trace->cursors->pdata[0];
	int result;

	cursor->any_order = true;
	result = cursor->next(cursor, err);
	cursor->any_order = false;
	*event = &cursor->event;
	return result < 0 ? error_prefix(err, "%s", trace->info.path) : result;
}

static int count(struct trace *trace, struct error *err)
{
	const bool is_whole_dat = trace->dat_header && window_is_all(trace->window);
	struct trace_summary *summary = &trace->summary;
	uint64_t *counts = g_new0(uint64_t, trace->types->len + 1);
	uint64_t *lost_per_cpu = g_new0(uint64_t, trace->info.cpu_count);
	const struct event *event;
	int result;

	g_free((void *)summary->counts);
	g_free((void *)summary->lost_per_cpu);
	*summary = (struct trace_summary){ .counts = counts, .lost_per_cpu = lost_per_cpu };
	while ((result = is_whole_dat ? next_in_any_order(trace, &event, err)
				      : trace_next(trace, &event, err)) > 0)
		count_event(summary, event, counts, lost_per_cpu);
	apply_coverage(trace, summary);
	return result;
}

int trace_summarize(struct trace *trace, const struct trace_summary **summary, struct error *err)
{
	if (!trace->summarized) {
		trace_rewind(trace);
		if (count(trace, err) < 0)
			return error_result(err);
		trace->summarized = true;
		trace_rewind(trace);
	}
	*summary = &trace->summary;
	return 0;
}
