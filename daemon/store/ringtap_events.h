/* The events of the `ringtap` buffer. docs/trace-format.md says what they mean. */
#pragma once

#include "daemon/store/own_event.h"

struct coverage_record {
	struct own_header header;
	uint64_t start_ns, end_ns, lost, evicted;
};

struct task_record {
	struct own_header header;
	int32_t tid, tgid, ppid;
	own_location comm, cmdline;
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

enum ringtap_event {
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
	RINGTAP_EVENT_COUNT
};

extern const struct own_event ringtap_events[RINGTAP_EVENT_COUNT];
