#include "daemon/store/ringtap_events.h"

#define EVENT(index, name, record, ...)                                                            \
	[index] = OWN_EVENT(OWN_FIRST_ID + (index), name, record, __VA_ARGS__)

const struct own_event ringtap_events[RINGTAP_EVENT_COUNT] = {
	EVENT(RINGTAP_COVERAGE, "coverage", coverage_record, OWN_U64(coverage_record, start_ns),
	      OWN_U64(coverage_record, end_ns), OWN_U64(coverage_record, lost),
	      OWN_U64(coverage_record, evicted)),
	EVENT(RINGTAP_TASK, "task", task_record, OWN_PID(task_record, tid),
	      OWN_PID(task_record, tgid), OWN_PID(task_record, ppid), OWN_STRING(task_record, comm),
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
	EVENT(RINGTAP_GAP, "gap", gap_record, OWN_STRING(gap_record, source),
	      OWN_STRING(gap_record, reason), OWN_U64(gap_record, start_ns),
	      OWN_U64(gap_record, end_ns)),
	EVENT(RINGTAP_TRIGGER, "trigger", trigger_record, OWN_STRING(trigger_record, reason),
	      OWN_U64(trigger_record, at_ns)),
};
