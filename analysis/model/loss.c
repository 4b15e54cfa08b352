/* Gaps in the trace: flagged by the kernel, or stated by the daemon. */
#include "analysis/model/slices.h"

static const char *source_of(const char *buffer)
{
	if (strcmp(buffer, "ringtap") == 0)
		return "counters";
	return strcmp(buffer, "markers") == 0 || strcmp(buffer, "samples") == 0 ? buffer : "events";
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

	model->lost_in_gaps += after->lost;
	EMIT(model, loss, &loss);
	if (strcmp(loss.source, "events") == 0)
		sched_lose(model, after);
	if (after->buffer == model->marker_buffer)
		slices_lose(model, loss.start_ns);
}

/* What was lost after a CPU's last page shows only in the total. */
void loss_finish(struct model *model)
{
	const struct window window = trace_window(model->trace);

	if (model->lost_stated <= model->lost_in_gaps || window.from_ns > 0 ||
	    window.to_ns < UINT64_MAX)
		return;
	EMIT(model, loss,
	     &(struct loss){ model->now_ns, model->now_ns, LOSS_ALL_CPUS,
			     model->lost_stated - model->lost_in_gaps, "events",
			     "the buffer overflowed at the end" });
}

enum {
	LOST,
	SOURCE,
	REASON,
	START,
	END,
};

static void on_coverage(struct model *model, const struct input *in)
{
	model->lost_stated = input_uint(in, LOST);
}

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
	{ RINGTAP_FULL_NAME(RINGTAP_COVERAGE), on_coverage, .fields = { "lost" } },
	{ RINGTAP_FULL_NAME(RINGTAP_GAP), on_gap,
	  .fields = { [SOURCE] = "source", "reason", "start_ns", "end_ns" } },
	{},
};
