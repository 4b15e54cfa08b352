#include "analysis/export/html/timeline.h"

#include <glib.h>
#include <inttypes.h>
#include <json.h>
#include <math.h>

#include "analysis/export/html/frame_rows.h"
#include "analysis/model/model.h"
#include "analysis/samples/samples.h"

static const char *const slice_kinds[] = {
	[SLICE_THREAD] = "thread",
	[SLICE_ASYNC] = "async",
	[SLICE_INSTANT] = "instant",
	[SLICE_ASYNC_INSTANT] = "asyncInstant",
};

struct series {
	int64_t row;
	uint64_t counted_until_ns; /* of a perf counter; else 0 */
};

struct idle {
	uint64_t since_ns;
	int32_t state;
};

/* Whether the events of a type get a track of their own. */
enum listing {
	LISTING_UNDECIDED,
	LISTING_SHOWN,
	LISTING_LEFT_OUT,
};

struct timeline {
	struct tables *tables;
	struct model *model;
	GHashTable *series;   /* by group, owner and name */
	GHashTable *idles;    /* by CPU, while it is idle */
	GByteArray *listings; /* by event_type.index */
	GString *key;         /* scratch */
};

/* What the other tracks already show in full. */
static const char *const modelled_events[] = {
	"sched_switch",
	"sched_waking",
	"sched_wakeup",
	"sched_wakeup_new",
	"print",
	"tracing_mark_write",
	"trace_event",
	"cpu_idle",
	"cpu_frequency",
	"drm_vblank_event",
	"dma_fence_signaled",
	"fence_signaled",
	"dma_fence_wait_end",
	"dma_fence_wait_start",
	NULL,
};

static int64_t state_cell(struct timeline *timeline, enum thread_state state)
{
	return tables_name(timeline->tables, thread_state_name(state));
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct timeline *timeline = context;

	if (span->thread->tid && !span->thread->filtered_out)
		TABLES_ADD(timeline->tables, TABLE_RUNS, span->start_ns, span->end_ns, span->cpu,
			   thread_cell(span->thread), span->priority,
			   state_cell(timeline, span->end_state));
}

static void on_filtered_span(void *context, const struct filtered_span *span)
{
	struct timeline *timeline = context;

	TABLES_ADD(timeline->tables, TABLE_FILTERED, span->start_ns, span->end_ns, span->cpu);
}

static void on_state_span(void *context, const struct state_span *span)
{
	struct timeline *timeline = context;

	TABLES_ADD(timeline->tables, TABLE_STATES, span->start_ns, span->end_ns,
		   thread_cell(span->thread), state_cell(timeline, span->state), span->cpu,
		   thread_cell(span->preemptor ?: span->waker), span->woken_by_interrupt);
}

static void end_idle(struct timeline *timeline, uint32_t cpu, uint64_t ts_ns)
{
	struct idle *idle = g_hash_table_lookup(timeline->idles, GUINT_TO_POINTER(cpu));

	if (!idle || idle->state == CPU_IDLE_EXIT || ts_ns < idle->since_ns)
		return;
	TABLES_ADD(timeline->tables, TABLE_IDLES, idle->since_ns, ts_ns, cpu, idle->state);
	idle->state = CPU_IDLE_EXIT;
}

static void end_all_idles(struct timeline *timeline, uint64_t ts_ns)
{
	GHashTableIter iterator;
	void *cpu;

	g_hash_table_iter_init(&iterator, timeline->idles);
	while (g_hash_table_iter_next(&iterator, &cpu, NULL))
		end_idle(timeline, GPOINTER_TO_UINT(cpu), ts_ns);
}

static void on_cpu_idle(void *context, const struct cpu_idle *change)
{
	struct timeline *timeline = context;
	struct idle *idle = g_hash_table_lookup(timeline->idles, GUINT_TO_POINTER(change->cpu));

	end_idle(timeline, change->cpu, change->ts_ns);
	if (!idle) {
		idle = g_new(struct idle, 1);
		g_hash_table_insert(timeline->idles, GUINT_TO_POINTER(change->cpu), idle);
	}
	*idle = (struct idle){ .since_ns = change->ts_ns, .state = change->state };
}

