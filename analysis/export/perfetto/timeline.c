/* Tracks for what Perfetto cannot make of ftrace events: GPU jobs, losses, and foreign markers. */
#include "analysis/export/perfetto/internal.h"
#include "analysis/model/args.h"
#include "analysis/read/perfetto/typed_events.h"

#define FIRST_FLOW UINT64_C(0x7274000000000000)

static const struct perfetto_track loss_track = { .name = TRACK_OF_LOSSES };

static struct perfetto_slice slice_of(const struct perfetto *perfetto, const struct slice *slice)
{
	return (struct perfetto_slice){
		.start_ns = slice->start_ns,
		.end_ns = slice->end_ns,
		.instant = slice->kind == SLICE_INSTANT || slice->kind == SLICE_ASYNC_INSTANT,
		.category = slice->category,
		.name = slice->name,
		.args = slice->args,
		.never_ends = slice->unfinished && !perfetto->event,
	};
}

static void on_slice_begin(void *context, const struct slice *slice)
{
	struct perfetto_slice begin = slice_of(context, slice);

	if (slice->origin == ORIGIN_CHROME)
		tracks_begin_on_thread(context, slice->thread, &begin);
}

static void on_slice(void *context, const struct slice *slice)
{
	const struct perfetto_slice whole = slice_of(context, slice);
	struct perfetto_track track = { .name = slice->track, .thread = slice->thread };

	if (slice->origin == ORIGIN_ATRACE || strcmp(slice->category, FRAME_TIMELINE) == 0)
		return;
	if (slice->kind == SLICE_INSTANT && !slice->track) {
		tracks_begin_on_thread(context, slice->thread, &whole);
		return;
	}
	if (slice->kind == SLICE_THREAD && slice->origin == ORIGIN_CHROME) {
		tracks_end_on_thread(context, slice->thread, &whole);
		return;
	}
	/* gpuvis's spans overlap freely and often differ in name, so they share a track. */
	track.of_process = slice->track || slice->origin == ORIGIN_CHROME;
	if (!track.name)
		track.name = track.of_process ? slice->name : "Markers";
	perfetto_add_slice(context, &track, &whole);
}

static void on_counter(void *context, const struct counter *counter)
{
	const struct perfetto_track track = { counter->name, NULL, counter->thread, true };

	if (counter->origin == ORIGIN_MARKER || counter->origin == ORIGIN_CHROME)
		perfetto_add_counter(context, &track, counter->ts_ns, counter->category,
				     counter->value);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct perfetto *perfetto = context;
	const struct thread *submitter = job->submitter;
	const struct perfetto_arg args[] = {
		{ "context", ARG_UINT, .number = job->context },
		{ "seqno", ARG_UINT, .number = job->seqno },
		{ "queued_ns", ARG_UINT, .number = job->start_ns - job->submit_ns },
		{ "driver", ARG_TEXT, .text = job->driver },
		{ "measured", ARG_BOOL, .number = job->start_measured },
		{ "run_known", ARG_BOOL, .number = job->run_known },
		/* Without a submitter, the list ends here. */
		{ submitter ? "pid" : NULL, ARG_UINT,
		  .number = submitter ? thread_pid(submitter) : 0 },
		{ "tid", ARG_UINT, .number = submitter ? submitter->tid : 0 },
		{ "submitter", ARG_TEXT, .text = submitter ? submitter->name : "" },
		{},
	};
	g_autofree char *waiting = g_strconcat(job->queue, " queued", NULL);
	struct perfetto_slice slice = {
		.start_ns = job->submit_ns,
		.end_ns = job->start_ns,
		.category = "queued",
		.name = submitter && *submitter->name ? submitter->name : "queued",
	};

	if (job->submit_ns < job->start_ns) {
		slice.flow = FIRST_FLOW + perfetto->flows++;
		perfetto_add_slice(perfetto,
				   &(struct perfetto_track){ waiting, .group = TRACK_OF_GPU_JOBS },
				   &slice);
	}
	slice.start_ns = job->start_ns;
	slice.end_ns = job->end_ns;
	slice.category = "gpu";
	slice.name = job->queue;
	slice.plain_args = args;
	perfetto_add_slice(perfetto,
			   &(struct perfetto_track){ job->queue, .group = TRACK_OF_GPU_JOBS },
			   &slice);
}

static void on_loss(void *context, const struct loss *loss)
{
	CLEANUP(json_object_putp) struct json_object *args = loss_args(loss);
	g_autofree char *name = g_strconcat("Lost ", loss->source, NULL);

	perfetto_add_slice(context, &loss_track,
			   &(struct perfetto_slice){ loss->start_ns, loss->end_ns,
						     .category = "loss", .name = name,
						     .args = args });
}

static void on_filtered_span(void *context, const struct filtered_span *span)
{
	g_autofree char *cpu = g_strdup_printf("CPU %u", span->cpu);

	perfetto_add_slice(context, &(struct perfetto_track){ cpu, .group = TRACK_OF_FILTER },
			   &(struct perfetto_slice){ span->start_ns, span->end_ns,
						     .category = "filtered", .name = "unknown" });
}

void timeline_write_coverage(struct perfetto *perfetto)
{
	const struct perfetto_slice uncovered = {
		.start_ns = perfetto->summary->start_ns,
		.end_ns = perfetto->summary->covered_start_ns,
		.category = "coverage",
		.name = "Not all CPUs are covered",
	};

	if (uncovered.start_ns < uncovered.end_ns)
		perfetto_add_slice(perfetto, &loss_track, &uncovered);
}

struct model_sink timeline_sink(struct perfetto *perfetto)
{
	return (struct model_sink){
		.context = perfetto,
		.slice_begin = on_slice_begin,
		.slice = on_slice,
		.counter = on_counter,
		.gpu_job = on_gpu_job,
		.filtered_span = on_filtered_span,
		.loss = on_loss,
	};
}
