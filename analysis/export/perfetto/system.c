/* The device, its processes and its statistics. */
#include "analysis/export/perfetto/internal.h"
#include "analysis/read/perfetto/typed_events.h"

enum {
	FTRACE_PROCESS_FREE = 240,
	FREE_PID = 2,
};

/* Otherwise Perfetto drops our events from before the time that traced started. */
static void keep_early_events(struct perfetto *perfetto)
{
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t stats = proto_begin(packet, PACKET_FTRACE_STATS);

	proto_int(packet, FTRACE_STATS_PHASE, PHASE_START);
	proto_int(packet, FTRACE_STATS_PRESERVE_BUFFER, true);
	proto_end(packet, stats);
	perfetto_packet_end(perfetto);
}

void system_write_info(struct perfetto *perfetto)
{
	enum {
		SYSTEM,
		HOST,
		RELEASE,
		MACHINE,
		WORDS,
	};
	g_auto(GStrv) uname = g_strsplit(perfetto->info->uname, " ", WORDS);
	const struct span other_info = perfetto->other.system_info;
	const struct span other_release =
		proto_find(proto_find(other_info, INFO_UTSNAME).bytes, UTSNAME_RELEASE).bytes;
	g_autofree char *release = g_strndup(other_release.data, other_release.length);
	struct proto *packet;
	size_t info, utsname;

	if (perfetto->other.file)
		keep_early_events(perfetto);
	/* While that is 0, Perfetto assumes Linux 4.4. */
	perfetto->kernel = kernel_of_release(release);
	if (perfetto->kernel || g_strv_length(uname) < WORDS || strcmp(uname[SYSTEM], "Linux") != 0)
		return;
	perfetto->kernel = kernel_of_release(uname[RELEASE]);

	packet = perfetto_packet_begin(perfetto, SEQUENCE_MAIN, perfetto->summary->start_ns);
	info = proto_begin(packet, PACKET_SYSTEM_INFO);
	utsname = proto_begin(packet, INFO_UTSNAME);
	proto_string(packet, UTSNAME_SYSTEM, uname[SYSTEM]);
	proto_string(packet, UTSNAME_RELEASE, uname[RELEASE]);
	proto_string(packet, UTSNAME_MACHINE, uname[MACHINE]);
	proto_end(packet, utsname);
	proto_int(packet, INFO_CPU_COUNT, perfetto->info->cpu_count);
	proto_end(packet, info);
	perfetto_packet_end(perfetto);
}

static void write_reading(struct proto *packet, uint32_t field, uint32_t key, uint64_t value)
{
	const size_t reading = proto_begin(packet, field);

	proto_int(packet, READING_KEY, key);
	proto_int(packet, READING_VALUE, value);
	proto_end(packet, reading);
}

/* In these three, Perfetto's keys and fields count from 1 in the order of the list. */
static void write_meminfo(struct perfetto *perfetto, struct proto *packet)
{
	static const char *const fields[] = { "total_kb", "free_kb", "available_kb", "buffers_kb",
					      "cached_kb" };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		write_reading(packet, STATS_MEMINFO, i + 1, perfetto_field(perfetto, fields[i]));
}

static void write_vmstat(struct perfetto *perfetto, struct proto *packet)
{
	static const char *const names[] = { "nr_free_pages", "nr_alloc_batch", "nr_inactive_anon",
					     "nr_active_anon" };
	const struct event *event = perfetto->event;
	const struct span name = event_string(event, event_type_field(event->type, "name"));

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (span_is(name, names[i]))
			write_reading(packet, STATS_VMSTAT, i + 1,
				      perfetto_field(perfetto, "value"));
}

static void write_cpu_times(struct perfetto *perfetto, struct proto *packet)
{
	static const char *const fields[] = { "cpu_id",  "user_ns",   "nice_ns", "system_ns",
					      "idle_ns", "iowait_ns", "irq_ns",  "softirq_ns" };
	const size_t times = proto_begin(packet, STATS_CPU);

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		proto_int(packet, i + 1, perfetto_field(perfetto, fields[i]));
	proto_end(packet, times);
}

