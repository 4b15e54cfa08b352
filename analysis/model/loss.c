/* Gaps in the trace: flagged by the kernel, stated by the daemon, or found by a reader. */
#include "analysis/model/slices.h"

static const char *source_of(const char *buffer)
{
	if (strcmp(buffer, "ringtap") == 0)
		return "counters";
	return strcmp(buffer, "markers") == 0 || strcmp(buffer, "samples") == 0 ? buffer : "events";
}

enum edge_kind {
	EDGE_BEGINNING,
	EDGE_END,
	EDGE_REPORTED_END, /* which the sinks hear of */
	EDGE_COVERAGE,     /* the last ring that wrapped begins */
};

struct edge {
	uint64_t ts_ns; /* it precedes the events of that time */
	enum edge_kind kind;
	struct gap gap;
};

static int by_time(const void *a, const void *b, UNUSED void *context)
{
	const struct edge *left = a, *right = b;

	return COMPARE(left->ts_ns, right->ts_ns);
}

static void add_edge(struct model *model, enum edge_kind kind, const struct gap *gap)
{
	const struct edge edge = { kind == EDGE_BEGINNING ? gap->start_ns + 1 : gap->end_ns, kind,
				   *gap };

	if (kind == EDGE_BEGINNING && gap->start_ns >= gap->end_ns)
		return;
	g_sequence_insert_sorted(model->gap_edges, g_memdup2(&edge, sizeof(edge)), by_time, NULL);
	model->next_edge_ns = MIN(model->next_edge_ns, edge.ts_ns);
}

void loss_init(struct model *model)
{
	const struct trace_summary *summary;
	struct error unreported; /* the walk meets it again */
	struct gap gap;

	model->gap_edges = g_sequence_new(g_free);
	for (size_t position = 0; trace_next_any_gap(model->trace, &position, &gap);) {
		if (!gap.is_unplaced)
			add_edge(model, EDGE_BEGINNING, &gap);
		if (!gap.is_marked)
			add_edge(model, EDGE_REPORTED_END, &gap);
	}
	if (trace_summarize(model->trace, &summary, &unreported) == 0 &&
	    summary->covered_start_ns > summary->start_ns) {
		model->lost_until_ns = summary->covered_start_ns;
		sched_doubt_waits(model, summary->covered_start_ns);
		add_edge(model, EDGE_COVERAGE,
			 &(struct gap){ summary->start_ns, summary->covered_start_ns,
					.cpu = GAP_ALL_CPUS });
	}
}

static void lose_on_cpus(struct model *model, const struct gap *gap, uint32_t buffer)
{
	if (gap->cpu != GAP_ALL_CPUS)
		sched_lose(model, gap->cpu, buffer, gap);
	for (uint32_t cpu = 0; gap->cpu == GAP_ALL_CPUS && cpu < model->info->cpu_count; cpu++)
		sched_lose(model, cpu, buffer, gap);
}

/* Ends what the gap's events may have ended. */
static void lose(struct model *model, const struct gap *gap, bool is_over)
{
	const char *const *buffers = model->info->buffers;
	const bool is_of_events = strcmp(source_of(gap->buffer), "events") == 0;

	if (is_of_events) {
		model->lost_until_ns = MAX(model->lost_until_ns, gap->end_ns);
		holdups_lose(model);
		suspend_end(model);
	}
	for (uint32_t buffer = 0; is_of_events && buffer < model->info->buffer_count; buffer++)
		if (gap->cpu == GAP_ALL_CPUS || strcmp(buffers[buffer], gap->buffer) == 0)
			lose_on_cpus(model, gap, buffer);
	if (gap->cpu == GAP_ALL_CPUS)
		slices_lose(model, gap->start_ns, false);
	else if (is_over && strcmp(buffers[model->marker_buffer], gap->buffer) == 0)
		slices_lose(model, gap->start_ns, true);
}

static void report(struct model *model, const struct gap *gap)
{
	const uint64_t now_ns = model->order ? model->now_ns : trace_window(model->trace).from_ns;
	const uint64_t end_ns = CLAMP(gap->end_ns, model->first_ns, now_ns);

	EMIT(model, loss,
	     &(struct loss){
		     .start_ns = gap->is_unplaced ? end_ns
						  : CLAMP(gap->start_ns, model->first_ns, end_ns),
		     .end_ns = end_ns,
		     .cpu = gap->cpu == GAP_ALL_CPUS ? LOSS_ALL_CPUS : gap->cpu,
		     .events = gap->lost,
		     .source = source_of(gap->buffer),
		     .reason = gap->reason,
	     });
}

void loss_before(struct model *model, const struct event *after)
{
	const struct gap gap = {
		.start_ns = MIN(after->loss_start_ns ?: after->ts_ns, after->ts_ns),
		.end_ns = after->ts_ns,
		.cpu = (int32_t)after->cpu,
		.buffer = model->info->buffers[after->buffer],
		.lost = after->lost,
		.reason = GAP_OVERFLOW,
	};

	report(model, &gap);
	lose(model, &gap, true);
}

static void cross(struct model *model, const struct edge *edge)
{
	if (edge->kind == EDGE_REPORTED_END)
		report(model, &edge->gap);
	if (edge->kind == EDGE_COVERAGE)
		slices_lose(model, edge->gap.start_ns, true);
	else if (!edge->gap.is_unplaced)
		lose(model, &edge->gap, edge->kind != EDGE_BEGINNING);
}

void loss_until(struct model *model, uint64_t ts_ns)
{
	model->next_edge_ns = UINT64_MAX;
	while (!g_sequence_is_empty(model->gap_edges)) {
		GSequenceIter *first = g_sequence_get_begin_iter(model->gap_edges);
		const struct edge *edge = g_sequence_get(first);

		if (edge->ts_ns > ts_ns) {
			model->next_edge_ns = edge->ts_ns;
			return;
		}
		cross(model, edge);
		g_sequence_remove(first);
	}
}

enum {
	SOURCE,
	REASON,
	START,
	END,
};

/* The daemon states these at the trace's start, ahead of their times. */
static void on_gap(struct model *model, const struct input *in)
{
	const struct name source = input_name(in, SOURCE), reason = input_name(in, REASON);
	const uint64_t start_ns = input_uint(in, START) + model->info->offset_ns;
	const uint64_t end_ns = input_uint(in, END) + model->info->offset_ns;
	const bool is_of_markers = strcmp(source.text, "markers") == 0;
	const struct gap gap = { start_ns, end_ns, GAP_ALL_CPUS,
				 .buffer = is_of_markers ? "markers" : "" };

	EMIT(model, loss,
	     &(struct loss){ start_ns, MAX(start_ns, end_ns), LOSS_ALL_CPUS, 0, source.text,
			     reason.text });
	if (is_of_markers || strcmp(source.text, "events") == 0) {
		add_edge(model, EDGE_BEGINNING, &gap);
		add_edge(model, EDGE_END, &gap);
	}
}

const struct handler loss_handlers[] = {
	{ RINGTAP_FULL_NAME(RINGTAP_GAP), on_gap,
	  .fields = { [SOURCE] = "source", "reason", "start_ns", "end_ns" } },
	{},
};
