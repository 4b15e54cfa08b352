#include "client/record/plan.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "common/util/units.h"

struct poptOption *plan_table(struct plan *plan)
{
	const struct poptOption rows[ARRAY_SIZE(plan->table)] = {
		{ "category", 0, POPT_ARG_ARGV, &plan->typed_enabled, 0,
		  "Record these track event categories; * matches, and chrome.NAME is Chrome's",
		  "NAME" },
		{ "no-category", 0, POPT_ARG_ARGV, &plan->typed_disabled, 0, "Leave these out",
		  "NAME" },
		{ "default-categories", 0, POPT_ARG_NONE, &plan->default_categories, 0,
		  "Also record those that each program has on by default", NULL },
		{ "gpu-counters", 0, POPT_ARG_NONE, &plan->gpu_counters, 0,
		  "Record Mesa's GPU counters and render stages", NULL },
		{ "no-kernel", 0, POPT_ARG_NONE, &plan->no_kernel, 0, "Record no kernel events",
		  NULL },
		{ "perfetto", 0, POPT_ARG_STRING, &plan->program, 0,
		  "Where perfetto is on the device", "PATH" },
		{ "clear-period", 0, POPT_ARG_STRING, &plan->typed_clear_period, 0,
		  "Have programs restate their names this often, or 0 (default: 1s)", "TIME" },
		POPT_TABLEEND
	};

	memcpy(plan->table, rows, sizeof(rows));
	return plan->table;
}

static int split_categories(const char **typed, struct string_list *categories, struct error *err)
{
	for (; typed && *typed; typed++) {
		for (const char *at = *typed; at;) {
			const char *name = at + strspn(at, " ");
			int size = (int)strcspn(name, ",");

			at = name[size] ? name + size + 1 : NULL;
			while (size > 0 && name[size - 1] == ' ')
				size--;
			string_list_addf(categories, "%.*s", size, name);
			if (!size ||
			    !strcmp(categories->items[categories->count - 1], CHROME_PREFIX))
				return error_set(err, EINVAL, "a category in '%s' has no name",
						 *typed);
		}
	}
	return 0;
}

int plan_finish(struct plan *plan, struct error *err)
{
	uint64_t ns;

	if (parse_time_ns(plan->typed_clear_period ?: "1s", &ns, err) < 0)
		return error_prefix(err, "--clear-period");
	plan->clear_period_ms = MIN(ns / NS_PER_MS + (ns % NS_PER_MS != 0), UINT32_MAX);
	return split_categories(plan->typed_enabled, &plan->enabled, err)
		       ?: split_categories(plan->typed_disabled, &plan->disabled, err);
}

static void free_typed(const char **typed)
{
	for (size_t i = 0; typed && typed[i]; i++)
		free((void *)typed[i]);
	free(typed);
}

void plan_deinit(struct plan *plan)
{
	string_list_clear(&plan->enabled);
	string_list_clear(&plan->disabled);
	free_typed(plan->typed_enabled);
	free_typed(plan->typed_disabled);
	free(plan->typed_clear_period);
	free(plan->program);
}

bool plan_wants_track_events(const struct plan *plan)
{
	return plan->enabled.count || plan->disabled.count || plan->default_categories;
}

static bool matches_any(const struct string_list *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], name, 0) == 0)
			return true;
	return false;
}

void plan_select(const struct plan *plan, const struct string_list *known,
		 struct string_list *chosen)
{
	/* As in Perfetto, an exact name outranks a pattern. */
	for (size_t i = 0; i < known->count; i++) {
		const char *name = known->items[i];

		if (string_list_has(&plan->enabled, name) ||
		    (matches_any(&plan->enabled, name) && !matches_any(&plan->disabled, name)))
			string_list_add(chosen, name);
	}
}
