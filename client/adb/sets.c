#include "client/adb/sets.h"

#include <errno.h>
#include <string.h>

const struct android_set android_sets[] = {
	{ "markers", true, "ftrace/print", NULL, NULL },
	{ "sched", true,
	  "sched/sched_switch sched/sched_waking sched/sched_wakeup_new sched/sched_process_fork "
	  "sched/sched_process_exec sched/sched_process_exit task/task_newtask task/task_rename",
	  "sched", "-s" },
	{ "sched-detail", false,
	  "sched/sched_wakeup sched/sched_process_free sched/sched_process_hang "
	  "sched/sched_process_wait",
	  NULL, NULL },
	{ "freq", true, "power/cpu_frequency", "freq", "-f" },
	{ "idle", false, "power/cpu_idle", "idle", "-i" },
	{ "power", false, "power/cpu_frequency power/cpu_idle power/suspend_resume", NULL, NULL },
	{ "cpu-load", false, "cpufreq_interactive/*", "load", "-l" },
	{ "workqueue", false, "workqueue/*", "workq", "-w" },
	{ "irq", false, "irq/*", "irq", NULL },
	{ "thermal", false, "thermal/thermal_temperature thermal/cdev_update", "thermal", NULL },
	{ "vblank", true, "drm/drm_vblank_event drm/drm_vblank_event_delivered", NULL, NULL },
	{ "fence", false, "dma_fence/* fence/*", "sync", NULL },
	{ "stalls", true,
	  "sched/sched_blocked_reason binder/binder_transaction power/cpu_frequency_limits "
	  "vmscan/mm_vmscan_direct_reclaim_begin vmscan/mm_vmscan_direct_reclaim_end "
	  "compaction/mm_compaction_begin compaction/mm_compaction_end",
	  "binder_driver", NULL },
	{ "stats", true, "", NULL, NULL },
	{ 0 },
};

bool android_set_is_chosen(const struct android_set *set, const struct capture_options *options)
{
	bool defaults = string_list_has(&options->sets, "default") ||
			(!options->sets.count && !options->events.count);

	return (defaults && set->by_default) || string_list_has(&options->sets, set->name) ||
	       (!strcmp(set->name, "sched") && string_list_has(&options->sets, "sched-detail"));
}

int android_check_options(const struct capture_options *options, struct error *err)
{
	static const bool supported[OPTION_COUNT] = {
		[OPTION_SETS] = true,          [OPTION_EVENTS] = true,     [OPTION_MODE] = true,
		[OPTION_BUFFER] = true,        [OPTION_CPU_BUFFER] = true, [OPTION_DURATION] = true,
		[OPTION_MEMORY_PERIOD] = true, [OPTION_CPU_PERIOD] = true,
	};
	CLEANUP(string_list_clear) struct string_list known = { 0 };

	for (enum option_id id = 0; id < OPTION_COUNT; id++)
		if (options_given(options, id) && !supported[id])
			return error_set(err, EINVAL, "--%s needs ringtapd, so not with --adb",
					 option_specs[id].flag ?: option_specs[id].key);
	if (options->mode && strcmp(options->mode, "stream") == 0)
		return error_set(err, EINVAL, "--mode stream needs ringtapd, so not with --adb");
	string_list_add(&known, "default");
	for (const struct android_set *set = android_sets; set->name; set++)
		string_list_add(&known, set->name);
	for (size_t i = 0; i < options->sets.count; i++)
		if (!string_list_has(&known, options->sets.items[i]))
			return error_set(err, EINVAL,
					 "Android has no set '%s': use -e, or one of %s",
					 options->sets.items[i], string_list_join(&known).text);
	for (size_t i = 0; i < options->events.count; i++) {
		const char *event = options->events.items[i], *colon = strchr(event, ':');
		const char *glob = strpbrk(event, "*?[");

		if (!colon || (glob && (glob != colon + 1 || strcmp(glob, "*") != 0)))
			return error_set(
				err, EINVAL,
				"on Android an event is SYSTEM:EVENT or SYSTEM:*, not '%s'", event);
	}
	return 0;
}
