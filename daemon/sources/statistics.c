/* Fills the `ringtap` buffer: counters from /proc, CPUs' speeds and clock snapshots. */
#include <errno.h>
#include <inttypes.h>

#include "common/trace/ringtap_events.h"
#include "common/util/units.h"
#include "daemon/sources/source.h"
#include "daemon/store/event_writer.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"
#include "daemon/util/timer.h"

/* A change between two clocks that is smaller than this is not worth remembering across a wrap. */
#define CLOCK_DRIFT_NS (100 * (int64_t)NS_PER_US)

struct statistics {
	struct source_context *context;
	struct event_writer *writer;
	struct event *memory_timer, *cpu_timer;
	struct clock_snapshot_record clocks; /* as last put in the ledger, less the time then */
	uint32_t *khz;                       /* likewise, for each CPU; NULL without cpufreq */
	struct cpu_steal_record *steals;     /* each CPU's total at the last reading */
};

static void emit(struct statistics *statistics, uint64_t ts, enum ringtap_event event,
		 const void *record)
{
	struct own_payload payload;

	own_payload_init(&payload, &ringtap_events[event], record);
	event_writer_add_own(statistics->writer, ts, &payload);
}

/* The key's earlier entries end at `retired_ns`. */
static void remember(struct statistics *statistics, uint64_t ts, enum ringtap_event event,
		     const void *record, uint32_t id, uint64_t retired_ns)
{
	const struct ledger_key key = { ringtap_events[event].id, id };
	struct own_payload payload;

	own_payload_init(&payload, &ringtap_events[event], record);
	ledger_retire(statistics->context->store, key, retired_ns);
	ledger_put(statistics->context->store, key, BUFFER_RINGTAP, ts, &payload);
}

/* Finds the number on the line that begins with `label`. */
static bool find_number(const char *text, const char *label, uint64_t *number)
{
	const size_t length = strlen(label);

	for (const char *at = text; at && (at = strstr(at, label)); at += length) {
		if ((at == text || at[-1] == '\n') && at[length] == ' ') {
			*number = strtoull(at + length, NULL, 10);
			return true;
		}
	}
	return false;
}

static void read_meminfo(struct statistics *statistics, uint64_t ts)
{
	struct meminfo_record record = { 0 };
	char text[512];

	if (file_read_short(AT_FDCWD, "/proc/meminfo", text, sizeof(text)) <= 0)
		return;
	find_number(text, "MemTotal:", &record.total_kb);
	find_number(text, "MemFree:", &record.free_kb);
	find_number(text, "MemAvailable:", &record.available_kb);
	find_number(text, "Buffers:", &record.buffers_kb);
	find_number(text, "Cached:", &record.cached_kb);
	emit(statistics, ts, RINGTAP_MEMINFO, &record);
}

static void read_vmstat(struct statistics *statistics, uint64_t ts)
{
	static const char *const names[] = { "nr_free_pages", "nr_alloc_batch", "nr_inactive_anon",
					     "nr_active_anon" };
	struct vmstat_record record = { 0 };
	struct own_payload payload;
	char text[2048];

	file_read_short(AT_FDCWD, "/proc/vmstat", text, sizeof(text));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!find_number(text, names[i], &record.value))
			continue;
		own_payload_init(&payload, &ringtap_events[RINGTAP_VMSTAT], &record);
		own_payload_attach_string(&payload, offsetof(struct vmstat_record, name), names[i]);
		event_writer_add_own(statistics->writer, ts, &payload);
	}
}

static void note_steal(struct statistics *statistics, uint64_t ts, uint32_t cpu, uint64_t total_ns)
{
	if (!statistics->steals || cpu >= statistics->context->store->cpus)
		return;

	struct cpu_steal_record record = statistics->steals[cpu];

	statistics->steals[cpu] =
		(struct cpu_steal_record){ .cpu_id = cpu, .start_ns = ts, .stolen_ns = total_ns };
	if (!record.start_ns || total_ns <= record.stolen_ns)
		return;
	record.stolen_ns = total_ns - record.stolen_ns;
	emit(statistics, ts, RINGTAP_CPU_STEAL, &record);
}

