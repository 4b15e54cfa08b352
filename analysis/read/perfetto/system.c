/* The device, its processes and its statistics, and what traced says of the recording. */
#include "analysis/read/perfetto/reading.h"
#include "analysis/read/perfetto/typed_events.h"
#include "common/util/scan.h"

enum {
	PROCESS_NAMESPACE_PIDS = 6,
	THREAD_NAMESPACE_TIDS = 4,
	SERVICE_TRACING_STARTED = 2,
	STATS_OF_BUFFER = 1,
	BUFFER_CHUNKS_OVERWRITTEN = 3,
	BUFFER_CHUNKS_DISCARDED = 18,
	STATS_DEVICE_FREQUENCY = 10,
	STATS_CPU_FREQUENCIES = 11,
	PROCESS_STATS_PROCESS = 1,
	MAX_COMMAND_LINE = 512,
	TID_OVERHEAD = 48,
};

static struct listed_thread *list_thread(struct reading *reading, int32_t tid, int32_t tgid)
{
	struct listed_thread *thread = tid > 0 ? trace_add_thread(reading->trace, tid, 0) : NULL;

	if (thread && tgid)
		thread->tgid = tgid;
	return thread;
}

static uint64_t tid_key(int32_t pid, uint64_t sandboxed_tid)
{
	return (uint64_t)pid << 32 | (uint32_t)sandboxed_tid;
}

/* The last of the list is the id in the innermost namespace. */
static void learn_namespaces(struct reading *reading, struct span entry, uint32_t number,
			     const struct listed_thread *thread)
{
	struct proto_field field;
	uint64_t innermost = 0;

	while (proto_next(&entry, &field))
		for (uint64_t id; field.number == number && proto_next_item(&field, &id);)
			innermost = id;
	if (!innermost)
		return;

	const uint64_t key = tid_key(thread->tgid, innermost);

	g_hash_table_insert(reading->real_tids, g_memdup2(&key, sizeof(key)),
			    GINT_TO_POINTER(thread->tid));
	reading->state_bytes += TID_OVERHEAD;
}

int32_t system_real_tid(const struct reading *reading, int32_t pid, int32_t sandboxed_tid)
{
	const uint64_t key = tid_key(pid, (uint32_t)sandboxed_tid);

	/* A namespace's first process is number 1 in it. */
	return GPOINTER_TO_INT(g_hash_table_lookup(reading->real_tids, &key))
		       ?: sandboxed_tid == 1
			  ? pid
			  : tid_beyond_linux((uint32_t)pid * 4093 + sandboxed_tid);
}

static void learn_process(struct reading *reading, struct span entry)
{
	const int32_t pid = (int32_t)proto_find(entry, PROCESS_PID).value;
	struct listed_thread *process = list_thread(reading, pid, pid);
	g_autoptr(GString) words = g_string_new(NULL);
	struct proto_field field;

	if (!process)
		return;
	process->ppid = (int32_t)proto_find(entry, PROCESS_PARENT).value;
	for (struct span rest = entry; words->len < MAX_COMMAND_LINE && proto_next(&rest, &field);)
		if (field.number == PROCESS_COMMAND_LINE && field.bytes.length)
			g_string_append_printf(words, "%s%.*s", words->len ? " " : "",
					       (int)MIN(field.bytes.length, MAX_COMMAND_LINE),
					       field.bytes.data);
	/* A kernel thread has no command line, so its name is given for one. */
	if (words->len)
		*(process->ppid == 2 ? &process->comm : &process->cmdline) =
			trace_intern(reading->trace, span_of(words->str));
	learn_namespaces(reading, entry, PROCESS_NAMESPACE_PIDS, process);
}

