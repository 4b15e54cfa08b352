#include "client/record/atrace/atrace.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/adb/sets.h"
#include "client/link/helper.h"
#include "client/util/program.h"
#include "common/util/units.h"

enum {
	ATRACE_DEFAULT_MS = 5000,
	DUMP_WAIT_MS = 60000,
	GIVE_UP_MS = 1000,
};

struct atrace_recorder {
	struct recorder recorder;
	const struct plan *plan;
	struct helper atrace;
	char head[16 * KIB]; /* the start of its output, where its messages are */
};

int atrace_check(const struct plan *plan, bool has_command, struct error *err)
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

void atrace_command(const struct plan *plan, struct string_list *argv)
{
	const struct capture_options *capture = plan->capture;
	CLEANUP(string_list_clear) struct string_list command = { 0 }, chosen = { 0 };

	for (const struct android_set *set = android_sets; set->name; set++)
		if (android_set_is_chosen(set, capture) && set_argument(set, plan->adb))
			string_list_add(&chosen, set_argument(set, plan->adb));
	plan_select(plan, &plan->adb->categories, &chosen);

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

static int take_output(void *context, const void *data, size_t size, struct error *err)
{
	struct atrace_recorder *atrace = context;
	const size_t held = strlen(atrace->head);

	snprintf(atrace->head + held, sizeof(atrace->head) - held, "%.*s", (int)size,
		 (const char *)data);
	return destination_write(&atrace->recorder.recording->destination, data, size, err);
}

static int atrace_start(struct recorder *recorder, struct error *err)
{
	struct atrace_recorder *atrace = (struct atrace_recorder *)recorder;
	struct recording *recording = recorder->recording;
	const struct plan *plan = atrace->plan;
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	/* It always records markers. */
	for (const struct android_set *set = android_sets; set->name; set++)
		if (android_set_is_chosen(set, plan->capture) &&
		    strcmp(set->name, "markers") != 0 && !set_argument(set, plan->adb))
			string_list_add(&recording->summary.missing, set->name);
	for (size_t i = 0; i < plan->enabled.count; i++)
		if (!strchr(plan->enabled.items[i], '*') &&
		    !string_list_has(&plan->adb->categories, plan->enabled.items[i]))
			string_list_add(&recording->summary.missing, plan->enabled.items[i]);
	recording->duration_ms = roundup(recording->duration_ms ?: ATRACE_DEFAULT_MS, 1000);
	atrace_command(plan, &argv);

	const struct spawn_request request = { string_list_argv(&argv), .copy = COPY_TEMPORARY };
	/* On this machine no connection can drop, and the user who gives up waits for the agent. */
	const struct keep_request keep = {
		.kind = KEPT_ATRACE,
		.patience_ms = recording->session->target->host
				       ? recording->duration_ms + DUMP_WAIT_MS
				       : GIVE_UP_MS,
	};

	if (helper_start(&atrace->atrace, recording->session, &request, err) < 0)
		return error_result(err);
	atrace->atrace.process.sink = (struct sink){ take_output, atrace };
	return recording_keep_alone(recording, keep, err);
}

static int atrace_watch(struct recorder *recorder, UNUSED struct error *err)
{
	if (((struct atrace_recorder *)recorder)->atrace.process.exited)
		recording_end(recorder->recording, "duration", RECORDING_DONE);
	return 0;
}

static bool has_trace(const struct atrace_recorder *atrace)
{
	return strstr(atrace->head, "TRACE:") != NULL;
}

static int atrace_save(struct recorder *recorder, struct error *err)
{
	struct atrace_recorder *atrace = (struct atrace_recorder *)recorder;
	struct recording *recording = recorder->recording;
	struct helper *program = &atrace->atrace;

	if (recording->session->stop_signal && helper_is_running(program))
		summary_warn(&recording->summary, "atrace saves nothing if it is stopped early, so "
						  "it runs on; another Ctrl-C gives up");
	if (session_wait(recording->session, &program->process, WAIT_FOR_EVER, err) < 0)
		return error_result(err);
	/* An old adb returns 0 whatever happened, and gives the cause as output. */
	if (program->process.status != 0 || !has_trace(atrace)) {
		fputs(atrace->head, program->process.output[0]);
		fflush(program->process.output[0]);
		return helper_error(program, "adb shell atrace", err);
	}
	if (destination_commit(&recording->destination, err) < 0)
		return error_result(err);
	recording_release_alone(recording);
	return 0;
}

static void atrace_abandon(struct recorder *recorder)
{
	const struct atrace_recorder *atrace = (struct atrace_recorder *)recorder;
	const bool runs_on =
		helper_is_running(&atrace->atrace) && recorder->recording->session->target->host;

	if (!has_trace(atrace) && !runs_on)
		recording_release_alone(recorder->recording);
}

static void atrace_free(struct recorder *recorder)
{
	helper_deinit(&((struct atrace_recorder *)recorder)->atrace);
	free(recorder);
}

struct recorder *atrace_recorder_new(const struct plan *plan)
{
	struct atrace_recorder *atrace = allocate(sizeof(*atrace));

	atrace->recorder = (struct recorder){ atrace_start, atrace_watch, .save = atrace_save,
					      .abandon = atrace_abandon, .free = atrace_free };
	atrace->plan = plan;
	return &atrace->recorder;
}
