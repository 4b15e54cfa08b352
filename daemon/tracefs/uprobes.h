/*
 * A capture's probes among the device's, which share one list. Each is named for its capture's
 * instance, so that whoever knows that name can remove them. Events are named "system:event".
 */
#pragma once

#include <stdint.h>

#include "common/frames/app_events.h"
#include "common/util/error.h"
#include "common/util/string_list.h"

enum {
	PROBE_NAME_SIZE = 64
};

/* `digest` stands for the place that is probed. */
void uprobe_name(char name[PROBE_NAME_SIZE], const char *instance_name, enum app_event event,
		 uint64_t digest);
/* Whether it is of the system APP_EVENT_SYSTEM: any capture's probe, or the name of a kind. */
bool event_is_of_apps(const char *event);

/* Returns a descriptor to which definitions are written. */
int uprobes_open(struct error *err);
void uprobes_list(const char *instance_name, struct string_list *names);
/*
 * The kernel then empties every instance that has ever recorded the event. Both return false if
 * one stays, because somebody records it.
 */
bool uprobe_remove(int definitions, const char *name);
bool uprobes_remove_all(const char *instance_name);