static void learn_thread(struct reading *reading, struct span entry)
{
	const struct span name = proto_find(entry, THREAD_NAME).bytes;
	struct listed_thread *thread =
		list_thread(reading, (int32_t)proto_find(entry, THREAD_TID).value,
			    (int32_t)proto_find(entry, THREAD_PID).value);

	if (!thread)
		return;
	if (name.length)
		thread->comm = trace_intern(reading->trace, name);
	learn_namespaces(reading, entry, THREAD_NAMESPACE_TIDS, thread);
}

void system_learn_processes(struct reading *reading, const struct packet *packet)
{
	struct proto_field field;

	for (struct span rest = packet->data; proto_next(&rest, &field);)
		if (field.number == TREE_PROCESS)
			learn_process(reading, field.bytes);
		else if (field.number == TREE_THREAD)
			learn_thread(reading, field.bytes);
}

void system_learn_info(struct reading *reading, const struct packet *packet)
{
	const struct span names = proto_find(packet->data, INFO_UTSNAME).bytes;
	const char *system = trace_intern(reading->trace, proto_find(names, UTSNAME_SYSTEM).bytes);
	const char *release =
		trace_intern(reading->trace, proto_find(names, UTSNAME_RELEASE).bytes);
	const char *machine =
		trace_intern(reading->trace, proto_find(names, UTSNAME_MACHINE).bytes);
	g_autofree char *uname = g_strjoin(" ", system, "(none)", release, machine, NULL);
	const uint64_t cpus = proto_find(packet->data, INFO_CPU_COUNT).value;
	struct trace_info *info = &reading->trace->info;

	reading->kernel = reading->kernel ?: kernel_of_release(release);
	if (*release && !*info->uname)
		info->uname = trace_intern(reading->trace, span_of(uname));
	info->cpu_count = MAX(info->cpu_count, MIN(cpus, LIMIT_CPUS));
}

void system_learn_statistics(struct reading *reading, const struct packet *packet)
{
	struct trace *trace = reading->trace;
	const uint32_t warnings = trace_warning_count(trace);
	struct proto_field field;

	for (struct span rest = packet->data; proto_next(&rest, &field);) {
		if (field.number != STATS_OF_BUFFER)
			continue;
		if (proto_find(field.bytes, BUFFER_CHUNKS_OVERWRITTEN).value) {
			reading->was_overwritten = true;
			trace_warn(trace,
				   "Perfetto's buffer wrapped, so its oldest events are gone");
		}
		if (!proto_find(field.bytes, BUFFER_CHUNKS_DISCARDED).value)
			continue;
		trace_warn(trace, "Perfetto's buffer filled, and took no later events");
		if (trace_warning_count(trace) > warnings)
			trace_add_unplaced_gap(trace, 0, "the buffer was full");
	}
}

void system_learn_service_event(struct reading *reading, const struct packet *packet)
{
	if (proto_find(packet->data, SERVICE_TRACING_STARTED).value && !reading->keeps_early_events)
		reading->started_ns = reading->started_ns ?: packet->ts_ns;
}

void system_learn_ftrace_statistics(struct reading *reading, const struct packet *packet)
{
	if (!proto_find(packet->data, FTRACE_STATS_PRESERVE_BUFFER).value)
		return;
	reading->keeps_early_events = true;
	reading->started_ns = 0;
}

void system_learn_note(struct reading *reading, const struct packet *packet)
{
	const struct span note = proto_find(packet->data, NOTE_TEXT).bytes;

	reading->is_own_export = true;
	reading->keeps_markers_apart |= span_find(note, " buffer=markers ") != NULL;
	trace_read_note(reading->trace, note);
}

static void add_own(struct reading *reading, const struct packet *packet, enum ringtap_event which,
		    const char *fields, const struct import_value *values)
{
	void *key = GUINT_TO_POINTER(which);
	struct event event = { packet->ts_ns, g_hash_table_lookup(reading->own_types, key),
			       .buffer = import_buffer(reading->import, "ringtap") };

	if (!event.type) {
		event.type = import_define(reading->import, OWN_SYSTEM,
					   span_of(ringtap_events[which].name), fields);
		g_hash_table_insert(reading->own_types, key, (void *)event.type);
	}
	import_event(reading->import, &event, values);
}

