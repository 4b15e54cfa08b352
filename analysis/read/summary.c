/* Counting a trace's events and losses. */
#include <inttypes.h>

#include "analysis/read/rings.h"
#include "analysis/read/survey.h"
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

/* Whether the daemon states by it that the kernel's events were not recorded for a time. */
static bool is_pause(const struct event *event)
{
	return type_of(event->type)->is_state && event_type_is(event->type, RINGTAP_GAP) &&
	       span_is(event_string(event, event_type_field(event->type, "source")), "events");
}

static void count_loss(struct trace_summary *summary, int32_t cpu, uint64_t lost)
{
	uint64_t *lost_per_cpu = (uint64_t *)summary->lost_per_cpu;

	summary->gaps++;
	summary->lost = saturated_sum(summary->lost, lost);
	if (cpu != GAP_ALL_CPUS)
		lost_per_cpu[cpu] = saturated_sum(lost_per_cpu[cpu], lost);
}

/* The sampler's events are recorded, but for those that a trace's start restates. */
static bool is_added(const struct trace *trace, const struct event *event)
{
	const struct own_event *own = type_of(event->type)->own;
	const bool is_made_up = trace->info.kind != TRACE_DAT && event->type->format.length;

	return own && (own < &ringtap_events[RINGTAP_FIRST_SAMPLER_EVENT] ||
		       (own->is_state &&
			(is_made_up || event->ts_ns < trace->coverage.start_ns + NS_PER_US)));
}

static inline void count_event(struct trace *trace, const struct event *event)
{
	struct trace_summary *summary = &trace->summary;

	if (summary->events++ == 0 || event->ts_ns < summary->start_ns)
		summary->start_ns = event->ts_ns;
	summary->end_ns = MAX(summary->end_ns, event->ts_ns);
	summary->highest_tid = MAX(summary->highest_tid, event->tid);
	((uint64_t *)summary->counts)[event->type->index]++;
	if (event->after_eviction) {
		summary->covered_start_ns = MAX(summary->covered_start_ns, event->ts_ns);
		summary->evicted = saturated_sum(summary->evicted, event->lost);
	}
	if (event->after_loss)
		count_loss(summary, (int32_t)event->cpu, event->lost);
	summary->gaps += is_pause(event);
	summary->added += is_added(trace, event);
}

static void begin_counting(struct trace *trace)
{
	struct trace_summary *summary = &trace->summary;

	g_free((void *)summary->counts);
	g_free((void *)summary->lost_per_cpu);
	*summary = (struct trace_summary){
		.counts = g_new0(uint64_t, trace->types->len + 1),
		.lost_per_cpu = g_new0(uint64_t, trace->info.cpu_count),
	};
	trace_rewind(trace);
}

/* Adds the gaps, and what the file states, to what the events showed. */
static void finish_counting(struct trace *trace)
{
	const struct coverage *coverage = &trace->coverage;
	const struct window window = trace->window;
	struct trace_summary *summary = &trace->summary;
	uint64_t start_ns = MAX(summary->covered_start_ns, summary->start_ns);
	uint64_t end_ns = summary->end_ns;
	struct gap gap;

	if (coverage->stated) {
		start_ns = MAX(coverage->start_ns, window.from_ns);
		end_ns = MIN(coverage->end_ns, window.to_ns);
	}
	start_ns = MIN(MAX(start_ns, coverage->wrapped_until_ns), end_ns);
	for (size_t position = 0; trace_next_gap(trace, &position, &gap);) {
		count_loss(summary, gap.cpu, gap.lost);
		if (!gap.is_unplaced && gap.end_ns == window.to_ns)
			end_ns = CLAMP(gap.start_ns, start_ns, end_ns);
		else if (!gap.is_unplaced && gap.start_ns == window.from_ns)
			start_ns = CLAMP(gap.end_ns, start_ns, end_ns);
	}
	summary->covered_start_ns = start_ns;
	summary->covered_end_ns = end_ns;
	summary->evicted = MAX(summary->evicted, coverage->evicted);
	if (!coverage->stated && window_is_all(window) && summary->gaps == 0)
		summary->evicted = MAX(summary->evicted, coverage->overrun);
	trace->summarized = true;
	trace_rewind(trace);
}

