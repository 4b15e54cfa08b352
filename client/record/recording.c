#include "client/record/recording.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "client/save/live_line.h"
#include "client/util/program.h"
#include "common/util/cli.h"
#include "common/util/units.h"

enum {
	REDRAW_MS = 1000,
	COMMAND_GRACE_MS = 5000,
};

void recording_end(struct recording *recording, const char *reason, bool as_planned)
{
	if (recording->ended)
		return;
	recording->ended = true;
	recording->spares_command = !as_planned;
	json_set_text(recording->summary.fields, "reason", reason);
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

	for (size_t i = 0; i < recording->source_count; i++)
		if (recording->sources[i]->describe)
			recording->sources[i]->describe(recording->sources[i], recording, details,
							sizeof(details));
	live_line_show("%d:%02d%s", (int)(elapsed_ms / 60000), (int)(elapsed_ms / 1000 % 60),
		       details);
}

static void announce(const struct recording *recording)
{
	if (recording->summary.quiet)
		return;
	if (recording->awaits_trigger)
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
		for (size_t i = 0; i < recording->source_count; i++)
			if (recording->sources[i]->watch(recording->sources[i], recording, err) < 0)
				return error_result(err);
		/* Last, since a signal or an exit may arrive during any call above. */
		if (recording->session->stop_signal)
			recording_end(recording, "signal", true);
		if (recording->command.exited)
			recording_end(recording, "command", true);
		if (elapsed >= duration)
			recording_end(recording, "duration", true);
		if (recording->ended)
			return 0;
		if (session_step(recording->session,
				 (int)MIN(MIN(redraw, duration) - elapsed, INT_MAX), err) < 0)
			return error_result(err);
	}
}

static int capture(struct recording *recording, struct error *err)
{
	struct source **sources = recording->sources;

	for (size_t i = 0; i < recording->source_count; i++)
		if (sources[i]->start(sources[i], recording, err) < 0)
			return error_result(err);
	announce(recording);
	if ((!recording->session->stop_signal &&
	     session_resume(recording->session, &recording->command, err) < 0) ||
	    wait_for_end(recording, err) < 0)
		return error_result(err);
	live_line_clear();
	for (size_t i = recording->source_count; i-- > 0;)
		if (sources[i]->stop(sources[i], recording, err) < 0)
			return error_result(err);
	for (size_t i = recording->source_count; i-- > 0;)
		if (sources[i]->save(sources[i], recording, err) < 0)
			return error_result(err);
	return 0;
}

/* Gives what `record` is to return: the command's status, or 0 if it ended because we said so. */
static int finish_command(struct recording *recording, int *status, struct error *err)
{
	struct session *session = recording->session;
	struct remote_process *command = &recording->command;
	int signal_number = SIGTERM;

	while (recording->spares_command && !command->exited && !session->stop_signal)
		if (session_step(session, WAIT_FOR_EVER, err) < 0)
			return error_result(err);
	if (session->stop_by_terminal && !session->target->host) {
		/* The terminal has told it already. */
		if (session_wait(session, command, COMMAND_GRACE_MS, err) < 0 && session->broken)
			return error_result(err);
	} else if (session->stop_signal && session->stop_signal != SIGUSR1) {
		signal_number = session->stop_signal;
	}

	bool cut_short =
		!command->exited && (!session->stop_signal || session->stop_signal == SIGUSR1);

	if (session_end(session, command, signal_number, COMMAND_GRACE_MS, err) < 0)
		return error_result(err);
	json_set_int(recording->summary.fields, "command_status", command->status);
	*status = cut_short && command->status > 128 ? EXIT_SUCCESS : command->status;
	return 0;
}

static void free_sources(struct recording *recording, bool failed)
{
	while (recording->source_count > 0) {
		struct source *source = recording->sources[--recording->source_count];

		source->free(source, recording, failed);
	}
}

int recording_run(struct recording *recording)
{
	int status = EXIT_SUCCESS;
	struct error err;

	recording->session->defers_signals = true;
	if (recording->argv[0] && spawn_command(recording, &err) < 0) {
		cli_fail(&err);
		return recording->session->broken ? EXIT_FAILURE
		       : err.code == ENOENT       ? EXIT_NOT_FOUND
						  : EXIT_CANNOT_RUN;
	}
	if (capture(recording, &err) < 0) {
		live_line_clear();
		cli_fail(&err);
		free_sources(recording, true);
		session_close(recording->session);
		return EXIT_FAILURE;
	}
	if (recording->argv[0] && finish_command(recording, &status, &err) < 0)
		status = cli_fail(&err);
	session_close(recording->session);
	if (destination_finish(&recording->destination, &err) < 0) {
		cli_fail(&err);
		free_sources(recording, true);
		return EXIT_FAILURE;
	}
	free_sources(recording, false);
	summary_print(&recording->summary, &recording->destination);
	return status;
}

void recording_deinit(struct recording *recording)
{
	free_sources(recording, true);
	destination_deinit(&recording->destination);
	summary_deinit(&recording->summary);
}