static void write_forks(struct perfetto *perfetto, struct proto *packet)
{
	proto_int(packet, STATS_FORKS, perfetto_field(perfetto, "count"));
}

void system_write_stats(struct perfetto *perfetto)
{
	static const struct {
		enum ringtap_event event;
		void (*write)(struct perfetto *perfetto, struct proto *packet);
	} readings[] = {
		{ RINGTAP_MEMINFO, write_meminfo },
		{ RINGTAP_VMSTAT, write_vmstat },
		{ RINGTAP_CPU_TIMES, write_cpu_times },
		{ RINGTAP_FORKS, write_forks },
	};
	const struct event *event = perfetto->event;

	if (event_type_is(event->type, RINGTAP_CLOCK_SNAPSHOT))
		clocks_write_snapshot(perfetto);
	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		struct proto *packet;
		size_t stats;

		if (!event_type_is(event->type, readings[i].event))
			continue;
		packet = perfetto_packet_begin(perfetto, SEQUENCE_MAIN, event->ts_ns);
		stats = proto_begin(packet, PACKET_SYS_STATS);
		readings[i].write(perfetto, packet);
		proto_end(packet, stats);
		perfetto_packet_end(perfetto);
	}
}

static void write_process(const struct perfetto *perfetto, struct proto *packet,
			  const struct thread *leader)
{
	const char *name = leader->process_name ?: leader->name;
	const bool is_command_line = leader->process_name && perfetto->info->kind != TRACE_JSON;
	const size_t process = proto_begin(packet, TREE_PROCESS);

	proto_int(packet, PROCESS_PID, leader->tid);
	proto_int(packet, PROCESS_PARENT, leader->ppid);
	proto_string(packet, PROCESS_COMMAND_LINE, name);
	/* Perfetto cuts the name at a space unless there is a second argument. */
	if (!is_command_line && strchr(name, ' '))
		proto_string(packet, PROCESS_COMMAND_LINE, "");
	proto_end(packet, process);
}

/* A thread's entry must follow its task_newtask, from which on Perfetto takes its tid as new. */
static uint64_t entry_time(const struct perfetto *perfetto, const struct thread *thread)
{
	return MAX(thread->created_ns + 1, perfetto->summary->start_ns);
}

/* Without a task_newtask in the trace, only this tells Perfetto that the tid has changed hands. */
static void free_tid(struct perfetto *perfetto, const struct thread *heir)
{
	struct proto *fields = ftrace_begin_on(perfetto, 0, FTRACE_PROCESS_FREE,
					       heir->created_ns - 1, 0, FTRACE_FLAG_RESTATED);

	proto_int(fields, FREE_PID, heir->tid);
	ftrace_end(perfetto);
	ftrace_flush(perfetto);
}

static void write_thread(struct perfetto *perfetto, const struct thread *thread)
{
	const uint64_t ts_ns = entry_time(perfetto, thread);
	struct proto *packet = perfetto_packet_begin(perfetto, SEQUENCE_MAIN, ts_ns);
	const size_t tree = proto_begin(packet, PACKET_PROCESS_TREE);
	size_t entry;

	if (thread->pid == thread->tid && (thread->process_name || *thread->name))
		write_process(perfetto, packet, thread);
	entry = proto_begin(packet, TREE_THREAD);
	proto_int(packet, THREAD_TID, thread->tid);
	proto_int(packet, THREAD_PID, thread->pid);
	if (*thread->name)
		proto_string(packet, THREAD_NAME, thread->name);
	proto_end(packet, entry);
	proto_end(packet, tree);
	perfetto_packet_end(perfetto);
}

void system_write_processes(struct perfetto *perfetto)
{
	for (size_t i = 0; i < model_thread_count(perfetto->model); i++) {
		const struct thread *thread = model_thread_at(perfetto->model, i);

		if (thread->reuses_tid && thread->created_ns && !thread->has_birth_event)
			free_tid(perfetto, thread);
		if (thread->tid > 0 && thread->pid > 0 &&
		    model_find_thread_at(perfetto->model, thread->tid,
					 entry_time(perfetto, thread)) == thread)
			write_thread(perfetto, thread);
	}
}
