#include "client/record/recording.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "client/link/keeping.h"
#include "client/save/live_line.h"
#include "client/util/program.h"
#include "client/util/shell.h"
#include "common/util/cli.h"
#include "common/util/random.h"
#include "common/util/units.h"

enum {
	REDRAW_MS = 1000,
	COMMAND_GRACE_MS = 5000,
};

void recording_add(struct recording *recording, struct recorder *recorder)
{
	recorder->recording = recording;
	recording->recorders[recording->recorder_count++] = recorder;
}

void recording_end(struct recording *recording, const char *reason, enum recording_state state)
{
	if (recording->state != RECORDING_RUNS)
		return;
	recording->state = state;
	recording->summary.reason = strdup(reason);
}

int recording_keep_as(struct recording *recording, const struct keep_request *request,
		      uint64_t kept_ms, struct error *err)
{
	if (recording->rescue.has_copy && keeping_name(recording->session, request, err) < 0) {
		if (recording->session->broken)
			return error_result(err);
		summary_warn(&recording->summary,
			     "were the connection to drop, what %s records would be lost: %s",
			     request->kind == KEPT_ATRACE ? "atrace" : "Perfetto", err->message);
		recording->rescue.has_copy = false;
		if (kept_is_alone(request->kind))
			return 0;
	}
	snprintf(recording->rescue.name, sizeof(recording->rescue.name), "%s", request->name);
	recording->rescue.kept_ms = kept_ms;
	return 0;
}

int recording_keep_alone(struct recording *recording, struct keep_request request,
			 struct error *err)
{
	char name[32];

	snprintf(name, sizeof(name), "trace-%08x", random_suffix());
	request.name = name;
	recording->rescue.has_copy = true;
	return recording_keep_as(recording, &request, KEPT_ALONE_MS, err);
}

void recording_release_alone(struct recording *recording)
{
	struct kept_status kept;
	struct error err;

	/* If the connection has gone, the copy expires. */
	keeping_release(recording->session, recording->rescue.name, &kept, &err);
	*recording->rescue.name = '\0';
}

/* Held, so that it has a pid to follow but does nothing before events flow. */
static int spawn_command(struct recording *recording, struct error *err)
{
	const struct spawn_request request = {
		.argv = recording->argv,
		.hold = true,
		.foreground = !recording->session->target->host,
		.stdout_to_stderr = recording->summary.json ||
				    destination_is_standard_output(&recording->destination),
	};

	recording->command.output[0] = request.stdout_to_stderr ? stderr : stdout;
	recording->command.output[1] = stderr;
	return session_spawn(recording->session, &request, &recording->command, err);
}

static void show_progress(struct recording *recording, int64_t elapsed_ms)
{
	char details[80] = "";

	for (size_t i = 0; i < recording->recorder_count; i++)
		if (recording->recorders[i]->describe)
			recording->recorders[i]->describe(recording->recorders[i], details,
							  sizeof(details));
	live_line_show("%d:%02d%s", (int)(elapsed_ms / 60000), (int)(elapsed_ms / 1000 % 60),
		       details);
}

static void announce(const struct recording *recording)
{
	if (recording->summary.quiet)
		return;
	if (recording->summary.awaits_trigger)
		fputs("Recording until a trigger fires. Ctrl-C stops and saves.\n", stderr);
	else if (recording->argv[0])
		fputs("Recording until the command ends.\n", stderr);
	else if (recording->duration_ms)
		fprintf(stderr, "Recording for %s.\n",
			format_time_ns(recording->duration_ms * NS_PER_MS).text);
	else
		fputs("Recording. Ctrl-C stops and saves.\n", stderr);
}

static int wait_for_end(struct recording *recording, struct error *err)
{
	struct recorder **recorders = recording->recorders;
	const int64_t start = now_ms();
	const int64_t duration =
		recording->duration_ms ? (int64_t)recording->duration_ms : INT64_MAX;
	/* The command's output would tear the line. */
	bool live = !recording->summary.quiet && !recording->argv[0] && isatty(STDERR_FILENO);

	for (int64_t redraw = live ? 0 : INT64_MAX;;) {
		int64_t elapsed = now_ms() - start;

		if (elapsed >= redraw) {
			redraw = elapsed - elapsed % REDRAW_MS + REDRAW_MS;
			if (live_line_is_visible())
				show_progress(recording, elapsed);
		}
		for (size_t i = 0; i < recording->recorder_count; i++)
			if (recorders[i]->watch && recorders[i]->watch(recorders[i], err) < 0)
				return error_result(err);
		/* Last, since a signal or an exit may arrive during any call above. */
		if (recording->session->stop_signal)
			recording_end(recording, "signal", RECORDING_DONE);
		if (recording->command.exited)
			recording_end(recording, "command", RECORDING_COMMAND);
		if (elapsed >= duration)
			recording_end(recording, "duration", RECORDING_DONE);
		if (recording->state != RECORDING_RUNS)
			return 0;
		if (session_step(recording->session,
				 (int)MIN(MIN(redraw, duration) - elapsed, INT_MAX), err) < 0)
			return error_result(err);
	}
}

