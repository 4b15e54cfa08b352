#include "client/record/atrace/atrace.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/adb/sets.h"
#include "client/link/helper.h"
#include "client/util/program.h"
#include "common/util/units.h"

enum {
	ATRACE_DEFAULT_MS = 5000
};

struct atrace_source {
	struct source source;
	const struct perfetto_plan *plan;
	struct helper atrace;
};

int atrace_check(const struct perfetto_plan *plan, bool has_command, struct error *err)
{
	const char *refused = has_command                   ? "a command"
			      : plan->capture->events.count ? "-e"
			      : plan->gpu_counters          ? "--gpu-counters"
			      : plan->no_kernel             ? "--no-kernel"
							    : NULL;

	return refused ? error_set(err, EINVAL, "%s needs Android's perfetto, not atrace", refused)
		       : 0;
}

/* How this device's atrace is asked for the set, or NULL. */
static const char *set_argument(const struct android_set *set, const struct adb *adb)
{
	if (!adb->categories.count)
		return set->old_flag;
	return set->category && string_list_has(&adb->categories, set->category) ? set->category
										 : NULL;
}

void atrace_command(const struct perfetto_plan *plan, struct string_list *argv)
{
	const struct capture_options *capture = plan->capture;
	CLEANUP(string_list_clear) struct string_list command = { 0 }, chosen = { 0 };

	for (const struct android_set *set = android_sets; set->name; set++)
		if (android_set_is_chosen(set, capture) && set_argument(set, plan->adb))
			string_list_add(&chosen, set_argument(set, plan->adb));
	perfetto_plan_select(plan, &plan->adb->categories, &chosen);

	STRING_LIST_ADD(&command, "atrace", "-z");
	if (options_given(capture, OPTION_MODE) && strcmp(capture->mode, "ring") == 0)
		string_list_add(&command, "-c");
	if (capture->duration_ms) {
		string_list_add(&command, "-t");
		string_list_addf(&command, "%" PRIu64, howmany(capture->duration_ms, 1000));
	}
	if (options_given(capture, OPTION_CPU_BUFFER)) {
		string_list_add(&command, "-b");
		string_list_addf(&command, "%" PRIu64, capture->cpu_buffer_bytes / KIB);
	}
	string_list_extend(&command, string_list_argv(&chosen));
	adb_command(plan->adb, "", string_list_argv(&command), argv);
}

static int atrace_start(struct source *source, struct recording *recording, struct error *err)
{
	struct atrace_source *atrace = (struct atrace_source *)source;
	const struct perfetto_plan *plan = atrace->plan;
	json_object *missing = json_object_object_get(recording->summary.fields, "missing");
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	/* It always records markers. */
	for (const struct android_set *set = android_sets; set->name; set++)
		if (string_list_has(&plan->capture->sets, set->name) &&
		    strcmp(set->name, "markers") != 0 && !set_argument(set, plan->adb))
			json_object_array_add(missing, json_text(set->name));
	for (size_t i = 0; i < plan->enabled.count; i++)
		if (!strchr(plan->enabled.items[i], '*') &&
		    !string_list_has(&plan->adb->categories, plan->enabled.items[i]))
			json_object_array_add(missing, json_text(plan->enabled.items[i]));
	recording->duration_ms = roundup(recording->duration_ms ?: ATRACE_DEFAULT_MS, 1000);
	atrace_command(plan, &argv);
	return helper_start(&atrace->atrace, recording->session,
			    &(struct spawn_request){ .argv = string_list_argv(&argv) }, err);
}

static int atrace_watch(struct source *source, struct recording *recording,
			UNUSED struct error *err)
{
	if (((struct atrace_source *)source)->atrace.process.exited)
		recording_end(recording, "duration", true);
	return 0;
}

static int atrace_stop(struct source *source, struct recording *recording, struct error *err)
{
	struct helper *atrace = &((struct atrace_source *)source)->atrace;

	if (recording->session->stop_signal && helper_is_running(atrace))
		summary_warn(&recording->summary, "atrace saves nothing if it is stopped early, so "
						  "it runs on; another Ctrl-C gives up");
	if (session_wait(recording->session, &atrace->process, WAIT_FOR_EVER, err) < 0)
		return error_result(err);
	/* An old adb returns 0 whatever happened. */
	if (atrace->process.status != 0 || !strstr(atrace->text[0], "TRACE:"))
		return helper_error(atrace, "adb shell atrace", err);
	return 0;
}

static int atrace_save(struct source *source, struct recording *recording, struct error *err)
{
	const struct helper *atrace = &((struct atrace_source *)source)->atrace;

	return destination_write(&recording->destination, atrace->text[0], atrace->size[0], err)
		       ?: destination_commit(&recording->destination, err);
}

static void atrace_free(struct source *source, UNUSED struct recording *recording,
			UNUSED bool failed)
{
	helper_deinit(&((struct atrace_source *)source)->atrace);
	free(source);
}

struct source *atrace_source_new(const struct perfetto_plan *plan)
{
	struct atrace_source *atrace = allocate(sizeof(*atrace));

	atrace->source = (struct source){ atrace_start, atrace_watch, atrace_stop, atrace_save,
					  .free = atrace_free };
	atrace->plan = plan;
	return &atrace->source;
}
