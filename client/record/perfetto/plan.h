/* What to ask of Perfetto's service, and the configuration that says so. */
#pragma once

#include <popt.h>

#include "client/adb/adb.h"
#include "common/options/options.h"

#define CHROME_PREFIX "chrome."

/* Start from zeroes. */
struct perfetto_plan {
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

struct poptOption *perfetto_plan_table(struct perfetto_plan *plan);
/* After parsing; a failure is the user's mistake. */
int perfetto_plan_finish(struct perfetto_plan *plan, struct error *err);
void perfetto_plan_deinit(struct perfetto_plan *plan);

bool perfetto_plan_wants_track_events(const struct perfetto_plan *plan);
/* Adds those of `known` that the plan's categories choose. */
void perfetto_plan_select(const struct perfetto_plan *plan, const struct string_list *known,
			  struct string_list *chosen);
/* Prints a TraceConfig as text. */
void perfetto_print_config(const struct perfetto_plan *plan, const char *session_name, FILE *out);
