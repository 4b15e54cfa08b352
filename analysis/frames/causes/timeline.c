#include "analysis/frames/causes/timeline.h"

#include "analysis/model/sorted.h"
#include "analysis/read/trace.h"

/* A disk request in flight. The first two members are its key. */
struct request {
	uint64_t sector;
	uint32_t device;
	int32_t issuer;
	uint64_t issue_ns;
};

struct request_event {
	const struct event_type *type;
	const struct field *device, *sector;
};

static guint request_hash(const void *key)
{
	return g_int64_hash(&((const struct request *)key)->sector);
}

static gboolean request_equal(const void *a, const void *b)
{
	const struct request *left = a, *right = b;

	return left->sector == right->sector && left->device == right->device;
}

static void history_free(void *pointer)
{
	struct thread_history *history = pointer;

	g_array_unref(history->states);
	g_array_unref(history->wakes);
	g_array_unref(history->fence_waits);
	g_array_unref(history->slices);
	g_array_unref(history->samples);
	g_free(history);
}

static struct thread_history *history_of(struct timeline *timeline, int32_t tid)
{
	struct thread_history *history =
		g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(tid));

	if (!history) {
		history = g_new(struct thread_history, 1);
		*history = (struct thread_history){
			.states = NEW_ARRAY(struct state_span),
			.wakes = NEW_ARRAY(struct wake),
			.fence_waits = NEW_ARRAY(struct fence_wait),
			.slices = NEW_ARRAY(struct named_span),
			.samples = NEW_ARRAY(struct stack_sample),
		};
		g_hash_table_insert(timeline->threads, GINT_TO_POINTER(tid), history);
	}
	return history;
}

static void append_for_cpu(GHashTable *table, uint32_t cpu, const void *item, size_t size)
{
	GArray *array = g_hash_table_lookup(table, GUINT_TO_POINTER(cpu));

	if (!array) {
		array = g_array_new(false, false, size);
		g_hash_table_insert(table, GUINT_TO_POINTER(cpu), array);
	}
	g_array_append_vals(array, item, 1);
}

static bool wanted(const struct timeline *timeline, uint64_t start_ns, uint64_t end_ns)
{
	return intervals_touch(timeline->intervals, start_ns, end_ns);
}

static const char *keep(struct timeline *timeline, const char *text)
{
	return g_string_chunk_insert_const(timeline->strings, text);
}

static struct fence keep_fence(struct timeline *timeline, struct fence fence)
{
	fence.driver = keep(timeline, fence.driver);
	fence.timeline = keep(timeline, fence.timeline);
	return fence;
}

static void add_cue(struct timeline *timeline, enum cue_kind kind, struct cue cue)
{
	const struct event *event = timeline->event;

	cue.ts_ns = event->ts_ns;
	cue.cpu = event->cpu;
	cue.tid = event->tid;
	cue.in_interrupt = event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ);
	if (wanted(timeline, cue.ts_ns, cue.ts_ns))
		g_array_append_val(timeline->cues[kind], cue);
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct timeline *timeline = context;

	timeline->has.switches = true;
	if (wanted(timeline, span->start_ns, span->end_ns))
		append_for_cpu(timeline->cpu_spans, span->cpu, span, sizeof(*span));
}

static void on_state_span(void *context, const struct state_span *span)
{
	if (span->end_ns <= span->start_ns || !wanted(context, span->start_ns, span->end_ns))
		return;

	struct thread_history *history = history_of(context, span->thread->tid);

	history->thread = span->thread;
	g_array_append_vals(history->states, span, 1);
}

static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	struct timeline *timeline = context;
	struct wake wake = { wakeup->ts_ns, timeline->event->cpu, wakeup->thread };

	timeline->has.wakeups = true;
	if (!wanted(timeline, wake.ts_ns, wake.ts_ns))
		return;
	g_array_append_val(timeline->wakes, wake);
	g_array_append_val(history_of(timeline, wake.thread->tid)->wakes, wake);
}

static void on_slice(void *context, const struct slice *slice)
{
	if (slice->kind != SLICE_THREAD || !wanted(context, slice->start_ns, slice->end_ns))
		return;

	struct named_span span = { slice->start_ns, slice->end_ns, keep(context, slice->name) };

	g_array_append_val(history_of(context, slice->thread->tid)->slices, span);
}

static void on_flip(void *context, UNUSED const struct flip *flip)
{
	add_cue(context, CUE_FLIP, (struct cue){ 0 });
}

static void on_fence_signal(void *context, const struct fence_signal *signal)
{
	if (wanted(context, signal->ts_ns, signal->ts_ns))
		add_cue(context, CUE_FENCE,
			(struct cue){ .fence = keep_fence(context, signal->fence) });
}

