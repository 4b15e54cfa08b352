#include "common/trace/ringtap_events.h"

#include <string.h>

#define ID_OF(index)                                                                               \
	((index) < RINGTAP_FIRST_SAMPLER_EVENT                                                     \
		 ? OWN_FIRST_ID + (index)                                                          \
		 : OWN_FIRST_SAMPLER_ID + (index)-RINGTAP_FIRST_SAMPLER_EVENT)
#define EVENT(index, ...) [index] = { OWN_EVENT(ID_OF(index), __VA_ARGS__), .is_state = false }
#define STATE(index, ...) [index] = { OWN_EVENT(ID_OF(index), __VA_ARGS__), .is_state = true }

const struct own_event ringtap_events[RINGTAP_EVENT_COUNT] = {
	STATE(RINGTAP_COVERAGE, "coverage", coverage_record, OWN_U64(coverage_record, start_ns),
	      OWN_U64(coverage_record, end_ns), OWN_U64(coverage_record, lost),
	      OWN_U64(coverage_record, evicted)),
	STATE(RINGTAP_TASK, "task", task_record, OWN_PID(task_record, tid),
	      OWN_PID(task_record, tgid), OWN_PID(task_record, ppid),
	      OWN_U64(task_record, start_ns), OWN_STRING(task_record, comm),
	      OWN_STRING(task_record, cmdline)),
	EVENT(RINGTAP_CPU_FREQUENCY, "cpu_frequency_state", cpu_frequency_record,
	      OWN_U32(cpu_frequency_record, cpu_id), OWN_U32(cpu_frequency_record, khz)),
	EVENT(RINGTAP_CLOCK_SNAPSHOT, "clock_snapshot", clock_snapshot_record,
	      OWN_U64(clock_snapshot_record, realtime_ns), OWN_U64(clock_snapshot_record, mono_ns),
	      OWN_U64(clock_snapshot_record, mono_raw_ns), OWN_U64(clock_snapshot_record, boot_ns)),
	EVENT(RINGTAP_MEMINFO, "meminfo", meminfo_record, OWN_U64(meminfo_record, total_kb),
	      OWN_U64(meminfo_record, free_kb), OWN_U64(meminfo_record, available_kb),
	      OWN_U64(meminfo_record, buffers_kb), OWN_U64(meminfo_record, cached_kb)),
	EVENT(RINGTAP_VMSTAT, "vmstat", vmstat_record, OWN_STRING(vmstat_record, name),
	      OWN_U64(vmstat_record, value)),
	EVENT(RINGTAP_CPU_TIMES, "cpu_times", cpu_times_record, OWN_U32(cpu_times_record, cpu_id),
	      OWN_U64(cpu_times_record, user_ns), OWN_U64(cpu_times_record, nice_ns),
	      OWN_U64(cpu_times_record, system_ns), OWN_U64(cpu_times_record, idle_ns),
	      OWN_U64(cpu_times_record, iowait_ns), OWN_U64(cpu_times_record, irq_ns),
	      OWN_U64(cpu_times_record, softirq_ns)),
	EVENT(RINGTAP_FORKS, "forks", forks_record, OWN_U64(forks_record, count)),
	STATE(RINGTAP_GAP, "gap", gap_record, OWN_STRING(gap_record, source),
	      OWN_STRING(gap_record, reason), OWN_U64(gap_record, start_ns),
	      OWN_U64(gap_record, end_ns)),
	EVENT(RINGTAP_TRIGGER, "trigger", trigger_record, OWN_STRING(trigger_record, reason),
	      OWN_U64(trigger_record, at_ns)),
	STATE(RINGTAP_THROTTLING, "throttling", throttling_record,
	      OWN_U64(throttling_record, start_ns), OWN_U64(throttling_record, end_ns),
	      OWN_U64(throttling_record, throttled_ns), OWN_U64(throttling_record, quota_us),
	      OWN_U64(throttling_record, period_us), OWN_STRING(throttling_record, cgroup),
	      OWN_STRING(throttling_record, pids)),
	EVENT(RINGTAP_CPU_STEAL, "cpu_steal", cpu_steal_record, OWN_U32(cpu_steal_record, cpu_id),
	      OWN_U64(cpu_steal_record, start_ns), OWN_U64(cpu_steal_record, stolen_ns)),
	STATE(RINGTAP_CPU_CAPACITY, "cpu_capacity", cpu_capacity_record,
	      OWN_U32(cpu_capacity_record, cpu_id), OWN_U32(cpu_capacity_record, capacity)),
	STATE(RINGTAP_REDACTION, "redaction", redaction_record,
	      OWN_STRING(redaction_record, dropped)),
	EVENT(RINGTAP_SAMPLE, "sample", sample_record, OWN_PID(sample_record, tgid),
	      OWN_U64_ARRAY(sample_record, kernel_stack), OWN_U64_ARRAY(sample_record, user_stack)),
	EVENT(RINGTAP_PERF_COUNTER, "perf_counter", perf_counter_record,
	      OWN_STRING(perf_counter_record, name), OWN_U64(perf_counter_record, count),
	      OWN_U64(perf_counter_record, interval_ns)),
	STATE(RINGTAP_SAMPLING, "sampling", sampling_record, OWN_U32(sampling_record, hz),
	      OWN_STRING(sampling_record, source), OWN_STRING(sampling_record, boot_id)),
	STATE(RINGTAP_MAPPING, "mapping", mapping_record, OWN_U32(mapping_record, id),
	      OWN_U32(mapping_record, tgid), OWN_U64(mapping_record, inode),
	      OWN_U64(mapping_record, seen_realtime_ns), OWN_STRING(mapping_record, build_id),
	      OWN_STRING(mapping_record, path)),
};

const struct own_event *ringtap_event_find(const char *system, const char *name)
{
	if (strcmp(system, OWN_SYSTEM) != 0)
		return NULL;
	for (size_t i = 0; i < RINGTAP_EVENT_COUNT; i++)
		if (strcmp(name, ringtap_events[i].name) == 0)
			return &ringtap_events[i];
	return NULL;
}