/* `owner` is NULL for the system's, and `cpu` is -1 unless the series is about one. */
static struct series *find_series(struct timeline *timeline, const char *group,
				  const struct thread *owner, int32_t cpu, const char *name,
				  const char *unit)
{
	struct tables *tables = timeline->tables;
	struct series *series;

	g_string_printf(timeline->key, "%s %d %s", group, owner ? (int)owner->process->index : -1,
			name);
	series = g_hash_table_lookup(timeline->series, timeline->key->str);
	if (!series) {
		series = g_new0(struct series, 1);
		series->row = TABLES_ADD(tables, TABLE_SERIES, tables_name(tables, group),
					 thread_cell(owner), cpu, tables_name(tables, name),
					 tables_name(tables, unit));
		g_hash_table_insert(timeline->series, g_strdup(timeline->key->str), series);
	}
	return series;
}

static void add_point(struct timeline *timeline, const struct series *series, uint64_t ts_ns,
		      double value)
{
	TABLES_ADD(timeline->tables, TABLE_POINTS, ts_ns, series->row, real_cell(value));
}

static void on_cpu_frequency(void *context, const struct frequency *frequency)
{
	g_autofree char *name = g_strdup_printf("CPU %" PRIu32 " frequency", frequency->unit);

	add_point(context, find_series(context, "cpuFrequency", NULL, frequency->unit, name, "Hz"),
		  frequency->ts_ns, 1e3 * (double)frequency->khz);
}

static void on_gpu_frequency(void *context, const struct frequency *frequency)
{
	g_autofree char *name = g_strdup_printf("GPU %" PRIu32 " frequency", frequency->unit);

	add_point(context, find_series(context, "gpuFrequency", NULL, -1, name, "Hz"),
		  frequency->ts_ns, 1e3 * (double)frequency->khz);
}

static void on_counter(void *context, const struct counter *counter)
{
	add_point(
		context,
		find_series(context, "counter", counter->thread, -1, counter->name, counter->unit),
		counter->ts_ns, counter->value);
}

/* A rate holds only for the interval that was counted. */
static void end_rate(struct timeline *timeline, const struct series *series)
{
	if (series->counted_until_ns)
		add_point(timeline, series, series->counted_until_ns, NAN);
}

static void end_all_rates(struct timeline *timeline)
{
	GHashTableIter iterator;
	void *series;

	g_hash_table_iter_init(&iterator, timeline->series);
	while (g_hash_table_iter_next(&iterator, NULL, &series))
		end_rate(timeline, series);
}

static void on_perf_count(void *context, const struct perf_count *count)
{
	g_autofree char *name = g_strdup_printf("%s, CPU %" PRIu32, count->name, count->cpu);
	bool is_time = strcmp(count->unit, "ns") == 0;
	struct series *series;

	if (count->end_ns <= count->start_ns)
		return;
	series = find_series(context, "perf", NULL, count->cpu, name, is_time ? "ms/s" : "/s");
	if (series->counted_until_ns < count->start_ns)
		end_rate(context, series);
	add_point(context, series, count->start_ns,
		  (double)count->count * (is_time ? 1e3 : 1e9) /
			  (double)(count->end_ns - count->start_ns));
	series->counted_until_ns = count->end_ns;
}

static void on_slice(void *context, const struct slice *slice)
{
	struct timeline *timeline = context;
	struct tables *tables = timeline->tables;
	int64_t name = tables_name(tables, slice->name);
	int64_t first_arg = tables_row_count(tables, TABLE_ARGS);
	int64_t arg_count;

	if (slice->id)
		tables_add_arg(tables, "Id", "%s", slice->id);
	if (slice->args) {
		json_object_object_foreach(slice->args, key, value)
			tables_add_arg(tables, key, "%s", json_object_get_string(value) ?: "null");
	}
	arg_count = tables_row_count(tables, TABLE_ARGS) - first_arg;
	TABLES_ADD(tables, TABLE_SLICES, slice->start_ns, slice->end_ns,
		   tables_name(tables, slice_kinds[slice->kind]), thread_cell(slice->thread),
		   tables_name(tables, slice->category), name,
		   slice->track ? tables_name(tables, slice->track) : name, slice->unfinished,
		   arg_count ? first_arg : 0, arg_count);
}

