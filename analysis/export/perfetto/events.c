/*
 * Chooses the form of each ftrace event: typed where Perfetto will build the right tracks from it,
 * else generic, which Perfetto only lists. Adds the typed events that Perfetto needs in place of
 * those it does not know.
 */
#include "analysis/export/perfetto/message.h"

enum {
	PRINT_TEXT = 2,

	WAKING_COMM = 1,
	WAKING_PID = 2,
	WAKING_TARGET_CPU = 5,

	CPU_FREQUENCY_KHZ = 1,
	CPU_FREQUENCY_CPU = 2,
	GPU_FREQUENCY_GPU = 1,
	GPU_FREQUENCY_KHZ = 2,
};

#define FIRST_COOKIE (UINT64_C(1) << 48) /* above those of a trace that this is merged with */

enum role {
	ROLE_PLAIN,
	ROLE_SWITCH,
	ROLE_WAKING,
	ROLE_WAIT_START,
	ROLE_WAIT_END,
	ROLE_RINGTAP,
	ROLE_CHROME,
	ROLE_FRAME,
};

struct plan {
	enum role role;
	struct message *typed;   /* NULL if Perfetto has no use for one */
	struct message *generic; /* NULL until it is needed */
	struct sched_fields sched;
};

struct event_encoder {
	GPtrArray *plans;    /* by event_type.index */
	GHashTable *waiting; /* by tid: the start of its open dma_fence_wait slice */
	/* What the model made of the current event. */
	bool is_written;
	uint64_t precise_ns; /* 0 if it has no better time than its own */
};

static void plan_free(void *data)
{
	struct plan *plan = data;

	if (!plan)
		return;
	g_free(plan->typed);
	g_free(plan->generic);
	g_free(plan);
}

struct event_encoder *event_encoder_new(void)
{
	struct event_encoder *encoder = g_new0(struct event_encoder, 1);

	encoder->plans = g_ptr_array_new_with_free_func(plan_free);
	encoder->waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return encoder;
}

void event_encoder_free(struct event_encoder *encoder)
{
	g_hash_table_unref(encoder->waiting);
	g_ptr_array_unref(encoder->plans);
	g_free(encoder);
}

static bool is_named(const struct event_type *type, const char *name)
{
	return strcmp(type->name, name) == 0;
}

static enum role role_of(const struct perfetto *perfetto, const struct event_type *type)
{
	if (event_is_chrome(type))
		return ROLE_CHROME;
	if (strcmp(type->system, OWN_SYSTEM) == 0)
		return ROLE_RINGTAP;
	if (timeline_event_find(type->name))
		return ROLE_FRAME;
	if (is_named(type, "sched_switch"))
		return other_trace_has(&perfetto->other, FTRACE_SCHED_SWITCH) ? ROLE_PLAIN
									      : ROLE_SWITCH;
	if (is_named(type, "sched_waking"))
		return ROLE_WAKING;
	if (is_named(type, "dma_fence_wait_start"))
		return ROLE_WAIT_START;
	return is_named(type, "dma_fence_wait_end") ? ROLE_WAIT_END : ROLE_PLAIN;
}

/* What came from Perfetto goes back as it came, but for what the model restates. */
static const struct typed_event *typed_of(const struct perfetto *perfetto,
					  const struct event_type *type)
{
	const bool keeps_form = perfetto->info->kind == TRACE_PERFETTO &&
				!is_named(type, "print") && !is_named(type, "tracing_mark_write") &&
				!is_named(type, "sched_switch");
	const struct typed_event *typed =
		typed_event_find(keeps_form ? type->system : NULL, type->name);

	return typed && !other_trace_has(&perfetto->other, typed->kind) ? typed : NULL;
}

static struct plan *plan_new(const struct perfetto *perfetto, const struct event_type *type)
{
	const struct typed_event *typed =
		timeline_event_find(type->name) ?: typed_of(perfetto, type);
	struct plan *plan = g_new0(struct plan, 1);

	plan->role = role_of(perfetto, type);
	if (typed)
		plan->typed = message_new_typed(type, typed);
	plan->sched = sched_fields_of(type);
	return plan;
}

