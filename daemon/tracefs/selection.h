/* Turns a request's sets and patterns into the events that this device has. */
#pragma once

#include "common/options/options.h"

#define MARKER_EVENT "ftrace:print"
/* Chosen like an event. It follows each switch into an uninterruptible sleep. */
#define SLEEP_STACK_EVENT "ftrace:kernel_stack"
#define SWITCH_EVENT "sched:sched_switch"
#define SUSPEND_EVENT "power:suspend_resume"
#define MODULE_LOAD_EVENT "module:module_load"

/* Events that the daemon makes itself, and that are chosen like the kernel's. Stored. */
enum statistic {
	STATISTIC_MEMINFO = 1 << 0,
	STATISTIC_VMSTAT = 1 << 1,
	STATISTIC_CPU_TIMES = 1 << 2,
	STATISTIC_FORKS = 1 << 3,
	STATISTICS_OF_MEMORY = STATISTIC_MEMINFO | STATISTIC_VMSTAT,
	STATISTICS_OF_CPU = STATISTIC_CPU_TIMES | STATISTIC_FORKS,
};

/* Zeroed, it is empty. Names are "system:event", and the lists are sorted. */
struct selection {
	struct string_list available; /* on this device */
	struct string_list enabled;
	struct string_list missing; /* patterns of the sets */
	struct string_list filters; /* see selection_filter() */
	uint32_t statistics;
	bool awaits_display; /* with one, it would have the events of the set `apps` */
};

int selection_list_available(struct selection *selection, struct error *err);
/* These two need `available`. Errors are EINVAL, and suggest near names. */
int selection_add_set(struct selection *selection, const char *sets_dir, const char *name,
		      struct error *err);
/* Adds to `events` what the pattern matches, which must be something. */
int selection_match(const struct selection *selection, const char *pattern,
		    struct string_list *events, struct error *err);

/* Adds the events from which a late flip is told. False if the device has none. */
bool selection_flip_events(const struct selection *selection, struct string_list *events);
/* Adds the triggers on events that stand for `gpu-fault`, by the GPU families that are present. */
void selection_gpu_faults(const struct selection *selection, const char *sets_dir,
			  struct string_list *faults);

/* All of the above for a request, the events of its triggers included. */
int selection_resolve(struct selection *selection, const char *sets_dir,
		      const struct capture_options *options, struct error *err);
/*
 * The same for a capture that runs, given `available`. A pattern that matches nothing by now, or a
 * set that can no longer be read, is `missing`.
 */
int selection_rematch(struct selection *selection, const char *sets_dir,
		      const struct capture_options *options, struct error *err);
/* For an enabled event: the kernel's filter, or NULL if anything asks for all of it. */
const char *selection_filter(const struct selection *selection, const char *event);
void selection_deinit(struct selection *selection);

bool device_has_display(void);
/* False for markers, which are always on, for stacks, our own events and the kinds of probe. */
bool event_is_switchable(const char *event);
