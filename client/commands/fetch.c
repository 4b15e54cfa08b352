#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "client/commands/commands.h"
#include "client/link/keeping.h"
#include "client/record/perfetto/intake.h"
#include "client/save/download.h"
#include "client/util/program.h"
#include "common/util/units.h"

enum {
	BEAT_WAIT_MS = 6000,
	FLUSH_WAIT_MS = 30000,
	POLL_MS = 100,
};

static int parse_limits(const char *last, const char *max_size, struct fetch_limits *limits,
			struct error *err)
{
	uint64_t last_ns = 0;

	if (last && parse_time_ns(last, &last_ns, err) < 0)
		return error_prefix(err, "--last");
	if (max_size && parse_size(max_size, &limits->max_bytes, err) < 0)
		return error_prefix(err, "--max-size");
	if ((last && !last_ns) || (max_size && !limits->max_bytes))
		return error_set(err, EINVAL, "--last and --max-size must be above 0");
	limits->last_ms = last_ns / NS_PER_MS + (last_ns % NS_PER_MS != 0);
	return 0;
}

/*
 * The device may learn that the recording's connection has dropped only at its next beat. Then it
 * stops the capture, and perfetto takes a while to write what it holds.
 */
static int find_kept(struct session *session, const char *name, struct kept_status *kept,
		     struct error *err)
{
	CLEANUP(capture_status_deinit) struct capture_status capture = { 0 };

	for (const int64_t start = now_ms();;) {
		if (keeping_find(session, name, kept, err) < 0 ||
		    (kept->growing && kept->kind == KEPT_BESIDE &&
		     tracer_status(session, name, &capture, err) < 0))
			return error_result(err);
		if (!kept->growing ||
		    now_ms() - start >= (capture.running ? BEAT_WAIT_MS : FLUSH_WAIT_MS))
			return 0;
		if (session_step(session, POLL_MS, err) < 0)
			return error_result(err);
	}
}

/* Why the agent's copy cannot go into this file, or NULL. */
static const char *kept_obstacle(const struct kept_status *kept, enum trace_format format)
{
	if (kept->growing)
		return "it is still being recorded";
	return trace_format_takes_any_input(format) || kept->kind == KEPT_ATRACE
		       ? NULL
		       : "only .pftrace, .html, .txt and .json can hold it";
}

static int write_to(void *destination, const void *data, size_t size, struct error *err)
{
	return destination_write(destination, data, size, err);
}

static int save_alone(struct session *session, const char *name, enum kept_kind kind,
		      struct destination *destination, struct summary *summary, struct error *err)
{
	const bool is_text = kind == KEPT_ATRACE;

	if (destination_open(destination, is_text ? TRACE_FORMAT_TEXT : TRACE_FORMAT_PERFETTO,
			     is_text, err) < 0 ||
	    (is_text ? keeping_fetch(session, name, (struct sink){ write_to, destination }, err)
		     : intake_fetch_kept(session, name, true, destination, summary, err)) < 0)
		return error_result(err);
	return destination_commit(destination, err);
}

static int save(struct session *session, const char *name, const struct kept_status *kept,
		struct fetch_limits *limits, struct destination *destination,
		struct summary *summary, struct error *err)
{
	const char *obstacle = kept->kind ? kept_obstacle(kept, destination->format) : NULL;
	const bool with_kept = kept->kind && !obstacle;

	if (obstacle && kept_is_alone(kept->kind))
		return error_set(err, EINVAL, "cannot fetch '%s': %s", name, obstacle);
	if (obstacle)
		summary_warn(summary, "what Perfetto recorded is left out: %s", obstacle);
	if (with_kept && (limits->last_ms || limits->max_bytes))
		summary_warn(summary, "--last and --max-size shorten only what ringtapd recorded");
	if (kept_is_alone(kept->kind))
		return save_alone(session, name, kept->kind, destination, summary, err);
	limits->compressed = limits->max_bytes && destination->format == TRACE_FORMAT_DAT_ZST;
	if (destination_open(destination,
			     limits->compressed ? TRACE_FORMAT_DAT_ZST : TRACE_FORMAT_DAT, false,
			     err) < 0 ||
	    (with_kept && intake_fetch_kept(session, name, false, destination, summary, err) < 0))
		return error_result(err);
	return download(session, name, limits, destination, summary, err);
}