static void add_cpu_times(struct reading *reading, const struct packet *packet, struct span times)
{
	struct import_value values[8];

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		values[i] = (struct import_value){ proto_find(times, i + 1).value };
	add_own(reading, packet, RINGTAP_CPU_TIMES,
		"#cpu_id +user_ns +nice_ns +system_ns +idle_ns +iowait_ns +irq_ns +softirq_ns",
		values);
}

static void add_reading(struct reading *reading, const struct packet *packet, const char *category,
			const char *const *names, size_t count, struct span entry)
{
	const uint64_t key = proto_find(entry, READING_KEY).value - 1;

	if (key < count)
		chrome_counter_import(reading,
				      (struct chrome_event){ .ts_ns = packet->ts_ns,
							     .name = span_of(names[key]),
							     .category = span_of(category) },
				      (double)proto_find(entry, READING_VALUE).value);
	else
		trace_count_skipped(reading->trace, "further memory statistics");
}

/* Perfetto's keys count from 1, in the order of these lists. The export's are restated. */
void system_read_stats(struct reading *reading, const struct packet *packet)
{
	static const char *const meminfo[] = {
		"MemTotal", "MemFree",    "MemAvailable", "Buffers",
		"Cached",   "SwapCached", "Active",       "Inactive"
	};
	static const char *const vmstat[] = { "nr_free_pages", "nr_alloc_batch", "nr_inactive_anon",
					      "nr_active_anon" };
	struct span rest = packet->sequence->id == SEQUENCE_MAIN ? span_of("") : packet->data;
	struct proto_field field;
	uint64_t cpu = 0;

	while (proto_next(&rest, &field)) {
		if (field.number == STATS_MEMINFO)
			add_reading(reading, packet, "memory", meminfo, ARRAY_SIZE(meminfo),
				    field.bytes);
		else if (field.number == STATS_VMSTAT)
			add_reading(reading, packet, "memory", vmstat, ARRAY_SIZE(vmstat),
				    field.bytes);
		else if (field.number == STATS_CPU)
			add_cpu_times(reading, packet, field.bytes);
		else if (field.number == STATS_FORKS)
			add_own(reading, packet, RINGTAP_FORKS, "+count",
				&(struct import_value){ field.value });
		else if (field.number == STATS_DEVICE_FREQUENCY)
			chrome_counter_import(
				reading,
				(struct chrome_event){
					.ts_ns = packet->ts_ns,
					.name = proto_find(field.bytes, READING_KEY).bytes,
					.category = span_of("frequency") },
				(double)proto_find(field.bytes, READING_VALUE).value);
		for (uint64_t khz;
		     field.number == STATS_CPU_FREQUENCIES && proto_next_item(&field, &khz); cpu++)
			if (khz)
				add_own(reading, packet, RINGTAP_CPU_FREQUENCY, "#cpu_id #khz",
					(struct import_value[]){ { cpu }, { khz } });
	}
}

void system_read_process_stats(struct reading *reading, const struct packet *packet)
{
	static const char *const names[] = { [2] = "mem.virt", "mem.rss",       "mem.rss.anon",
					     "mem.rss.file",   "mem.rss.shmem", "mem.swap" };
	struct proto_field process, field;

	for (struct span rest = packet->data; proto_next(&rest, &process);) {
		const int32_t pid = (int32_t)proto_find(process.bytes, PROCESS_PID).value;

		while (process.number == PROCESS_STATS_PROCESS &&
		       proto_next(&process.bytes, &field))
			if (field.number < ARRAY_SIZE(names) && names[field.number])
				chrome_counter_import(
					reading,
					(struct chrome_event){ 'C', packet->ts_ns, pid, pid,
							       span_of(names[field.number]),
							       span_of("memory") },
					(double)field.value * KIB);
	}
}