static void on_vblank(void *context, const struct vblank *vblank)
{
	struct timeline *timeline = context;

	TABLES_ADD(timeline->tables, TABLE_VBLANKS, vblank->ts_ns, vblank->crtc, vblank->sequence,
		   vblank->precise);
}

static void on_flip(void *context, const struct flip *flip)
{
	struct timeline *timeline = context;

	TABLES_ADD(timeline->tables, TABLE_FLIPS, flip->ts_ns, flip->crtc, flip->sequence,
		   tables_name(timeline->tables, flip->event));
}

static int64_t fence_id(struct tables *tables, uint64_t context, uint64_t seqno)
{
	return tables_namef(tables, FENCE_ID_FORMAT, context, seqno);
}

static int64_t fence_timeline(struct tables *tables, const struct fence *fence)
{
	return tables_namef(tables, "%s %s", fence->driver, fence->timeline);
}

static void on_fence_signal(void *context, const struct fence_signal *signal)
{
	struct timeline *timeline = context;
	struct tables *tables = timeline->tables;

	TABLES_ADD(tables, TABLE_FENCE_SIGNALS, signal->ts_ns, thread_cell(signal->thread),
		   fence_id(tables, signal->fence.context, signal->fence.seqno),
		   fence_timeline(tables, &signal->fence));
}

static void on_fence_wait(void *context, const struct fence_wait *wait)
{
	struct timeline *timeline = context;
	struct tables *tables = timeline->tables;

	TABLES_ADD(tables, TABLE_FENCE_WAITS, wait->start_ns, wait->end_ns,
		   thread_cell(wait->thread),
		   fence_id(tables, wait->fence.context, wait->fence.seqno),
		   fence_timeline(tables, &wait->fence), wait->unfinished);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct timeline *timeline = context;
	struct tables *tables = timeline->tables;

	TABLES_ADD(tables, TABLE_JOBS, job->start_ns, job->end_ns, job->submit_ns, job->handover_ns,
		   job->start_measured, job->run_known ? (int64_t)job->run_ns : -1,
		   tables_name(tables, job->driver), tables_name(tables, job->queue),
		   fence_id(tables, job->context, job->seqno), thread_cell(job->submitter));
}

static void on_loss(void *context, const struct loss *loss)
{
	struct timeline *timeline = context;
	struct tables *tables = timeline->tables;

	TABLES_ADD(tables, TABLE_LOSSES, loss->start_ns, loss->end_ns, loss->cpu, loss->events,
		   tables_name(tables, loss->source), tables_name(tables, loss->reason));
	if (strcmp(loss->source, "events") != 0)
		return;
	if (loss->cpu == LOSS_ALL_CPUS)
		end_all_idles(timeline, loss->start_ns);
	else
		end_idle(timeline, loss->cpu, loss->start_ns);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct timeline *timeline = context;

	TABLES_ADD(timeline->tables, TABLE_SAMPLES, sample->ts_ns, sample->cpu,
		   thread_cell(model_add_thread_at(timeline->model, sample->tid, sample->ts_ns)),
		   sample->stack->index);
}

static bool is_listed(struct timeline *timeline, const struct event_type *type)
{
	static const uint8_t undecided = LISTING_UNDECIDED;
	uint8_t *listing;

	while (timeline->listings->len <= type->index)
		g_byte_array_append(timeline->listings, &undecided, 1);
	listing = &timeline->listings->data[type->index];
	if (*listing == LISTING_UNDECIDED) {
		bool shown = strcmp(type->system, OWN_SYSTEM) == 0
				     ? event_type_is(type, RINGTAP_TRIGGER)
				     : !g_strv_contains(modelled_events, type->name);

		*listing = shown ? LISTING_SHOWN : LISTING_LEFT_OUT;
	}
	return *listing == LISTING_SHOWN;
}