static struct plan *plan_of(struct perfetto *perfetto, const struct event_type *type)
{
	GPtrArray *plans = perfetto->encoder->plans;

	if (type->index >= plans->len)
		g_ptr_array_set_size(plans, type->index + 1);
	if (!plans->pdata[type->index])
		plans->pdata[type->index] = plan_new(perfetto, type);
	return plans->pdata[type->index];
}

static void write_print(struct perfetto *perfetto, uint64_t ts_ns, int32_t tid, const char *text,
			bool is_restated)
{
	proto_string(ftrace_begin(perfetto, FTRACE_PRINT, ts_ns, tid, is_restated), PRINT_TEXT,
		     text);
	ftrace_end(perfetto);
}

/* A thread that does something else has stopped waiting, even if the end of its wait was lost. */
static void abandon_wait(struct perfetto *perfetto, int32_t tid)
{
	GHashTable *waiting = perfetto->encoder->waiting;
	g_autofree uint64_t *start_ns = NULL;

	if (g_hash_table_size(waiting) &&
	    g_hash_table_steal_extended(waiting, GINT_TO_POINTER(tid), NULL, (void **)&start_ns))
		write_print(perfetto, MIN(*start_ns + 1, perfetto->event->ts_ns), tid, "E", true);
}

static bool prepare_typed(struct perfetto *perfetto, const struct plan *plan)
{
	const struct event *event = perfetto->event;
	GHashTable *waiting = perfetto->encoder->waiting;

	switch (plan->role) {
	case ROLE_WAIT_START:
		abandon_wait(perfetto, event->tid);
		g_hash_table_insert(waiting, GINT_TO_POINTER(event->tid),
				    g_memdup2(&event->ts_ns, sizeof(event->ts_ns)));
		return true;
	case ROLE_WAIT_END:
		/* Without its start, it would end a marker's slice. */
		return g_hash_table_remove(waiting, GINT_TO_POINTER(event->tid));
	default:
		return true;
	}
}

static void write_timeline_packet(struct perfetto *perfetto, uint64_t ts_ns, uint32_t kind,
				  const struct message *message)
{
	struct proto *packet = perfetto_packet_begin(perfetto, SEQUENCE_MAIN, ts_ns);
	const size_t outer = proto_begin(packet, PACKET_FRAME_TIMELINE),
		     inner = proto_begin(packet, kind);

	proto_int(packet, TIMELINE_COOKIE, FIRST_COOKIE + perfetto->cookies);
	if (message)
		message_write_fields(perfetto, message, packet);
	proto_end(packet, inner);
	proto_end(packet, outer);
	perfetto_packet_end(perfetto);
}

static void write_frame(struct perfetto *perfetto, const struct plan *plan)
{
	const struct event *event = perfetto->event;
	const int64_t duration_ns = (int64_t)perfetto_field(perfetto, "dur_ns");

	perfetto->cookies++;
	write_timeline_packet(perfetto, event->ts_ns, timeline_event_find(event->type->name)->kind,
			      plan->typed);
	if (duration_ns >= 0)
		write_timeline_packet(perfetto, event->ts_ns + duration_ns, TIMELINE_FRAME_END,
				      NULL);
}

void events_write(struct perfetto *perfetto)
{
	struct event_encoder *encoder = perfetto->encoder;
	const struct event *event = perfetto->event;
	struct plan *plan = plan_of(perfetto, event->type);
	const uint64_t ts_ns = TAKE_VALUE(encoder->precise_ns, 0) ?: event->ts_ns;

	if (TAKE_VALUE(encoder->is_written, false) || plan->role == ROLE_CHROME)
		return;
	if (plan->role == ROLE_FRAME) {
		write_frame(perfetto, plan);
		return;
	}
	if (plan->role == ROLE_SWITCH && switches_write(perfetto, &plan->sched))
		return;
	if (plan->role == ROLE_WAKING && plan->typed &&
	    switches_write_waking(perfetto, &plan->sched))
		return;
	if (plan->role == ROLE_RINGTAP)
		system_write_stats(perfetto);
	if (plan->typed && prepare_typed(perfetto, plan)) {
		message_write(perfetto, plan->typed, ts_ns);
		return;
	}
	if (!plan->generic)
		plan->generic = message_new_generic(perfetto, event->type);
	message_write(perfetto, plan->generic, event->ts_ns);
}

