/*
 * Keeps the store's table of threads: /proc at the start, then births and renames from an instance
 * of their own, which neither a pid filter nor a flood of other events can rob of them.
 */
#include <errno.h>
#include <sched.h>

#include "common/util/units.h"
#include "daemon/sources/source.h"
#include "daemon/sources/threads/process_scan.h"
#include "daemon/store/ledger.h"
#include "daemon/tracefs/tap.h"
#include "daemon/util/files.h"

#define BIRTH_EVENT "task:task_newtask"
#define RENAME_EVENT "task:task_rename"

/* exec renames a process before it has its arguments, and a title is written soon after. */
#define SETTLING_NS (500 * NS_PER_MS)

enum {
	PERIOD_MS = 2000,
	MAX_SECOND_LOOKS = 64,
	MAX_CHANGES = 256,
};

struct thread_event {
	uint16_t id;
	struct event_field pid, comm, clone_flags;
};

struct thread_source {
	struct source_context *context;
	struct instance instance;
	struct tap *tap;
	struct thread_event birth, rename;
	struct journal_records notes;
	struct trace_clock clock; /* the capture's, whose own instance is made after ours */
	struct process_scan scan;
	bool can_scan, must_scan, has_lost;
	uint64_t round_ns, read_until_ns;
	struct thread_note changes[MAX_CHANGES]; /* whose command lines are yet to be read */
	size_t change_count;
	/* Command lines that may not have settled, and are read again next round. */
	struct second_look {
		int32_t pid;
		char comm[THREAD_COMM_SIZE];
	} second_looks[MAX_SECOND_LOOKS];
	size_t second_look_count;
};

static bool on_begin(void *context)
{
	struct thread_source *source = context;

	source->round_ns = trace_clock_now(&source->clock);
	while (source->second_look_count) {
		const struct second_look *look = &source->second_looks[--source->second_look_count];

		process_scan_cmdline(&source->scan, look->pid, look->comm, source->round_ns);
	}
	return true;
}

static void on_lost(void *context, uint32_t cpu UNUSED, uint64_t count UNUSED)
{
	((struct thread_source *)context)->has_lost = true;
}

static void read_cmdline(struct thread_source *source, const struct thread_note *change)
{
	struct second_look *look = &source->second_looks[source->second_look_count];

	if (!process_scan_cmdline(&source->scan, change->tid, change->comm,
				  MAX(source->round_ns, change->order)) ||
	    change->order + SETTLING_NS < source->round_ns ||
	    source->second_look_count == MAX_SECOND_LOOKS)
		return;
	look->pid = change->tid;
	memcpy(look->comm, change->comm, sizeof(look->comm));
	source->second_look_count++;
}

static int compare_changes(const void *a, const void *b)
{
	const struct thread_note *first = a, *second = b;

	return COMPARE(first->tid, second->tid) ?: COMPARE(first->order, second->order);
}

/* A process forks, execs and may take a title within one round. One look serves all that. */
static void read_cmdlines(struct thread_source *source)
{
	struct thread_note *changes = source->changes;
	const size_t count = TAKE_VALUE(source->change_count, 0);

	qsort(changes, count, sizeof(*changes), compare_changes);
	for (size_t i = 0; i < count; i++)
		if (i + 1 == count || changes[i + 1].tid != changes[i].tid)
			read_cmdline(source, &changes[i]);
}

static void on_event(void *context, uint32_t cpu UNUSED, const struct page_event *event)
{
	struct thread_source *source = context;
	const bool is_birth = event_id(event) == source->birth.id;
	const struct thread_event *fields = is_birth ? &source->birth : &source->rename;
	struct thread_note note = { .order = event->ts,
				    .ppid = event_pid(event),
				    .flags = THREAD_TIMED | (is_birth ? THREAD_BORN : 0) };
	enum thread_change change = THREAD_RENAMED;

	if (event_id(event) != fields->id)
		return;
	/* Some kernels leave the pid out of a rename, which is then the current thread's. */
	note.tid = fields->pid.present ? event_field_number(fields->pid, event) : event_pid(event);
	event_field_text(fields->comm, event, note.comm, sizeof(note.comm));
	if (is_birth)
		change = event_field_number(fields->clone_flags, event) & CLONE_THREAD
				 ? THREAD_CLONED
				 : THREAD_FORKED;
	thread_note_add(&source->notes, change, &note, "");
	if (!source->can_scan || change == THREAD_CLONED)
		return;
	source->changes[source->change_count++] = note;
	if (source->change_count == MAX_CHANGES)
		read_cmdlines(source);
}

