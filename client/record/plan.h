/* What to ask of Perfetto's service, or of atrace. */
#pragma once

#include <popt.h>

#include "client/adb/adb.h"
#include "common/options/options.h"

#define CHROME_PREFIX "chrome."

/* Start from zeroes. */
struct plan {
	/* From the command line. */
	struct string_list enabled, disabled; /* categories, Chrome's with their prefix */
	int default_categories, gpu_counters, no_kernel;
	char *program;
	uint64_t clear_period_ms;
	/* From its user. */
	const struct capture_options *capture; /* with defaults filled in */
	const struct adb *adb;                 /* set if Android's perfetto records everything */
	/* Private. */
	const char **typed_enabled, **typed_disabled;
	char *typed_clear_period;
	struct poptOption table[8];
};

struct poptOption *plan_table(struct plan *plan);
/* After parsing; a failure is the user's mistake. */
int plan_finish(struct plan *plan, struct error *err);
void plan_deinit(struct plan *plan);

bool plan_wants_track_events(const struct plan *plan);
/* Adds those of `known` that the plan's categories choose. */
void plan_select(const struct plan *plan, const struct string_list *known,
		 struct string_list *chosen);
