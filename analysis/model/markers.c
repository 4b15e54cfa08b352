/* Turns markers into slices and counters. */
#include <inttypes.h>

#include "analysis/model/slices.h"
#include "common/trace/marker_syntax.h"

#define MARKER_CATEGORY "android"

enum {
	KTHREADD = 2,
	KERNEL_PIDS = 32, /* init and the kernel's first threads take at least these */
	BOOT_PIDS = 300,  /* the kernel gives out lower ones only once */
};

static struct slice marker_slice(struct model *model, const struct thread_record *writer,
				 const char *name, enum origin origin)
{
	return (struct slice){
		.start_ns = model->now_ns,
		.end_ns = model->now_ns,
		.kind = SLICE_INSTANT,
		.thread = &writer->thread,
		.category = MARKER_CATEGORY,
		.name = name,
		.origin = origin,
		.begin_order = model->order,
		.end_order = model->order,
	};
}

/* Whether no program outside a pid namespace can have the pid that this thread claims. */
static bool is_impossible_pid(const struct model *model, const struct thread *writer, int32_t pid)
{
	const struct listed_thread *holder = trace_find_thread(model->trace, pid, model->now_ns);

	if (pid <= 0 || pid == writer->tid || pid == writer->pid)
		return false;
	if (pid < KERNEL_PIDS && writer->tid >= BOOT_PIDS)
		return true;
	return holder && ((holder->tgid && holder->tgid != pid) || holder->ppid == KTHREADD ||
			  g_str_has_prefix(holder->comm, "kworker/"));
}

/*
 * Two programs may give one key, each in its own pid namespace, and a thread whose process is
 * unknown may end what another began. So the first to use a key shares it; others get their own.
 */
static void apply_async(struct model *model, const struct atrace_marker *marker,
			struct slice *slice, bool has_alias)
{
	g_autofree char *shared = g_strconcat(
		name_format("%d", marker->pid).text, marker->track ? "|track|" : "|name|",
		marker->track ?: marker->name, "|", marker->cookie, NULL);
	g_autofree char *own =
		has_alias ? g_strdup_printf("%d>%s", thread_pid(slice->thread), shared) : NULL;
	const bool ends = marker->phase == 'F' || marker->phase == 'H';
	const struct slice *first = own && !ends ? slices_find_async(model, shared) : NULL;
	const bool is_taken = first && thread_pid(first->thread) != thread_pid(slice->thread);
	const char *key = own && (is_taken || slices_find_async(model, own)) ? own : shared;

	slice->kind = SLICE_ASYNC;
	slice->id = marker->cookie;
	if (ends)
		slices_end_async(model, key, model->now_ns, NULL);
	else if (marker->phase == 'G' || !slices_find_async(model, key))
		slices_begin_async(model, key, slice);
}

/* `has_alias`: its pid is the writer's own, as a pid namespace numbers it. */
static void apply_atrace(struct model *model, struct thread_record *writer,
			 const struct atrace_marker *marker, enum origin origin, bool has_alias)
{
	struct slice slice = marker_slice(model, writer, marker->name, origin);
	const struct thread *owner = &writer->thread;

	slice.track = marker->track;
	if (!has_alias && marker->phase != 'E' && marker->phase != 'C')
		thread_suggest_pid(model, writer, marker->pid);
	switch (marker->phase) {
	case 'B':
		slice.kind = SLICE_THREAD;
		slices_push(model, writer, &slice);
		break;
	case 'E':
		slices_pop(model, writer, NULL);
		break;
	case 'C':
		/* Drivers write counters from any thread, in the name of one process. */
		if (!has_alias && marker->pid && marker->pid != thread_pid(owner))
			owner = &model_thread(model, marker->pid)->thread;
		EMIT(model, counter,
		     &(struct counter){ model->now_ns, owner, MARKER_CATEGORY, marker->name, "",
					marker->value, origin });
		break;
	case 'I':
	case 'N':
		EMIT(model, slice, &slice);
		break;
	default:
		apply_async(model, marker, &slice, has_alias);
	}
}

/* A program's slice always names its own process. A driver's may name any. */
static bool learn_alias(struct model *model, struct thread_record *writer,
			const struct atrace_marker *marker)
{
	struct thread_record *process = model_record_at(model, writer->thread.process->index);

	if (marker->pid == thread_pid(&writer->thread) || marker->pid <= 0)
		return false;
	if ((writer->thread.pid && marker->phase == 'B') ||
	    is_impossible_pid(model, &writer->thread, marker->pid))
		process->marker_pid = marker->pid;
	return process->marker_pid == marker->pid;
}

static uint64_t shifted(uint64_t ts_ns, int64_t by_ns)
{
	return by_ns < 0 && (uint64_t)-by_ns > ts_ns ? 0 : ts_ns + by_ns;
}