static void on_end(void *context, uint64_t until_ns)
{
	struct thread_source *source = context;
	struct store *store = source->context->store;

	read_cmdlines(source);
	if (source->has_lost)
		ledger_put_gap(store, "names", "threads came and went too fast",
			       source->read_until_ns, until_ns);
	source->must_scan |= TAKE_VALUE(source->has_lost, false);
	source->read_until_ns = until_ns;
	if (TAKE_VALUE(source->must_scan, false) && source->can_scan)
		process_scan_all(&source->scan, store->threads.size > 0);
	if (source->notes.size)
		thread_notes_store(store, &source->notes, until_ns);
	journal_records_deinit(&source->notes);
}

/* An adopted instance may be on the kernel's own clock. Changing that empties its rings. */
static int match_clock(struct thread_source *source, struct error *err)
{
	CLEANUP(freep) char *clocks = file_read_text(source->instance.dir, "trace_clock");
	const char *name = source->context->clock.name;
	char chosen[32];

	snprintf(chosen, sizeof(chosen), "[%s]", name);
	if (clocks && strstr(clocks, chosen))
		return 0;
	return instance_write(&source->instance, "trace_clock", err, "%s", name);
}

/* A capture that no longer records arguments keeps none in its history either. */
static int apply_options(struct thread_source *source, struct error *err)
{
	source->scan.with_arguments = source->context->options->arguments;
	source->must_scan = true;
	if (!source->scan.with_arguments &&
	    thread_notes_drop_arguments(source->context->store, err) < 0)
		return error_result(err);
	tap_drain(source->tap);
	return 0;
}

static int enable(struct thread_source *source, const char *event, const char *comm_field,
		  struct thread_event *fields, struct error *err)
{
	CLEANUP(freep) char *text = instance_read_event(&source->instance, event, "format", err);
	struct event_format format;

	if (!text || event_format_parse(&format, span_of(text), err) < 0)
		return error_result(err);
	*fields = (struct thread_event){ format.id, event_format_field(&format, "pid"),
					 event_format_field(&format, comm_field),
					 event_format_field(&format, "clone_flags") };
	return instance_write_event(&source->instance, event, "enable", "1", err);
}

static int begin(struct thread_source *source, struct error *err)
{
	const struct instance_settings settings = source_side_settings(source->context, 256 * KIB);
	static const struct tap_handler handler = { .period_ms = PERIOD_MS,
						    .begin = on_begin,
						    .lost = on_lost,
						    .event = on_event,
						    .end = on_end };
	struct source_context *context = source->context;
	const uint64_t stored_ns = store_last_ts(context->store, BUFFER_MAIN);

	if (source_take_instance(context, INSTANCE_OF_THREADS, &settings, &source->instance, err) <
		    0 ||
	    match_clock(source, err) < 0 ||
	    enable(source, BIRTH_EVENT, "comm", &source->birth, err) < 0 ||
	    enable(source, RENAME_EVENT, "newcomm", &source->rename, err) < 0 ||
	    instance_start(&source->instance, false, err) < 0 ||
	    tap_open(context->loop, &source->instance, &handler, source, &source->tap, err) < 0)
		return error_result(err);
	source->clock = trace_clock_named(context->clock.name, source->instance.name);
	/* A dead daemon had read our rings at most one period before it last stored anything. */
	source->read_until_ns = stored_ns - MIN(stored_ns, PERIOD_MS * NS_PER_MS) ?: 1;
	source->can_scan = process_scan_is_possible();
	if (!source->can_scan)
		string_list_add(context->warnings,
				"ringtapd is in a pid namespace, so threads that began before the "
				"capture will lack their processes");
	return apply_options(source, err);
}

static void threads_free(void *argument)
{
	struct thread_source *source = argument;

	tap_close(source->tap);
	source_destroy_instance(&source->instance);
	free(source);
}

static int threads_start(struct source_context *context, void **out, struct error *err)
{
	struct thread_source *source = calloc(1, sizeof(*source));

	if (!source)
		return error_set(err, ENOMEM, "out of memory for the table of threads");
	*source = (struct thread_source){ .context = context,
					  .instance = INSTANCE_INIT,
					  .scan = { &source->notes, .clock = &source->clock } };
	if (begin(source, err) < 0) {
		threads_free(source);
		return error_result(err);
	}
	*out = source;
	return 0;
}

static int threads_update(void *argument, struct error *err)
{
	struct thread_source *source = argument;

	return source->scan.with_arguments == source->context->options->arguments
		       ? 0
		       : apply_options(source, err);
}

static void threads_flush(void *source)
{
	tap_drain(((struct thread_source *)source)->tap);
}

const struct source_type thread_source_type = {
	.start = threads_start,
	.update = threads_update,
	.flush = threads_flush,
	.free = threads_free,
};
