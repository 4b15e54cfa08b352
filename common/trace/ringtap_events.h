/*
 * ringtap's own events, for the daemon that writes them and for every reader. docs/trace-format.md
 * says what they mean. Readers find fields by name, since a file may be of another release.
 */
#pragma once

#include "common/trace/own_event.h"

struct coverage_record {
	struct own_header header;
	uint64_t start_ns, end_ns, lost, evicted;
};

struct task_record {
	struct own_header header;
	int32_t tid, tgid, ppid;
	own_location comm, cmdline;
	uint32_t unused;
	uint64_t start_ns;
};

struct cpu_frequency_record {
	struct own_header header;
	uint32_t cpu_id, khz;
};

struct clock_snapshot_record {
	struct own_header header;
	uint64_t realtime_ns, mono_ns, mono_raw_ns, boot_ns;
};

struct meminfo_record {
	struct own_header header;
	uint64_t total_kb, free_kb, available_kb, buffers_kb, cached_kb;
};

struct vmstat_record {
	struct own_header header;
	uint64_t value;
	own_location name;
	uint32_t unused;
};

struct cpu_times_record {
	struct own_header header;
	uint32_t cpu_id, unused;
	uint64_t user_ns, nice_ns, system_ns, idle_ns, iowait_ns, irq_ns, softirq_ns;
};

struct forks_record {
	struct own_header header;
	uint64_t count;
};

struct gap_record {
	struct own_header header;
	uint64_t start_ns, end_ns;
	own_location source, reason;
};

struct trigger_record {
	struct own_header header;
	uint64_t at_ns;
	own_location reason;
	uint32_t unused;
};

struct throttling_record {
	struct own_header header;
	uint64_t start_ns, end_ns, throttled_ns, quota_us, period_us;
	own_location cgroup, pids;
};

struct cpu_steal_record {
	struct own_header header;
	uint32_t cpu_id, unused;
	uint64_t start_ns, stolen_ns;
};

struct cpu_capacity_record {
	struct own_header header;
	uint32_t cpu_id, capacity;
};

struct redaction_record {
	struct own_header header;
	own_location dropped;
};

struct sample_record {
	struct own_header header;
	int32_t tgid;
	own_location kernel_stack, user_stack;
	uint32_t unused;
};

struct perf_counter_record {
	struct own_header header;
	uint64_t count, interval_ns;
	own_location name;
	uint32_t unused;
};

struct sampling_record {
	struct own_header header;
	uint32_t hz;
	own_location source, boot_id;
};

struct mapping_record {
	struct own_header header;
	uint32_t id, tgid;
	uint64_t inode, seen_realtime_ns;
	own_location build_id, path;
};

/* An event's id follows from its place in its group, so a new one goes at the group's end. */
enum ringtap_event {
	/* Of the buffer `ringtap`. */
	RINGTAP_COVERAGE,
	RINGTAP_TASK,
	RINGTAP_CPU_FREQUENCY,
	RINGTAP_CLOCK_SNAPSHOT,
	RINGTAP_MEMINFO,
	RINGTAP_VMSTAT,
	RINGTAP_CPU_TIMES,
	RINGTAP_FORKS,
	RINGTAP_GAP,
	RINGTAP_TRIGGER,
	RINGTAP_THROTTLING,
	RINGTAP_CPU_STEAL,
	RINGTAP_CPU_CAPACITY,
	RINGTAP_REDACTION,

	/* Of the buffer `samples`. */
	RINGTAP_SAMPLE,
	RINGTAP_PERF_COUNTER,
	RINGTAP_SAMPLING,
	RINGTAP_MAPPING,

	RINGTAP_EVENT_COUNT,
	RINGTAP_FIRST_SAMPLER_EVENT = RINGTAP_SAMPLE,
};

extern const struct own_event ringtap_events[RINGTAP_EVENT_COUNT];

/* "ringtap:NAME", as a constant for tables. */
#define RINGTAP_FULL_NAME(index) ringtap_events[index].full_name

/* NULL unless that is one of them. */
const struct own_event *ringtap_event_find(const char *system, const char *name);
