/* Gaps in the trace: flagged by the kernel, stated by the daemon, or found by a reader. */
#include "analysis/model/slices.h"
#include "analysis/read/gap.h"

static const char *source_of(const char *buffer)
{
	if (strcmp(buffer, "ringtap") == 0)
		return "counters";
	return strcmp(buffer, "markers") == 0 || strcmp(buffer, "samples") == 0 ? buffer : "events";
}

static void lose(struct model *model, const struct event *after, const struct loss *loss)
{
	if (strcmp(loss->source, "events") == 0)
		sched_lose(model, after);
	if (after->buffer == model->marker_buffer)
		slices_lose(model, loss->start_ns);
}

void loss_before(struct model *model, const struct event *after)
{
	const struct loss loss = {
		.start_ns = MIN(after->loss_start_ns ?: after->ts_ns, after->ts_ns),
		.end_ns = after->ts_ns,
		.cpu = after->cpu,
		.events = after->lost,
		.source = source_of(model->info->buffers[after->buffer]),
		.reason = "the buffer overflowed",
	};

	EMIT(model, loss, &loss);
	lose(model, after, &loss);
}

static void apply_gap(struct model *model, const struct gap *gap)
{
	const uint64_t now_ns = model->order ? model->now_ns : trace_window(model->trace).from_ns;
	const uint64_t end_ns = CLAMP(gap->end_ns, model->first_ns, now_ns);
	const struct loss loss = {
		.start_ns =
			gap->is_unplaced ? end_ns : CLAMP(gap->start_ns, model->first_ns, end_ns),
		.end_ns = end_ns,
		.cpu = gap->cpu == GAP_ALL_CPUS ? LOSS_ALL_CPUS : gap->cpu,
		.events = gap->lost,
		.source = source_of(gap->buffer),
		.reason = gap->reason,
	};
	struct event after = { .ts_ns = end_ns, .loss_start_ns = loss.start_ns };

	EMIT(model, loss, &loss);
	for (; after.buffer < model->info->buffer_count && !gap->is_unplaced; after.buffer++) {
		if (gap->cpu == GAP_ALL_CPUS) {
			for (after.cpu = 0; after.cpu < model->info->cpu_count; after.cpu++)
				lose(model, &after, &loss);
		} else if (strcmp(model->info->buffers[after.buffer], gap->buffer) == 0) {
			after.cpu = gap->cpu;
			lose(model, &after, &loss);
		}
	}
}

void loss_until(struct model *model, uint64_t ts_ns)
{
	size_t position = model->gap_position;
	struct gap gap;

	model->next_gap_ns = UINT64_MAX;
	while (trace_next_gap(model->trace, &position, &gap)) {
		if (gap.end_ns > ts_ns) {
			model->next_gap_ns = gap.end_ns;
			return;
		}
		model->gap_position = position;
		apply_gap(model, &gap);
	}
}

enum {
	SOURCE,
	REASON,
	START,
	END,
};

static void on_gap(struct model *model, const struct input *in)
{
	const struct name source = input_name(in, SOURCE), reason = input_name(in, REASON);
	const uint64_t start_ns = input_uint(in, START) + model->info->offset_ns;
	const uint64_t end_ns = input_uint(in, END) + model->info->offset_ns;

	EMIT(model, loss,
	     &(struct loss){ start_ns, MAX(start_ns, end_ns), LOSS_ALL_CPUS, 0, source.text,
			     reason.text });
	if (strcmp(source.text, "markers") == 0)
		slices_lose(model, 0);
}

const struct handler loss_handlers[] = {
	{ RINGTAP_FULL_NAME(RINGTAP_GAP), on_gap,
	  .fields = { [SOURCE] = "source", "reason", "start_ns", "end_ns" } },
	{},
};