/* Perfetto counts any other text in a typed print as an error. */
static void on_marker(void *context, const struct marker_text *marker)
{
	struct perfetto *perfetto = context;

	if (marker->origin != ORIGIN_ATRACE || other_trace_has(&perfetto->other, FTRACE_PRINT))
		return;
	abandon_wait(perfetto, marker->thread->tid);
	perfetto->encoder->is_written = is_named(perfetto->event->type, "print");
	write_print(perfetto, marker->ts_ns, marker->thread->tid, marker->text,
		    !perfetto->encoder->is_written);
}

/* If its end was lost, a slice would swallow all the later ones of its thread. */
static void on_slice(void *context, const struct slice *slice)
{
	struct perfetto *perfetto = context;

	if (slice->unfinished && perfetto->event && slice->origin == ORIGIN_ATRACE &&
	    slice->kind == SLICE_THREAD && !other_trace_has(&perfetto->other, FTRACE_PRINT))
		write_print(perfetto, slice->end_ns + 1, slice->thread->tid, "E", true);
}

static void on_cpu_span(void *context, const struct cpu_span *span)
{
	struct perfetto *perfetto = context;

	if (span->end_state == THREAD_RUNNING && perfetto->event)
		switches_cut_span(perfetto, span);
}

/* Perfetto takes thread states from sched_waking alone, which old kernels lack. */
static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	struct perfetto *perfetto = context;
	struct proto *fields;

	if (!is_named(perfetto->event->type, "sched_wakeup") ||
	    other_trace_has(&perfetto->other, FTRACE_SCHED_WAKING))
		return;
	fields = ftrace_begin(perfetto, FTRACE_SCHED_WAKING, wakeup->ts_ns, wakeup->waker->tid,
			      true);
	proto_string(fields, WAKING_COMM, wakeup->thread->name);
	proto_int(fields, WAKING_PID, wakeup->thread->tid);
	proto_int(fields, WAKING_TARGET_CPU, wakeup->target_cpu);
	ftrace_end(perfetto);
}

static void on_cpu_frequency(void *context, const struct frequency *frequency)
{
	struct perfetto *perfetto = context;
	struct proto *fields;

	if (is_named(perfetto->event->type, "cpu_frequency"))
		return;
	fields = ftrace_begin(perfetto, FTRACE_CPU_FREQUENCY, frequency->ts_ns, 0, true);
	proto_int(fields, CPU_FREQUENCY_KHZ, frequency->khz);
	proto_int(fields, CPU_FREQUENCY_CPU, frequency->unit);
	ftrace_end(perfetto);
}

static void on_gpu_frequency(void *context, const struct frequency *frequency)
{
	struct perfetto *perfetto = context;
	const bool replaces = is_named(perfetto->event->type, "gpu_frequency");
	struct proto *fields = ftrace_begin(perfetto, FTRACE_GPU_FREQUENCY, frequency->ts_ns,
					    perfetto->event->tid, !replaces);

	proto_int(fields, GPU_FREQUENCY_GPU, frequency->unit);
	proto_int(fields, GPU_FREQUENCY_KHZ, frequency->khz);
	ftrace_end(perfetto);
	perfetto->encoder->is_written = replaces;
}

static void on_vblank(void *context, const struct vblank *vblank)
{
	((struct perfetto *)context)->encoder->precise_ns = vblank->ts_ns;
}

static void on_loss(void *context, const struct loss *loss)
{
	if (loss->cpu != LOSS_ALL_CPUS && strcmp(loss->source, "samples") != 0)
		ftrace_mark_loss(context, loss->cpu);
}

struct model_sink events_sink(struct perfetto *perfetto)
{
	return (struct model_sink){
		.context = perfetto,
		.marker = on_marker,
		.slice = on_slice,
		.cpu_span = on_cpu_span,
		.wakeup = on_wakeup,
		.cpu_frequency = on_cpu_frequency,
		.gpu_frequency = on_gpu_frequency,
		.vblank = on_vblank,
		.loss = on_loss,
	};
}