static int capture(struct recording *recording, struct error *err)
{
	struct recorder **recorders = recording->recorders;

	for (size_t i = 0; i < recording->recorder_count; i++)
		if (recorders[i]->start(recorders[i], err) < 0)
			return error_result(err);
	announce(recording);
	if ((!recording->session->stop_signal &&
	     session_resume(recording->session, &recording->command, err) < 0) ||
	    wait_for_end(recording, err) < 0)
		return error_result(err);
	live_line_clear();
	for (size_t i = recording->recorder_count; i-- > 0;)
		if (recorders[i]->stop && recorders[i]->stop(recorders[i], err) < 0)
			return error_result(err);
	for (size_t i = recording->recorder_count; i-- > 0;)
		if (recorders[i]->save && recorders[i]->save(recorders[i], err) < 0)
			return error_result(err);
	return 0;
}

static int finish_command(struct recording *recording, struct error *err)
{
	struct session *session = recording->session;
	struct remote_process *command = &recording->command;
	const bool local = !session->target->host;
	int signal_number = SIGTERM;

	while (recording->state == RECORDING_EARLY && !command->exited && !session->stop_signal)
		if (session_step(session, WAIT_FOR_EVER, err) < 0)
			return error_result(err);

	/* SIGUSR1 is meant for us alone, and a command here shuts out what we were told to. */
	const bool passes_signal = session->stop_signal && session->stop_signal != SIGUSR1 &&
				   !(local && signal_was_shut_out(session->stop_signal));

	recording->state = command->exited || passes_signal ? RECORDING_COMMAND : RECORDING_DONE;
	if (passes_signal && local && session->stop_by_terminal) {
		/* The terminal has told it already. */
		if (session_wait(session, command, COMMAND_GRACE_MS, err) < 0 && session->broken)
			return error_result(err);
	} else if (passes_signal) {
		signal_number = session->stop_signal;
	}
	if (session_end(session, command, signal_number, COMMAND_GRACE_MS, err) < 0)
		return error_result(err);
	recording->summary.command_status = command->status;
	return 0;
}

static void print_rescue(const struct recording *recording)
{
	const struct destination *destination = &recording->destination;
	const uint64_t kept_ms = recording->rescue.kept_ms;
	const char *fetch[] = { "fetch", recording->rescue.name, "-o", destination->path, NULL };
	enum trace_format implied;
	struct error err;

	/* The name came from the device, and is about to be shown as a command. */
	if (capture_name_check(recording->rescue.name, NAME_MAX, &err) < 0)
		return;
	fprintf(stderr, "The capture is kept%s%s. To get it:\n  ", kept_ms ? " for " : "",
		kept_ms ? format_time_ns(kept_ms * NS_PER_MS).text : "");
	target_print_command(recording->session->target, stderr);
	shell_print_words(stderr, fetch);
	if (trace_format_choose(NULL, destination->path, &implied, &err) < 0 ||
	    implied != destination->format)
		fprintf(stderr, " --format %s", trace_format_name(destination->format));
	if (destination->convert_options.count)
		shell_print_words(stderr, string_list_argv(&destination->convert_options));
	fputc('\n', stderr);
}

static void fail(struct recording *recording, const struct error *err)
{
	live_line_clear();
	cli_fail(err);
	recording->state = RECORDING_FAILED;
}

static int exit_status(const struct recording *recording)
{
	const int status = recording->command.status;

	if (recording->state == RECORDING_FAILED)
		return EXIT_FAILURE;
	/* To die of a signal that we chose to send is no failure. */
	return recording->state == RECORDING_DONE && status > 128 ? EXIT_SUCCESS : status;
}

int recording_run(struct recording *recording)
{
	struct error err;

	recording->session->defers_signals = true;
	if (recording->argv[0] && spawn_command(recording, &err) < 0) {
		fail(recording, &err);
		if (!recording->session->broken) {
			recording->state = RECORDING_COMMAND;
			recording->command.status =
				err.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		}
	} else if (capture(recording, &err) < 0) {
		fail(recording, &err);
		for (size_t i = recording->recorder_count; i-- > 0;)
			if (recording->recorders[i]->abandon)
				recording->recorders[i]->abandon(recording->recorders[i]);
		print_rescue(recording);
	} else {
		if (recording->argv[0] && finish_command(recording, &err) < 0)
			fail(recording, &err);
		session_close(recording->session);
		if (destination_finish(&recording->destination, &err) < 0)
			fail(recording, &err);
		else
			summary_print(&recording->summary, &recording->destination);
	}
	session_close(recording->session);
	return exit_status(recording);
}

void recording_deinit(struct recording *recording)
{
	for (size_t i = 0; i < recording->recorder_count; i++)
		recording->recorders[i]->free(recording->recorders[i]);
	destination_deinit(&recording->destination);
	summary_deinit(&recording->summary);
}
