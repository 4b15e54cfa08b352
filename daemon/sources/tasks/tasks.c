/*
 * Keeps the store's table of threads: /proc at the start, then births and renames from an instance
 * of their own, which neither a pid filter nor a flood of other events can rob of them.
 */
#include <errno.h>
#include <sched.h>

#include "common/util/units.h"
#include "daemon/sources/source.h"
#include "daemon/sources/tasks/process_scan.h"
#include "daemon/tracefs/tap.h"

#define BIRTH_EVENT "task:task_newtask"
#define RENAME_EVENT "task:task_rename"

enum {
	MAX_SECOND_LOOKS = 32
};

struct task_event {
	uint16_t id;
	struct event_field pid, comm, clone_flags;
};

struct task_source {
	struct source_context *context;
	struct instance instance;
	struct tap *tap;
	struct task_event birth, rename;
	struct journal_records notes;
	bool can_scan, must_scan;
	/* exec renames a process before it has its arguments, so they are read again next round. */
	struct second_look {
		int32_t pid;
		uint64_t order;
	} second_looks[MAX_SECOND_LOOKS];
	size_t second_look_count;
};

static bool on_begin(void *context)
{
	struct task_source *source = context;

	while (source->second_look_count) {
		const struct second_look *look = &source->second_looks[--source->second_look_count];

		process_scan_cmdline(look->pid, look->order, &source->notes);
	}
	return true;
}

static void on_lost(void *context, uint32_t cpu UNUSED, uint64_t count UNUSED)
{
	((struct task_source *)context)->must_scan = true;
}

static void on_event(void *context, uint32_t cpu UNUSED, const struct page_event *event)
{
	struct task_source *source = context;
	const bool is_birth = event_id(event) == source->birth.id;
	const struct task_event *fields = is_birth ? &source->birth : &source->rename;
	struct task_note note = { .order = event->ts, .ppid = event_pid(event) };
	enum task_change change = TASK_RENAMED;

	if (event_id(event) != fields->id)
		return;
	/* Some kernels leave the pid out of a rename, which is then the current thread's. */
	note.tid = fields->pid.present ? event_field_number(fields->pid, event) : event_pid(event);
	event_field_text(fields->comm, event, note.comm, sizeof(note.comm));
	if (is_birth)
		change = event_field_number(fields->clone_flags, event) & CLONE_THREAD
				 ? TASK_THREAD_BEGAN
				 : TASK_FORKED;
	task_note_add(&source->notes, change, &note, "");
	if (source->can_scan && change != TASK_THREAD_BEGAN &&
	    !process_scan_cmdline(note.tid, event->ts, &source->notes) &&
	    source->second_look_count < MAX_SECOND_LOOKS)
		source->second_looks[source->second_look_count++] =
			(struct second_look){ note.tid, event->ts };
}

static void on_end(void *context, uint64_t until_ns)
{
	struct task_source *source = context;

	if (TAKE_VALUE(source->must_scan, false) && source->can_scan)
		process_scan_all(until_ns, &source->notes);
	if (source->notes.size)
		task_notes_store(source->context->store, &source->notes,
				 trace_clock_now(&source->context->clock));
	journal_records_deinit(&source->notes);
}

static int enable(struct task_source *source, const char *event, const char *comm_field,
		  struct task_event *fields, struct error *err)
{
	CLEANUP(freep) char *text = instance_read_event(&source->instance, event, "format", err);
	struct event_format format;

	if (!text || event_format_parse(&format, span_of(text), err) < 0)
		return error_result(err);
	*fields = (struct task_event){ format.id, event_format_field(&format, "pid"),
				       event_format_field(&format, comm_field),
				       event_format_field(&format, "clone_flags") };
	return instance_write_event(&source->instance, event, "enable", "1", err);
}

static int begin(struct task_source *source, struct error *err)
{
	static const struct instance_settings settings = { .ring_bytes = 256 * KIB,
							   .may_be_larger = true };
	static const struct tap_handler handler = { .period_ms = 2000,
						    .begin = on_begin,
						    .lost = on_lost,
						    .event = on_event,
						    .end = on_end };
	struct source_context *context = source->context;

	if (source_take_instance(context, INSTANCE_OF_TASKS, &settings, &source->instance, err) <
		    0 ||
	    enable(source, BIRTH_EVENT, "comm", &source->birth, err) < 0 ||
	    enable(source, RENAME_EVENT, "newcomm", &source->rename, err) < 0 ||
	    instance_start(&source->instance, false, err) < 0 ||
	    tap_open(context->loop, &source->instance, &handler, source, &source->tap, err) < 0)
		return error_result(err);
	source->can_scan = process_scan_is_possible();
	if (!source->can_scan)
		string_list_add(context->warnings,
				"ringtapd is in a pid namespace, so threads that began before the "
				"capture will lack their processes");
	source->must_scan = true;
	tap_drain(source->tap);
	return 0;
}

static void tasks_free(void *argument)
{
	struct task_source *source = argument;

	tap_close(source->tap);
	source_destroy_instance(&source->instance);
	free(source);
}

static int tasks_start(struct source_context *context, void **out, struct error *err)
{
	struct task_source *source = calloc(1, sizeof(*source));

	if (!source)
		return error_set(err, ENOMEM, "out of memory for the table of threads");
	*source = (struct task_source){ .context = context, .instance = INSTANCE_INIT };
	if (begin(source, err) < 0) {
		tasks_free(source);
		return error_result(err);
	}
	*out = source;
	return 0;
}

static int tasks_update(void *source UNUSED, struct error *err UNUSED)
{
	return 0; /* no option bears on it */
}

static void tasks_flush(void *source)
{
	tap_drain(((struct task_source *)source)->tap);
}

const struct source_type task_source_type = {
	.start = tasks_start,
	.update = tasks_update,
	.flush = tasks_flush,
	.free = tasks_free,
};