/* As trace_next() without a window, but one cursor after another. */
static int inspect_next(struct trace *trace, bool in_order, guint *at, const struct event **event,
			struct error *err)
{
	for (; *at < trace->cursors->len; ++*at) {
		struct cursor *cursor = trace->cursors->pdata[*at];
		const int result = cursor->inspect ? cursor->inspect(cursor, in_order, err)
						   : cursor->next(cursor, err);

		*event = &cursor->event;
		if (result)
			return result;
	}
	return 0;
}

/* Events lost after a CPU's last page have no page to carry them, and show only in the total. */
static void add_uncarried_loss(struct trace *trace)
{
	uint64_t known = trace->summary.lost;
	struct gap gap;

	for (size_t position = 0; trace_next_gap(trace, &position, &gap);)
		known = saturated_sum(known, gap.lost);
	if (trace->coverage.lost > known)
		trace_add_unplaced_gap(trace, trace->coverage.lost - known, GAP_OVERFLOW_AT_END);
}

static void weigh_statistics(struct coverage *coverage, uint64_t events)
{
	coverage->has_all_written = coverage->written == events && !coverage->overrun;
	coverage->has_wrapped = coverage->overrun || coverage->written / 2 > events;
}

static void note_redaction(struct trace *trace, const struct event *event)
{
	char phrase[256];

	event_copy_string(event, event_type_field(event->type, "dropped"), phrase, sizeof(phrase));
	if (trace->dropped.count < LIMIT_FIELDS && !string_list_has(&trace->dropped, phrase))
		string_list_add(&trace->dropped, phrase);
}

/* As trace_next() would give it: no earlier than the one before. */
static void give_to_survey(struct survey *survey, const struct event *event, uint64_t *latest_ns)
{
	if (event->ts_ns < *latest_ns) {
		struct event raised = *event;

		raised.ts_ns = *latest_ns;
		survey_feed(survey, &raised);
	} else {
		*latest_ns = event->ts_ns;
		survey_feed(survey, event);
	}
}

int trace_inspect(struct trace *trace, enum trace_use use, struct error *err)
{
	const uint32_t cpus = trace->info.cpu_count;
	const size_t ring_count = (size_t)trace->info.buffer_count * cpus;
	g_autofree struct ring *rings = !trace->coverage.stated && !trace->coverage.is_settled &&
							ring_count <= LIMIT_STREAMS
						? g_new0(struct ring, ring_count)
						: NULL;
	const struct event *event;
	/* That saves it a walk of its own. */
	struct survey *survey =
		use == TRACE_USE_THREADS && trace->cursors->len == 1 ? survey_begin(trace) : NULL;
	uint64_t kernel_events = 0, latest_ns = 0;
	guint cursor = 0;
	int result;

	begin_counting(trace);
	while ((result = inspect_next(trace, survey, &cursor, &event, err)) > 0) {
		if (survey)
			give_to_survey(survey, event, &latest_ns);
		count_event(trace, event);
		if (type_of(event->type)->own == &ringtap_events[RINGTAP_REDACTION])
			note_redaction(trace, event);
		if (event->after_loss)
			trace_add_marked_gap(trace, event);
		if (rings && !event_is_chrome(event->type)) {
			ring_add(&rings[(size_t)event->buffer * cpus + event->cpu], event);
			kernel_events++;
		}
	}
	if (survey)
		survey_end(survey);
	weigh_statistics(&trace->coverage, kernel_events);
	if (result < 0 || (rings && rings_judge(trace, rings, err) < 0))
		return error_result(err);
	add_uncarried_loss(trace);
	trace_sort_gaps(trace);
	finish_counting(trace);
	return 0;
}

int trace_summarize(struct trace *trace, const struct trace_summary **summary, struct error *err)
{
	const struct event *event;
	int result;

	if (!trace->summarized) {
		begin_counting(trace);
		while ((result = trace_next(trace, &event, err)) > 0)
			count_event(trace, event);
		if (result < 0)
			return result;
		finish_counting(trace);
	}
	*summary = &trace->summary;
	return 0;
}
