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

enum {
	KNOWN_LOADS = 1024
};

/* The same waits are asked about for many frames, and a long one costs a long scan. */
struct known_load {
	uint64_t start_ns, queued_ns, end_ns;
	uint32_t cpu;
	struct load load;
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

static __attribute__((noinline)) struct thread_history *history_of_tid(struct timeline *timeline,
								       int32_t tid)
{
	struct thread_history *history =
		g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(tid));

	if (!history) {
		history = g_new0(struct thread_history, 1);
		g_hash_table_insert(timeline->threads, GINT_TO_POINTER(tid), history);
	}
	return history;
}

static void **slot_at(GPtrArray *array, uint32_t index)
{
	if (index >= array->len)
		g_ptr_array_set_size(array, (int)index + 1);
	return &array->pdata[index];
}

static inline struct thread_history *history_of(struct timeline *timeline,
						const struct thread *thread)
{
	void **history = slot_at(timeline->histories, thread->index);

	return *history ?: (*history = history_of_tid(timeline, thread->tid));
}

/* For the names of drivers and queues, of which a few come again and again. */
static const char *keep(struct timeline *timeline, const char *text)
{
	const char **recent = timeline->recent_strings;
	const size_t count = ARRAY_SIZE(timeline->recent_strings);

	for (size_t i = 0; i < count && recent[i]; i++)
		if (strcmp(recent[i], text) == 0)
			return recent[i];
	memmove(recent + 1, recent, (count - 1) * sizeof(*recent));
	return recent[0] = g_string_chunk_insert_const(timeline->strings, text);
}

static struct fence keep_fence(struct timeline *timeline, struct fence fence)
{
	fence.driver = keep(timeline, fence.driver);
	fence.timeline = keep(timeline, fence.timeline);
	return fence;
}

static void add_cue(struct timeline *timeline, enum cue_kind kind, struct cue cue)
{
	const struct event *event = model_event(timeline->model);

	cue.ts_ns = event->ts_ns;
	cue.cpu = event->cpu;
	cue.tid = event->tid;
	cue.in_interrupt = event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ);
	TAPE_ADD(timeline->shelf, &timeline->cues[kind], &cue);
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct timeline *timeline = context;

	timeline->has.switches = true;
	TAPE_ADD(timeline->shelf, (struct tape **)slot_at(timeline->cpu_spans, span->cpu), span);
}

static void on_state_span(void *context, const struct state_span *span)
{
	struct timeline *timeline = context;

	if (span->end_ns <= span->start_ns)
		return;

	struct thread_history *history = history_of(timeline, span->thread);

	history->thread = span->thread;
	TAPE_ADD(timeline->shelf, &history->states, span);
}

static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	struct timeline *timeline = context;
	const struct wake wake = { wakeup->ts_ns, model_event(timeline->model)->cpu,
				   wakeup->thread };

	timeline->has.wakeups = true;
	TAPE_ADD(timeline->shelf, &timeline->wakes, &wake);
	TAPE_ADD(timeline->shelf, &history_of(timeline, wake.thread)->wakes, &wake);
}

static void on_slice(void *context, const struct slice *slice)
{
	struct timeline *timeline = context;

	if (slice->kind != SLICE_THREAD)
		return;

	const struct named_span span = { slice->start_ns, slice->end_ns,
					 shelf_put_text(timeline->shelf, slice->name) };

	timeline->has.buffer_waits |= strcmp(slice->name, BUFFER_WAIT_SLICE) == 0;
	TAPE_ADD(timeline->shelf, &history_of(timeline, slice->thread)->slices, &span);
}

static void on_flip(void *context, UNUSED const struct flip *flip)
{
	add_cue(context, CUE_FLIP, (struct cue){ 0 });
}

static void on_fence_signal(void *context, const struct fence_signal *signal)
{
	add_cue(context, CUE_FENCE, (struct cue){ .fence = keep_fence(context, signal->fence) });
}

