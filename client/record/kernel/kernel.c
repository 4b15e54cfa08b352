#include "client/record/kernel/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/save/download.h"
#include "client/util/program.h"
#include "common/util/units.h"

enum {
	RESTART_WAIT_MS = 15000,
	POLL_MS = 250,
};

struct kernel_recorder {
	struct recorder recorder;
	struct capture_options *options;
	bool follow, save_failed;
	struct start_report started;
	struct string_list saves; /* what its triggers saved; the first is the one we want */
};

static int kernel_start(struct recorder *recorder, struct error *err)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;
	struct recording *recording = recorder->recording;
	struct start_report *started = &kernel->started;

	if (options_set_number(kernel->options, OPTION_STOP_WITH_CALLER, 1, err) < 0 ||
	    (kernel->follow &&
	     options_set_number(kernel->options, OPTION_PIDS, recording->command.pid, err) < 0) ||
	    tracer_start(recording->session, kernel->options, started, err) < 0)
		return error_result(err);
	string_list_extend(&recording->summary.missing, string_list_argv(&started->missing));
	summary_warn_each(&recording->summary, "", &started->warnings);
	return recording_keep_as(
		recording, &(struct keep_request){ .name = started->name, .kind = KEPT_BESIDE },
		started->kept_ms, err);
}

static void note_stop(struct recording *recording, const char *reason)
{
	bool planned = !strcmp(reason, "duration") || !strcmp(reason, "requested");

	if (!planned && recording->state == RECORDING_RUNS)
		summary_warn(&recording->summary, "the capture stopped early: %s", reason);
	recording_end(recording, reason, planned ? RECORDING_DONE : RECORDING_EARLY);
}

static int note_save(struct kernel_recorder *kernel, const struct daemon_signal *saved,
		     struct error *err)
{
	struct recording *recording = kernel->recorder.recording;

	string_list_add(&kernel->saves, saved->saved_name);
	if (kernel->saves.count > 1)
		return 0;
	recording->summary.trigger = strdup(saved->reason);
	recording_end(recording, "trigger", RECORDING_DONE);
	return recording_keep_as(
		recording, &(struct keep_request){ .name = saved->saved_name, .kind = KEPT_BESIDE },
		0, err);
}

/* A restarted daemon adopts its captures, so ours may well go on. */
static int outlast_daemon(struct recording *recording, const char *name, struct error *err)
{
	CLEANUP(capture_status_deinit) struct capture_status status = { 0 };
	int64_t deadline = now_ms() + RESTART_WAIT_MS;

	summary_warn(&recording->summary, "lost ringtapd; waiting for it to come back");
	while (tracer_status(recording->session, name, &status, err) < 0)
		if (err->code == ENOENT || now_ms() >= deadline ||
		    session_step(recording->session, POLL_MS, err) < 0)
			return error_result(err);
	if (!status.running)
		note_stop(recording, status.reason);
	return 0;
}

static int kernel_watch(struct recorder *recorder, struct error *err)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;
	struct recording *recording = recorder->recording;
	CLEANUP(daemon_signal_deinit) struct daemon_signal next = { 0 };

	while (tracer_next_signal(recording->session, &next)) {
		if (next.kind == DAEMON_GONE &&
		    outlast_daemon(recording, kernel->started.name, err) < 0)
			return error_result(err);
		if (strcmp(next.name, kernel->started.name) != 0)
			continue;
		if (next.kind == DAEMON_STOPPED)
			note_stop(recording, next.reason);
		/* A save that someone else asked of a plain recording is theirs. */
		if (next.kind == DAEMON_SAVED && kernel->options->triggers.count &&
		    note_save(kernel, &next, err) < 0)
			return error_result(err);
	}
	return 0;
}

static const char *trigger_state(const struct kernel_recorder *kernel,
				 const struct capture_status *status)
{
	if (!kernel->options->triggers.count)
		return "";
	if (status->saving)
		return "  triggered";
	return *status->save_error ? "  cannot save a hit" : "  waiting for a trigger";
}

static void kernel_describe(struct recorder *recorder, char *text, size_t size)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;
	CLEANUP(capture_status_deinit) struct capture_status status = { 0 };
	struct error err;

	if (tracer_status(recorder->recording->session, kernel->started.name, &status, &err) == 0)
		snprintf(text, size, "  %s held  %" PRIu64 " events  %" PRIu64 " lost%s",
			 format_size(status.held_bytes).text, status.events, status.lost,
			 trigger_state(kernel, &status));
}

static int kernel_stop(struct recorder *recorder, struct error *err)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;
	struct recording *recording = recorder->recording;
	CLEANUP(capture_status_deinit) struct capture_status status = { 0 };

	if (tracer_stop(recording->session, kernel->started.name, &status, err) < 0)
		return error_result(err);
	/* Stopping begins the save of a hit that was waiting for its last moments. */
	while (kernel->options->triggers.count && status.saving)
		if (session_step(recording->session, POLL_MS, err) < 0 ||
		    tracer_status(recording->session, kernel->started.name, &status, err) < 0)
			return error_result(err);
	kernel->save_failed = *status.save_error;
	if (kernel->save_failed)
		summary_warn(&recording->summary, "a hit was not saved: %s", status.save_error);
	return kernel_watch(recorder, err);
}

static int kernel_save(struct recorder *recorder, struct error *err)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;
	struct recording *recording = recorder->recording;
	struct summary *summary = &recording->summary;
	const bool has_hit = kernel->saves.count > 0;

	if (kernel->options->triggers.count && !has_hit)
		summary_warn(summary, "%ssaving what the capture holds",
			     kernel->save_failed ? "" : "no trigger fired; ");
	string_list_add(&kernel->saves, kernel->started.name);
	if (download(recording->session, kernel->saves.items[0], &(struct fetch_limits){ 0 },
		     &recording->destination, summary, err) < 0)
		return error_result(err);
	if (!has_hit && summary->fetched.evicted)
		summary_warn(summary, "the ring dropped the start of the recording; to keep it "
				      "all, give a larger -b, or --mode stream");
	for (size_t i = 0; i < kernel->saves.count; i++)
		if (tracer_release(recording->session, kernel->saves.items[i], err) < 0)
			summary_warn(summary, "cannot release '%s': %s", kernel->saves.items[i],
				     err->message);
	return 0;
}

static void kernel_abandon(struct recorder *recorder)
{
	const char *name = ((struct kernel_recorder *)recorder)->started.name;
	CLEANUP(capture_status_deinit) struct capture_status status = { 0 };
	struct error err;

	if (name && tracer_stop(recorder->recording->session, name, &status, &err) == -ENOENT)
		*recorder->recording->rescue.name = '\0';
}

static void kernel_free(struct recorder *recorder)
{
	struct kernel_recorder *kernel = (struct kernel_recorder *)recorder;

	start_report_deinit(&kernel->started);
	string_list_clear(&kernel->saves);
	free(kernel);
}

struct recorder *kernel_recorder_new(struct capture_options *options, bool follow)
{
	struct kernel_recorder *kernel = allocate(sizeof(*kernel));

	kernel->recorder =
		(struct recorder){ kernel_start,    kernel_watch,   kernel_stop,        kernel_save,
				   kernel_describe, kernel_abandon, .free = kernel_free };
	kernel->options = options;
	kernel->follow = follow;
	return &kernel->recorder;
}