struct job {
	struct invocation *run;
	const struct destination_options *output;
	struct fetch_limits limits;
	const struct summary *manner; /* has the flags */
	json_object *summaries;       /* of several, with --json; else NULL */
};

static int fetch_one(const struct job *job, const char *name, bool is_last, struct error *err)
{
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(summary_deinit) struct summary summary = *job->manner;
	struct session *session = &job->run->session;
	struct fetch_limits limits = job->limits;
	struct kept_status kept;

	/* Unless the user has named a format, it is the one that holds everything. */
	if (find_kept(session, name, &kept, err) < 0 ||
	    destination_choose(&destination, job->output, name, job->run->target.host,
			       kept.kind && !kept.growing ? TRACE_FORMAT_PERFETTO
							  : TRACE_FORMAT_DAT,
			       err) < 0 ||
	    save(session, name, &kept, &limits, &destination, &summary, err) < 0)
		return error_result(err);
	if (is_last)
		session_close(session);
	if (destination_finish(&destination, err) < 0)
		return error_result(err);
	if (job->summaries)
		json_object_array_add(job->summaries, summary_json(&summary, &destination));
	else
		summary_print(&summary, &destination);
	return 0;
}

/* Several files need a folder, which is made if it is not there. */
static int check_folder(const char *path, struct error *err)
{
	struct stat status;

	if (!path || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
		return 0;
	if (strcmp(path, "-") == 0 || strchr(basename(path), '.') || access(path, F_OK) == 0)
		return error_set(
			err, EINVAL,
			"for several captures, -o takes a folder, and --format their format");
	return folder_make(path, false, err);
}

int command_fetch(int argc, const char **argv)
{
	CLEANUP(destination_options_deinit) struct destination_options output = { 0 };
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(summary_deinit) struct summary summary;
	CLEANUP(freep) char *last = NULL, *max_size = NULL;
	struct poptOption output_table[DESTINATION_OPTION_ROWS], summary_table[SUMMARY_OPTION_ROWS];
	const struct poptOption options[] = {
		{ "last", 0, POPT_ARG_STRING, &last, 0, "Only the newest part", "TIME" },
		{ "max-size", 0, POPT_ARG_STRING, &max_size, 0,
		  "Keep the .dat or .dat.zst within this, dropping the oldest events", "SIZE" },
		OPTION_GROUP(output_table, NULL),
		OPTION_GROUP(summary_table, NULL),
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = {
		"[OPTION...] NAME...",
		"Saves each capture to a file. A running one keeps running. A name may be a glob.",
		options, .min_arguments = 1, .max_arguments = CLI_UNLIMITED
	};
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	CLEANUP(json_object_putp) json_object *summaries = NULL;
	struct job job = { &run, &output, .manner = &summary };
	int status = EXIT_SUCCESS;
	struct error err;

	destination_options_table(&output, output_table);
	summary_init(&summary, summary_table);
	invocation_parse(&run, syntax, argc, argv);

	const bool are_several = run.cli.count > 1 || is_glob(run.cli.arguments[0]);

	if (parse_limits(last, max_size, &job.limits, &err) < 0 ||
	    (are_several && check_folder(output.path, &err) < 0) ||
	    destination_choose(&destination, &output, "", NULL, TRACE_FORMAT_DAT, &err) < 0 ||
	    summary_check(&summary, &destination, &err) < 0)
		return cli_usage_error(&run.cli, "%s", err.message);
	if (invocation_connect(&run, &err) < 0 || invocation_list_names(&run, &names, &err) < 0)
		return cli_fail(&err);
	if (are_several && summary.json)
		job.summaries = summaries = json_object_new_array();
	for (size_t i = 0; i < names.count; i++) {
		if (fetch_one(&job, names.items[i], i + 1 == names.count, &err) == 0)
			continue;
		status = cli_fail(&err);
		if (run.session.broken || err.code == EINTR)
			break;
	}
	if (summaries)
		json_print(stdout, summaries);
	return status;
}