static void on_fence_wait(void *context, const struct fence_wait *wait)
{
	struct timeline *timeline = context;
	struct fence_wait kept = *wait;

	timeline->has.fence_waits = true;
	kept.fence = keep_fence(timeline, wait->fence);
	TAPE_ADD(timeline->shelf, &timeline->fence_waits, &kept);
	TAPE_ADD(timeline->shelf, &history_of(timeline, wait->thread)->fence_waits, &kept);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	struct timeline *timeline = context;
	struct gpu_job kept = *job;

	timeline->has.gpu_jobs = true;
	kept.driver = keep(timeline, job->driver);
	kept.queue = keep(timeline, job->queue);
	TAPE_ADD(timeline->shelf, &timeline->jobs, &kept);
}

static void on_sample(void *context, const struct sample *sample)
{
	struct timeline *timeline = context;
	const struct stack_sample kept = { sample->ts_ns, sample->stack };

	timeline->has.samples = true;
	TAPE_ADD(timeline->shelf, &history_of_tid(timeline, sample->tid)->samples, &kept);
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

struct timeline *timeline_new(struct trace *trace, struct model *model, struct shelf *shelf,
			      const char *symfs)
{
	struct timeline *timeline = g_new(struct timeline, 1);

	*timeline = (struct timeline){
		.model = model,
		.milestones = NEW_ARRAY(uint64_t),
		.shelf = shelf,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.processes =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.requests = g_hash_table_new_full(request_hash, request_equal, g_free, NULL),
		.histories = g_ptr_array_new(),
		.cpu_spans = g_ptr_array_new(),
		.strings = g_string_chunk_new(4096),
		.samples = samples_new(trace, symfs,
				       &(struct samples_sink){ timeline, .sample = on_sample }),
		.issue = find_request_event(trace, "block_rq_issue"),
		.complete = find_request_event(trace, "block_rq_complete"),
		.loads = g_new0(struct known_load, KNOWN_LOADS),
	};
	model_add_sink(model, &(struct model_sink){ .context = timeline,
						    .cpu_span = on_cpu_span,
						    .state_span = on_state_span,
						    .wakeup = on_wakeup,
						    .slice = on_slice,
						    .flip = on_flip,
						    .fence_signal = on_fence_signal,
						    .fence_wait = on_fence_wait,
						    .gpu_job = on_gpu_job });
	timeline->conditions = conditions_new(trace, model, shelf);
	return timeline;
}

void timeline_feed(struct timeline *timeline, const struct event *event)
{
	if (++timeline->events % EVENTS_PER_MILESTONE == 0)
		g_array_append_val(timeline->milestones, event->ts_ns);
	conditions_feed(timeline->conditions, event);
	samples_feed(timeline->samples, event);
	if (event->type == timeline->issue.type && timeline->complete.type) {
		struct request request = read_request(event, &timeline->issue);

		g_hash_table_add(timeline->requests, g_memdup2(&request, sizeof(request)));
	} else if (event->type == timeline->complete.type) {
		complete_request(timeline, read_request(event, &timeline->complete));
	}
}

/* Only at the end of the trace is each thread's process known. */
int timeline_finish(struct timeline *timeline, struct error *err)
{
	conditions_finish(timeline->conditions);
	for (size_t i = 0; i < model_thread_count(timeline->model); i++) {
		const struct thread *thread = model_thread_at(timeline->model, i);
		struct thread_history *history =
			g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(thread->tid));
		GPtrArray *siblings = timeline_siblings(timeline, thread);

		if (history && TAPE_SORT(&history->slices, struct named_span, end_ns, err) < 0)
			return error_result(err);
		if (!history || history->thread != thread)
			continue;
		if (!siblings) {
			siblings = g_ptr_array_new();
			g_hash_table_insert(timeline->processes, (void *)thread->process, siblings);
		}
		g_ptr_array_add(siblings, history);
	}
	return TAPE_SORT(&timeline->jobs, struct gpu_job, end_ns, err)
		       ?: shelf_check(timeline->shelf, err);
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	model_remove_sink(timeline->model, timeline);
	conditions_free(timeline->conditions);
	samples_free(timeline->samples);
	g_array_unref(timeline->milestones);
	g_hash_table_unref(timeline->threads);
	g_hash_table_unref(timeline->processes);
	g_hash_table_unref(timeline->requests);
	g_ptr_array_unref(timeline->histories);
	g_ptr_array_unref(timeline->cpu_spans);
	g_string_chunk_free(timeline->strings);
	g_free(timeline->loads);
	g_free(timeline);
}

