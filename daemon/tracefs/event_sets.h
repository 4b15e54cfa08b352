/*
 * Event sets: the files of daemon/sets, which are built in, and a device's own NAME.set files,
 * which win over them. They are read for each request, so a new file needs no restart.
 */
#pragma once

#include "common/util/error.h"
#include "common/util/string_list.h"

#define EVENT_SETS_DIR SYSCONFDIR "/ringtap/sets"

struct event_set {
	char *description;
	struct string_list events;          /* reported as missing where they match nothing */
	struct string_list optional;        /* never reported */
	struct string_list filtered;        /* the same, as "SYSTEM:EVENT if FILTER" */
	struct string_list include;         /* other sets */
	struct string_list include_present; /* other sets, if the device has any event of them */
	struct string_list faults; /* triggers on events, which say that a GPU has failed */
};

/* Sorted, and in lower case. */
void event_set_names(const char *dir, struct string_list *names);
/* An unknown name is ENOENT, and a bad file EINVAL. Deinitialise the set either way. */
int event_set_load(const char *dir, const char *name, struct event_set *set, struct error *err);
void event_set_deinit(struct event_set *set);