static void apply_gpuvis(struct model *model, struct thread_record *writer,
			 const struct gpuvis_marker *marker)
{
	const struct thread_record *owner = marker->tid ? model_thread(model, marker->tid) : writer;
	struct slice slice = marker_slice(model, owner, marker->name, ORIGIN_MARKER);
	uint64_t ts_ns = marker->absolute_ns ? shifted(marker->absolute_ns, model->info->offset_ns)
					     : model->now_ns;
	struct name id, key;

	ts_ns = shifted(ts_ns, marker->shift_ns);
	slice.start_ns = shifted(ts_ns, MIN(marker->duration_ns, 0));
	slice.end_ns = shifted(ts_ns, MAX(marker->duration_ns, 0));
	if (marker->kind == GPUVIS_INSTANT || marker->kind == GPUVIS_DURATION) {
		slice.kind = marker->kind == GPUVIS_INSTANT ? SLICE_INSTANT : SLICE_THREAD;
		EMIT(model, slice, &slice);
		return;
	}

	id = name_format("%" PRIu64, marker->context);
	key = name_format("gpuvis|%d|%s", marker->global ? -1 : writer->thread.tid, id.text);
	slice.kind = SLICE_ASYNC;
	slice.id = id.text;
	if (marker->kind == GPUVIS_BEGIN)
		slices_begin_async(model, key.text, &slice);
	else
		slices_end_async(model, key.text, ts_ns, NULL);
}

static void interpret(struct model *model, const struct event *event, struct span text,
		      bool is_of_program)
{
	const bool in_interrupt = event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ | EVENT_NMI);
	struct thread_record *running = model_thread(model, event->tid);
	struct thread_record *writer = in_interrupt ? model_interrupts(model, event->cpu) : running;
	struct marker_text marker = { event->ts_ns, &writer->thread, NULL, ORIGIN_MARKER };
	GString *scratch = model->marker_text;
	struct atrace_marker atrace;
	struct gpuvis_marker gpuvis;
	bool is_atrace, has_alias;
	char *parsed;

	while (text.length && strchr("\r\n", text.data[text.length - 1]))
		text.length--;
	/* Two copies: the parsers cut up the second. */
	g_string_set_size(scratch, 2 * text.length + 1);
	parsed = mempcpy(scratch->str, text.data, text.length);
	*parsed++ = '\0';
	memcpy(parsed, text.data, text.length);

	is_atrace = atrace_marker_parse(parsed, &atrace);
	has_alias = is_atrace && is_of_program && event->tid && !in_interrupt &&
		    learn_alias(model, writer, &atrace);
	/* A driver names the thread that it interrupted, which has no part in this. */
	if (is_atrace && in_interrupt &&
	    (atrace.pid == event->tid || atrace.pid == running->thread.pid))
		atrace.pid = 0;
	if (is_atrace && atrace.strict && !in_interrupt && !(has_alias && !writer->thread.pid))
		marker.origin = ORIGIN_ATRACE;
	marker.text = scratch->str;
	model->marker_buffer = event->buffer;
	EMIT(model, marker, &marker);

	if (is_atrace) {
		apply_atrace(model, writer, &atrace, marker.origin, has_alias);
	} else if (!span_starts_with(text, "trace_event_clock_sync:")) {
		gpuvis_marker_parse(parsed, &gpuvis);
		apply_gpuvis(model, writer, &gpuvis);
	}
}

enum {
	TEXT,
	PHASE,
	BEGINS,
	PID,
	VALUE,
};

static void on_print(struct model *model, const struct input *in)
{
	interpret(model, in->event, input_string(in, TEXT), true);
}

static void on_rendered_marker(struct model *model, const struct input *in)
{
	interpret(model, in->event, event_text(in->event), false);
}

/* Display and GPU drivers imitate atrace with events of their own, each in its own layout. */
static void on_driver_marker(struct model *model, const struct input *in)
{
	g_autoptr(GString) text = NULL;
	struct span name = input_string(in, TEXT);
	char phase = input_int(in, PHASE);

	if (input_has(in, BEGINS))
		phase = input_int(in, BEGINS) ? 'B' : 'E';
	if (!input_has(in, TEXT) || !g_ascii_isupper(phase)) {
		on_rendered_marker(model, in);
		return;
	}
	text = g_string_new(NULL);
	g_string_printf(text, "%c|%d|%.*s", phase, (int)input_int(in, PID), (int)name.length,
			name.data);
	if (phase != 'B' && phase != 'E' && phase != 'I')
		g_string_append_printf(text, "|%" PRId64, input_int(in, VALUE));
	interpret(model, in->event, (struct span){ text->str, text->len }, false);
}

const struct handler marker_handlers[] = {
	{ "ftrace:print", on_print, .fields = { "buf" } },
	{ "gpuvis:*", .handle = on_rendered_marker },
	{ "gpuvis_print*", .handle = on_rendered_marker },
	{ "*tracing_mark_write", on_driver_marker,
	  .fields = { "name|trace_name", "type|trace_type", "trace_begin", "pid", "value" } },
	{},
};