void timeline_tidy(const struct timeline *timeline)
{
	shelf_tidy(timeline->shelf);
}

const char *timeline_slice_name(const struct timeline *timeline, const struct named_span *slice)
{
	return shelf_text(timeline->shelf, slice->name);
}

const struct thread_history *timeline_thread(const struct timeline *timeline,
					     const struct thread *thread)
{
	const GPtrArray *histories = timeline->histories;

	if (thread && thread->index < histories->len && histories->pdata[thread->index])
		return histories->pdata[thread->index];
	return thread ? g_hash_table_lookup(timeline->threads, GINT_TO_POINTER(thread->tid)) : NULL;
}

struct tape *timeline_cpu_spans(const struct timeline *timeline, uint32_t cpu)
{
	return cpu < timeline->cpu_spans->len ? timeline->cpu_spans->pdata[cpu] : NULL;
}

static void measure_load(struct tape *spans, struct known_load *wait)
{
	struct load *load = &wait->load;

	for (size_t i = TAPE_FIRST_FROM(spans, struct cpu_span, end_ns, wait->start_ns);
	     i < tape_length(spans); i++) {
		const struct cpu_span *span = TAPE_PEEK(spans, struct cpu_span, i);
		const uint64_t ns =
			overlap_ns(span->start_ns, span->end_ns, wait->start_ns, wait->end_ns);

		if (span->start_ns >= wait->end_ns)
			break;
		*(span->thread->tid ? &load->busy_ns : &load->idle_ns) += ns;
		if (!span->thread->tid && ns >= WAKE_UP_NS)
			load->chose_idle |= span->start_ns >= wait->queued_ns;
	}
}

struct load timeline_load(const struct timeline *timeline, uint32_t cpu,
			  const struct state_span *wait)
{
	/* A wake-up is traced before the thread is queued. */
	const uint64_t queued_ns = wait->start_ns + (wait->state == THREAD_RUNNABLE) * WAKE_UP_NS;
	struct known_load *known = &timeline->loads[(wait->start_ns / 1000 + cpu) % KNOWN_LOADS];

	if (known->start_ns != wait->start_ns || known->queued_ns != queued_ns ||
	    known->end_ns != wait->end_ns || known->cpu != cpu) {
		*known = (struct known_load){ wait->start_ns, queued_ns, wait->end_ns, cpu };
		measure_load(timeline_cpu_spans(timeline, cpu), known);
	}
	return known->load;
}

GPtrArray *timeline_siblings(const struct timeline *timeline, const struct thread *thread)
{
	return g_hash_table_lookup(timeline->processes, thread->process);
}

const struct cue *timeline_cue(const struct timeline *timeline, enum cue_kind kind, uint32_t cpu,
			       uint64_t from_ns, uint64_t to_ns)
{
	struct tape *cues = timeline->cues[kind];

	for (size_t i = TAPE_FIRST_FROM(cues, struct cue, ts_ns, to_ns + 1); i-- > 0;) {
		const struct cue *cue = TAPE_AT(cues, struct cue, i);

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
	const size_t next =
		history ? TAPE_FIRST_FROM(history->states, struct state_span, start_ns, ts_ns) : 0;

	return next ? TAPE_AT(history->states, struct state_span, next - 1) : NULL;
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
	struct tape *wakes = timeline_thread(timeline, sleep->thread)->wakes;
	size_t next = TAPE_FIRST_FROM(wakes, struct wake, ts_ns, sleep->end_ns + 1);
	const struct wake *wake = next ? TAPE_AT(wakes, struct wake, next - 1) : NULL;

	return wake && wake->ts_ns >= sleep->start_ns ? wake : NULL;
}

const struct thread *waking_thread(const struct state_span *sleep)
{
	if (!sleep->waker || !sleep->waker->tid || sleep->woken_by_interrupt)
		return NULL;
	return sleep->waker;
}