static void read_cpu_line(struct statistics *statistics, uint64_t ts, const char *line)
{
	struct cpu_times_record record = { 0 };
	uint64_t *const columns[] = { &record.user_ns,   &record.nice_ns,   &record.system_ns,
				      &record.idle_ns,   &record.iowait_ns, &record.irq_ns,
				      &record.softirq_ns };
	const uint64_t ns_per_tick = NS_PER_S / sysconf(_SC_CLK_TCK);
	char *rest;

	record.cpu_id = strtoul(line + strlen("\ncpu"), &rest, 10);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		*columns[i] = strtoull(rest, &rest, 10) * ns_per_tick;
	emit(statistics, ts, RINGTAP_CPU_TIMES, &record);
	note_steal(statistics, ts, record.cpu_id, strtoull(rest, NULL, 10) * ns_per_tick);
}

static void read_stat(struct statistics *statistics, uint64_t ts)
{
	CLEANUP(freep) char *text = file_read_text(AT_FDCWD, "/proc/stat");
	const uint32_t wanted = statistics->context->statistics;
	struct forks_record forks = { 0 };

	/* The first line, the sum over all CPUs, has no newline before it. */
	for (const char *at = text;
	     at && (wanted & STATISTIC_CPU_TIMES) && (at = strstr(at, "\ncpu")); at++)
		read_cpu_line(statistics, ts, at);
	if ((wanted & STATISTIC_FORKS) && find_number(text, "processes", &forks.count))
		emit(statistics, ts, RINGTAP_FORKS, &forks);
}

/* 0 where there is no such file. */
static uint32_t read_of_cpu(uint32_t cpu, const char *file)
{
	char path[80], text[24];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/%s", cpu, file);
	file_read_short(AT_FDCWD, path, text, sizeof(text));
	return strtoul(text, NULL, 10);
}

/* On x86 the scheduler may not tell its cores apart, while their top clocks do. */
static void read_capacities(struct statistics *statistics, uint64_t ts)
{
	const uint32_t cpus = statistics->context->store->cpus;
	const char *file = statistics->khz ? "cpufreq/cpuinfo_max_freq" : "cpu_capacity";
	const uint32_t first = read_of_cpu(0, "cpu_capacity");

	for (uint32_t cpu = 1; first && cpu < cpus; cpu++)
		if ((read_of_cpu(cpu, "cpu_capacity") ?: first) != first)
			file = "cpu_capacity";
	for (uint32_t cpu = 0; cpu < cpus; cpu++) {
		const struct cpu_capacity_record record = { .cpu_id = cpu,
							    .capacity = read_of_cpu(cpu, file) };

		if (!record.capacity)
			continue;
		emit(statistics, ts, RINGTAP_CPU_CAPACITY, &record);
		remember(statistics, ts, RINGTAP_CPU_CAPACITY, &record, cpu, ts);
	}
}

/*
 * A frequency that never changes fires no event, so it is remembered. One that has changed is
 * forgotten, since we cannot tell when.
 */
static void read_frequencies(struct statistics *statistics, uint64_t ts)
{
	for (uint32_t cpu = 0; statistics->khz && cpu < statistics->context->store->cpus; cpu++) {
		const struct cpu_frequency_record record = {
			.cpu_id = cpu, .khz = read_of_cpu(cpu, "cpufreq/scaling_cur_freq")
		};

		if (record.khz == 0 || record.khz == statistics->khz[cpu])
			continue;
		statistics->khz[cpu] = record.khz;
		emit(statistics, ts, RINGTAP_CPU_FREQUENCY, &record);
		remember(statistics, ts, RINGTAP_CPU_FREQUENCY, &record, cpu, 0);
	}
}

