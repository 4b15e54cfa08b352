/* Event sets on Android, where there is no ringtapd to define them. */
#pragma once

#include "common/options/options.h"

struct android_set {
	const char *name;
	bool by_default;
	const char *events;   /* for perfetto: "system/event", with spaces between */
	const char *category; /* for atrace, or NULL */
	const char *old_flag; /* for the atrace of 2012, which has no categories, or NULL */
};

/* Ends with a row without a name. */
extern const struct android_set android_sets[];

bool android_set_is_chosen(const struct android_set *set, const struct capture_options *options);
/* Refuses the sets and options that need ringtapd. */
int android_check_options(const struct capture_options *options, struct error *err);