static void on_fence_wait(void *context, const struct fence_wait *wait)
{
	struct timeline *timeline = context;
	struct fence_wait kept = *wait;

	timeline->has.fence_waits = true;
	if (!wanted(timeline, wait->start_ns, wait->end_ns))
		return;
	kept.fence = keep_fence(timeline, wait->fence);
	g_array_append_val(timeline->fence_waits, kept);
	g_array_append_val(history_of(timeline, wait->thread->tid)->fence_waits, kept);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct timeline *timeline = context;
	struct gpu_job kept = *job;

	timeline->has.gpu_jobs = true;
	if (!wanted(timeline, job->submit_ns, job->end_ns))
		return;
	kept.driver = keep(timeline, job->driver);
	kept.queue = keep(timeline, job->queue);
	g_array_append_val(timeline->jobs, kept);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct timeline *timeline = context;
	struct stack_sample kept = { sample->ts_ns, sample->stack };

	timeline->has.samples = true;
	if (wanted(timeline, sample->ts_ns, sample->ts_ns))
		g_array_append_val(history_of(timeline, sample->tid)->samples, kept);
}

static struct request_event find_request_event(const struct trace *trace, const char *name)
{
	const struct event_type *type = trace_find_type(trace, NULL, name);

	if (!type)
		return (struct request_event){ 0 };
	return (struct request_event){ type, event_type_field(type, "dev"),
				       event_type_field(type, "sector") };
}

static struct request read_request(const struct event *event, const struct request_event *layout)
{
	return (struct request){ event_uint(event, layout->sector),
				 event_uint(event, layout->device), event->tid, event->ts_ns };
}

static void complete_request(struct timeline *timeline, struct request done)
{
	const struct request *issued = g_hash_table_lookup(timeline->requests, &done);
	struct cue cue = { .request = { .device = done.device } };

	if (issued) {
		cue.request.issue_ns = issued->issue_ns;
		cue.request.issuer = issued->issuer;
		g_hash_table_remove(timeline->requests, &done);
	}
	timeline->has.disk = true;
	add_cue(timeline, CUE_DISK, cue);
}

static int compare_job_ends(const void *a, const void *b)
{
	return compare_times(&((const struct gpu_job *)a)->end_ns,
			     &((const struct gpu_job *)b)->end_ns);
}

static int compare_span_ends(const void *a, const void *b)
{
	return compare_times(&((const struct named_span *)a)->end_ns,
			     &((const struct named_span *)b)->end_ns);
}

/* Only at the end of the trace is each thread's process known. */
static void finish_histories(struct timeline *timeline)
{
	for (size_t i = 0; i < model_thread_count(timeline->model); i++) {
		const struct thread *thread = model_thread_at(timeline->model, i);
		const struct thread_history *history = timeline_thread(timeline, thread);
		GPtrArray *siblings = timeline_siblings(timeline, thread);

		if (history)
			g_array_sort(history->slices, compare_span_ends);
		if (!history || history->thread != thread)
			continue;
		if (!siblings) {
			siblings = g_ptr_array_new();
			g_hash_table_insert(timeline->processes, (void *)thread->process, siblings);
		}
		g_ptr_array_add(siblings, (void *)history);
	}
}

static struct timeline *timeline_new(struct trace *trace, GArray *intervals, const char *symfs)
{
	struct timeline *timeline = g_new(struct timeline, 1);
	const struct model_sink sink = {
		.context = timeline,
		.cpu_span = on_cpu_span,
		.state_span = on_state_span,
		.wakeup = on_wakeup,
		.slice = on_slice,
		.flip = on_flip,
		.fence_signal = on_fence_signal,
		.fence_wait = on_fence_wait,
		.gpu_job = on_gpu_job,
	};
	const struct samples_sink samples_sink = { .context = timeline, .sample = on_sample };
	GDestroyNotify free_array = (GDestroyNotify)g_array_unref;

	*timeline = (struct timeline){
		.wakes = NEW_ARRAY(struct wake),
		.fence_waits = NEW_ARRAY(struct fence_wait),
		.jobs = NEW_ARRAY(struct gpu_job),
		.intervals = g_array_ref(intervals),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, history_free),
		.cpu_spans = g_hash_table_new_full(NULL, NULL, NULL, free_array),
		.processes =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.requests = g_hash_table_new_full(request_hash, request_equal, g_free, NULL),
		.strings = g_string_chunk_new(4096),
	};
	for (size_t i = 0; i < CUE_KINDS; i++)
		timeline->cues[i] = NEW_ARRAY(struct cue);
	timeline->model = model_new(trace, &sink);
	timeline->conditions = conditions_new(trace, timeline->model, intervals);
	timeline->samples = samples_new(trace, symfs, &samples_sink);
	return timeline;
}