static void read_clocks(struct statistics *statistics, uint64_t ts, bool even_if_unchanged)
{
	static const clockid_t ids[] = { CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
					 CLOCK_BOOTTIME };
	struct clock_snapshot_record record = { 0 }, *known = &statistics->clocks;
	uint64_t *const readings[] = { &record.realtime_ns, &record.mono_ns, &record.mono_raw_ns,
				       &record.boot_ns };
	uint64_t *const offsets[] = { &known->realtime_ns, &known->mono_ns, &known->mono_raw_ns,
				      &known->boot_ns };
	bool changed = false;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		*readings[i] = ts - trace_clock_offset(&statistics->context->clock, ids[i]);
		changed |= llabs((int64_t)(*readings[i] - ts - *offsets[i])) > CLOCK_DRIFT_NS;
	}
	if (changed || even_if_unchanged)
		emit(statistics, ts, RINGTAP_CLOCK_SNAPSHOT, &record);
	if (!changed)
		return;
	remember(statistics, ts, RINGTAP_CLOCK_SNAPSHOT, &record, 0, ts);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		*offsets[i] = *readings[i] - ts;
}

static void on_memory_period(int fd UNUSED, short what UNUSED, void *argument)
{
	struct statistics *statistics = argument;
	const uint64_t ts = trace_clock_now(&statistics->context->clock);

	if (statistics->context->statistics & STATISTIC_MEMINFO)
		read_meminfo(statistics, ts);
	if (statistics->context->statistics & STATISTIC_VMSTAT)
		read_vmstat(statistics, ts);
}

static void on_cpu_period(int fd UNUSED, short what UNUSED, void *argument)
{
	struct statistics *statistics = argument;
	const uint64_t ts = trace_clock_now(&statistics->context->clock);

	read_clocks(statistics, ts, true);
	read_frequencies(statistics, ts);
	read_stat(statistics, ts);
}

static bool start_timer(struct statistics *statistics, struct event **timer, uint64_t period_ms,
			event_callback_fn tick)
{
	*timer = event_new(statistics->context->loop, -1, EV_PERSIST, tick, statistics);
	tick(-1, 0, statistics);
	return *timer && timer_start(*timer, period_ms) == 0;
}

static void statistics_free(void *argument)
{
	struct statistics *statistics = argument;

	timer_free(statistics->memory_timer);
	timer_free(statistics->cpu_timer);
	event_writer_free(statistics->writer);
	free(statistics->khz);
	free(statistics->steals);
	free(statistics);
}

static int begin(struct statistics *statistics, struct error *err)
{
	const struct source_context *context = statistics->context;
	const uint64_t ts = context->started_ns ?: trace_clock_now(&context->clock);

	if (event_writer_new(context->store, BUFFER_RINGTAP, 0, &statistics->writer, err) < 0)
		return error_result(err);
	if (access("/sys/devices/system/cpu/cpu0/cpufreq", F_OK) == 0)
		statistics->khz = calloc(context->store->cpus, sizeof(*statistics->khz));
	statistics->steals = calloc(context->store->cpus, sizeof(*statistics->steals));
	read_capacities(statistics, ts);
	read_clocks(statistics, ts, true);
	read_frequencies(statistics, ts);
	if (((context->statistics & STATISTICS_OF_MEMORY) &&
	     !start_timer(statistics, &statistics->memory_timer, context->options->memory_period_ms,
			  on_memory_period)) ||
	    ((context->statistics & STATISTICS_OF_CPU) &&
	     !start_timer(statistics, &statistics->cpu_timer, context->options->cpu_period_ms,
			  on_cpu_period)))
		return error_set(err, ENOMEM, "out of memory for the counters");
	return 0;
}

static int statistics_start(struct source_context *context, void **out, struct error *err)
{
	struct statistics *statistics = calloc(1, sizeof(*statistics));

	if (!statistics)
		return error_set(err, ENOMEM, "out of memory for the counters");
	statistics->context = context;
	if (begin(statistics, err) < 0) {
		statistics_free(statistics);
		return error_result(err);
	}
	*out = statistics;
	return 0;
}

static void statistics_flush(void *argument)
{
	struct statistics *statistics = argument;
	const uint64_t ts = trace_clock_now(&statistics->context->clock);

	read_clocks(statistics, ts, false);
	read_frequencies(statistics, ts);
	event_writer_flush(statistics->writer);
}

const struct source_type statistics_source_type = {
	.start = statistics_start,
	.flush = statistics_flush,
	.free = statistics_free,
};