static void add_event(struct timeline *timeline, const struct event *event)
{
	struct tables *tables = timeline->tables;
	struct span text = event_text(event);

	TABLES_ADD(tables, TABLE_EVENTS, event->ts_ns, event->cpu,
		   thread_cell(model_add_thread_at(timeline->model, event->tid, event->ts_ns)),
		   tables_name(tables, event->type->name),
		   tables_text(tables, text.data, text.length));
}

static void add_threads(struct tables *tables, const struct model *model)
{
	for (size_t i = 0; i < model_thread_count(model); i++) {
		const struct thread *thread = model_thread_at(model, i), *process = thread->process;
		const bool leads = thread_pid(process) == process->tid;

		TABLES_ADD(
			tables, TABLE_THREADS, thread->tid, thread_pid(thread),
			tables_name(tables, thread->name), thread_cell(process),
			tables_name(tables, leads ? process->process_name ?: process->name : ""));
	}
}

static void add_stacks(struct tables *tables, const struct samples *samples)
{
	for (size_t i = 0; i < samples_stack_count(samples); i++) {
		const struct call_stack *stack = samples_stack_at(samples, i);
		const struct code_function *function = stack->function;

		TABLES_ADD(tables, TABLE_STACKS,
			   stack->caller ? (int64_t)stack->caller->index : NO_ROW,
			   tables_name(tables, function->name),
			   tables_name(tables, function->module->name), function->module->kernel);
	}
}

static void add_sample_facts(struct tables *tables, const struct samples_summary *summary)
{
	if (!summary->samples)
		return;
	tables_add_arg(tables, "Samples", "%" PRIu64, summary->samples);
	if (summary->hz)
		tables_add_arg(tables, "Sampled", "%s at %" PRIu32 " Hz", summary->source,
			       summary->hz);
	if (summary->cut_short > summary->user_stacks / 2)
		tables_add_arg(tables, "Warning",
			       "most stacks are cut short: the code has no unwind tables or frame "
			       "pointers");
}

static void timeline_deinit(struct timeline *timeline)
{
	g_hash_table_destroy(timeline->series);
	g_hash_table_destroy(timeline->idles);
	g_byte_array_free(timeline->listings, true);
	g_string_free(timeline->key, true);
}

int timeline_write(struct tables *tables, struct trace *trace, const struct frame_report *frames,
		   const struct frame_paths *paths, const char *symfs, int64_t *first_fact,
		   struct error *err)
{
	CLEANUP(timeline_deinit)
	struct timeline timeline = {
		.tables = tables,
		.series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.idles = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.listings = g_byte_array_new(),
		.key = g_string_new(NULL),
	};
	const struct model_sink model_sink = {
		.context = &timeline,
		.cpu_span = on_cpu_span,
		.filtered_span = on_filtered_span,
		.state_span = on_state_span,
		.cpu_idle = on_cpu_idle,
		.cpu_frequency = on_cpu_frequency,
		.gpu_frequency = on_gpu_frequency,
		.slice = on_slice,
		.counter = on_counter,
		.vblank = on_vblank,
		.flip = on_flip,
		.fence_signal = on_fence_signal,
		.fence_wait = on_fence_wait,
		.gpu_job = on_gpu_job,
		.loss = on_loss,
	};
	const struct samples_sink samples_sink = {
		.context = &timeline,
		.sample = on_sample,
		.count = on_perf_count,
	};
	CLEANUP(model_freep) struct model *model = model_new(trace, &model_sink);
	CLEANUP(samples_freep) struct samples *samples = samples_new(trace, symfs, &samples_sink);
	const struct event *event;
	uint64_t last_ns = 0;
	int result;

	timeline.model = model;
	while ((result = trace_next(trace, &event, err)) > 0) {
		model_feed(model, event);
		samples_feed(samples, event);
		if (is_listed(&timeline, event->type))
			add_event(&timeline, event);
		last_ns = event->ts_ns;
	}
	if (result < 0)
		return result;
	model_finish(model);
	end_all_idles(&timeline, last_ns);
	end_all_rates(&timeline);
	add_stacks(tables, samples);
	frame_rows_write(frames, paths, model, tables);
	add_threads(tables, model);

	*first_fact = tables_row_count(tables, TABLE_ARGS);
	add_sample_facts(tables, samples_summary(samples));
	return 0;
}