int timeline_collect(struct trace *trace, GArray *intervals, const char *symfs,
		     struct timeline **out, struct error *err)
{
	CLEANUP(timeline_freep) struct timeline *timeline = timeline_new(trace, intervals, symfs);
	struct request_event issue = find_request_event(trace, "block_rq_issue");
	struct request_event complete = find_request_event(trace, "block_rq_complete");
	int result;

	trace_rewind(trace);
	while ((result = trace_next(trace, &timeline->event, err)) > 0) {
		const struct event *event = timeline->event;

		conditions_feed(timeline->conditions, event);
		model_feed(timeline->model, event);
		samples_feed(timeline->samples, event);
		if (event->type == issue.type && complete.type) {
			struct request request = read_request(event, &issue);

			g_hash_table_add(timeline->requests, g_memdup2(&request, sizeof(request)));
		} else if (event->type == complete.type) {
			complete_request(timeline, read_request(event, &complete));
		}
	}
	if (result < 0)
		return result;
	model_finish(timeline->model);
	g_array_sort(timeline->jobs, compare_job_ends);
	finish_histories(timeline);
	*out = TAKE(timeline);
	return 0;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	model_free(timeline->model);
	samples_free(timeline->samples);
	for (size_t i = 0; i < CUE_KINDS; i++)
		g_array_unref(timeline->cues[i]);
	g_array_unref(timeline->wakes);
	g_array_unref(timeline->fence_waits);
	g_array_unref(timeline->jobs);
	conditions_free(timeline->conditions);
	g_array_unref(timeline->intervals);
	g_hash_table_unref(timeline->threads);
	g_hash_table_unref(timeline->cpu_spans);
	g_hash_table_unref(timeline->processes);
	g_hash_table_unref(timeline->requests);
	g_string_chunk_free(timeline->strings);
	g_free(timeline);
}

const struct thread_history *timeline_thread(const struct timeline *timeline,
					     const struct thread *thread)
{
	return thread ? g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(thread->tid)) : NULL;
}

GArray *timeline_cpu_spans(const struct timeline *timeline, uint32_t cpu)
{
	return g_hash_table_lookup(timeline->cpu_spans, GUINT_TO_POINTER(cpu));
}

GPtrArray *timeline_siblings(const struct timeline *timeline, const struct thread *thread)
{
	return g_hash_table_lookup(timeline->processes, thread->process);
}

const struct cue *timeline_cue(const struct timeline *timeline, enum cue_kind kind, uint32_t cpu,
			       uint64_t from_ns, uint64_t to_ns)
{
	GArray *cues = timeline->cues[kind];

	for (size_t i = FIRST_FROM(cues, struct cue, ts_ns, to_ns + 1); i-- > 0;) {
		const struct cue *cue = &g_array_index(cues, struct cue, i);

		if (cue->ts_ns < from_ns)
			break;
		if (cue->cpu == cpu)
			return cue;
	}
	return NULL;
}

const struct state_span *timeline_state_before(const struct timeline *timeline,
					       const struct thread *thread, uint64_t ts_ns)
{
	const struct thread_history *history = timeline_thread(timeline, thread);
	size_t next = history ? FIRST_FROM(history->states, struct state_span, start_ns, ts_ns) : 0;

	return next ? &g_array_index(history->states, struct state_span, next - 1) : NULL;
}

const struct state_span *timeline_previous(const struct timeline *timeline,
					   const struct state_span *span)
{
	const struct state_span *other =
		timeline_state_before(timeline, span->thread, span->start_ns);

	return other && other->end_ns == span->start_ns ? other : NULL;
}

const struct state_span *timeline_next(const struct timeline *timeline,
				       const struct state_span *span)
{
	const struct state_span *other =
		timeline_state_before(timeline, span->thread, span->end_ns + 1);

	return other && other->start_ns == span->end_ns ? other : NULL;
}

const struct wake *timeline_wake_of(const struct timeline *timeline, const struct state_span *sleep)
{
	GArray *wakes = timeline_thread(timeline, sleep->thread)->wakes;
	size_t next = FIRST_FROM(wakes, struct wake, ts_ns, sleep->end_ns + 1);
	const struct wake *wake = next ? &g_array_index(wakes, struct wake, next - 1) : NULL;

	return wake && wake->ts_ns >= sleep->start_ns ? wake : NULL;
}

const struct thread *waking_thread(const struct state_span *sleep)
{
	if (!sleep->waker || !sleep->waker->tid || sleep->woken_by_interrupt)
		return NULL;
	return sleep->waker;
}
