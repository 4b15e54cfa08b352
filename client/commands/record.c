/* The command line of `record`, and the choice of its recorders. */
#include <errno.h>
#include <string.h>

#include "client/adb/sets.h"
#include "client/commands/commands.h"
#include "client/record/atrace/atrace.h"
#include "client/record/kernel/kernel.h"
#include "client/record/perfetto/config.h"
#include "client/record/perfetto/recorders.h"
#include "client/util/shell.h"

#define RECORD_SUMMARY                                                                             \
	"Records until the time is up, COMMAND ends, a trigger fires, or Ctrl-C, SIGTERM,\n"       \
	"SIGHUP or SIGUSR1 comes; then saves the trace. COMMAND runs on the device, once\n"        \
	"events flow, and its status is returned.\n"                                               \
	"\n"                                                                                       \
	"  ringtap record -t 5 -o stutter.dat\n"                                                   \
	"  ringtap record --follow --sample -o game.html -- ./game\n"                              \
	"  ringtap --ssh root@device record --trigger flip:50ms"

struct request {
	struct destination_options output;
	struct capture_flags flags;
	struct plan plan;
	struct adb adb;
	char *serial;
	int follow, dry_run, uses_adb, uses_atrace;
	struct invocation run;
	struct recording recording;
};

static void request_deinit(struct request *request)
{
	recording_deinit(&request->recording);
	invocation_deinit(&request->run);
	adb_deinit(&request->adb);
	free(request->serial);
	plan_deinit(&request->plan);
	capture_flags_deinit(&request->flags);
	destination_options_deinit(&request->output);
}

static void take_adb(UNUSED poptContext context, UNUSED enum poptCallbackReason reason,
		     const struct poptOption *row, const char *serial, const void *data)
{
	struct request *request = (struct request *)data;

	request->uses_adb = true;
	if (strcmp(row->longName, "adb") == 0 && serial && *serial) {
		free(request->serial);
		request->adb.serial = request->serial = strdup(serial);
	}
}

static void parse(struct request *request, int argc, const char **argv)
{
	struct poptOption output[DESTINATION_OPTION_ROWS], summary[SUMMARY_OPTION_ROWS];
	const struct poptOption android[] = {
		{ .argInfo = POPT_ARG_CALLBACK, .arg = take_adb, .descrip = (const char *)request },
		{ "adb", 0, POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL, NULL, 0,
		  "Record an Android device with its own perfetto, or else atrace; --ssh "
		  "HOST-arcvm means --ssh HOST --adb",
		  "SERIAL" },
		{ "atrace", 0, POPT_ARG_NONE, &request->uses_atrace, 0,
		  "Use atrace even if it has perfetto", NULL },
		POPT_TABLEEND
	};
	const struct poptOption options[] = {
		{ "follow", 0, POPT_ARG_NONE, &request->follow, 0,
		  "Narrow scheduling and samples to COMMAND and its children", NULL },
		{ "dry-run", 0, POPT_ARG_NONE, &request->dry_run, 0,
		  "Check the options, print what Perfetto or atrace would get, and record nothing",
		  NULL },
		OPTION_GROUP(output, NULL),
		OPTION_GROUP(summary, NULL),
		OPTION_GROUP(capture_flags_table(&request->flags), "The capture:"),
		OPTION_GROUP(plan_table(&request->plan),
			     "Programs that report to Perfetto's traced, such as Chrome and Mesa:"),
		OPTION_GROUP(android, "Android:"),
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = { "[OPTION...] [-- COMMAND...]", RECORD_SUMMARY, options,
					   .max_arguments = CLI_UNLIMITED,
					   .popt_flags = POPT_CONTEXT_POSIXMEHARDER };

	destination_options_table(&request->output, output);
	summary_init(&request->recording.summary, summary);
	invocation_parse(&request->run, syntax, argc, argv);

	char *host = request->run.target.host;

	if (host && host[arcvm_host_length(host)]) {
		host[arcvm_host_length(host)] = '\0';
		request->uses_adb = true;
	}
	request->plan.capture = &request->flags.options;
	request->plan.adb = request->uses_adb ? &request->adb : NULL;
}

static bool wants_producers(const struct request *request)
{
	return plan_wants_track_events(&request->plan) || request->plan.gpu_counters;
}

static int check_format(struct request *request, struct error *err)
{
	enum trace_format format = request->recording.destination.format;

	if (request->uses_adb && !trace_format_takes_any_input(format))
		return error_set(err, EINVAL,
				 "Android gives no %s: write .pftrace, .html, .txt or .json",
				 trace_format_name(format));
	if (wants_producers(request) && !trace_format_takes_any_input(format))
		return error_set(err, EINVAL,
				 "the format %s cannot hold categories or GPU counters: write "
				 ".pftrace or .html",
				 trace_format_name(format));
	/* These two are for the tools that read atrace's text. */
	request->uses_atrace |=
		request->uses_adb && (format == TRACE_FORMAT_TEXT || format == TRACE_FORMAT_JSON);
	return 0;
}

static int check(struct request *request, struct error *err)
{
	struct capture_options *options = &request->flags.options;
	struct recording *recording = &request->recording;
	bool has_command = request->run.cli.count > 0;

	if (plan_finish(&request->plan, err) < 0 || options_fill_defaults(options, err) < 0 ||
	    (request->uses_adb && android_check_options(options, err) < 0))
		return error_result(err);
	if (request->follow && !has_command)
		return error_set(err, EINVAL,
				 "--follow needs a command; for a running process, use --pid");
	if (request->plan.no_kernel && !request->uses_adb && !wants_producers(request))
		return error_set(err, EINVAL,
				 "--no-kernel leaves nothing to record: add --category or "
				 "--gpu-counters");
	if ((request->uses_adb || request->plan.no_kernel) &&
	    (request->follow || options->triggers.count || options->sample_hz))
		return error_set(err, EINVAL,
				 "--follow, --trigger and --sample need ringtapd, so not with "
				 "--adb or --no-kernel");

	enum trace_format usual = request->uses_adb || wants_producers(request)
					  ? TRACE_FORMAT_PERFETTO
					  : TRACE_FORMAT_DAT;

	if (destination_choose(&recording->destination, &request->output, "ringtap",
			       request->run.target.host, usual, err) < 0 ||
	    summary_check(&recording->summary, &recording->destination, err) < 0 ||
	    check_format(request, err) < 0)
		return error_result(err);
	return request->uses_atrace ? atrace_check(&request->plan, has_command, err) : 0;
}

static void print_plan(struct request *request)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	if (request->uses_adb && request->plan.enabled.count) {
		puts("# Of atrace's categories, only those that the device lists are passed.");
		for (size_t i = 0; i < request->plan.enabled.count; i++)
			if (!strpbrk(request->plan.enabled.items[i], "*."))
				string_list_add(&request->adb.categories,
						request->plan.enabled.items[i]);
	}
	if (request->uses_atrace) {
		atrace_command(&request->plan, &argv);
		putchar('#');
		shell_print_words(stdout, string_list_argv(&argv));
		putchar('\n');
	} else if (request->uses_adb || wants_producers(request)) {
		perfetto_print_config(&request->plan, "ringtap", stdout);
	}
}

static int prepare_android(struct request *request, struct error *err)
{
	struct recording *recording = &request->recording;
	const char *why_atrace = NULL;

	if (invocation_connect(&request->run, err) < 0 ||
	    (!request->uses_atrace &&
	     adb_why_no_perfetto(&request->adb, recording->session, request->plan.program,
				 &why_atrace, err) < 0) ||
	    adb_list_categories(&request->adb, recording->session, err) < 0)
		return error_result(err);
	if (!request->uses_atrace && !why_atrace) {
		recording_add(recording, android_recorder_new(&request->plan));
		return destination_open(&recording->destination, TRACE_FORMAT_PERFETTO, false, err);
	}
	if (why_atrace) {
		if (atrace_check(&request->plan, request->run.cli.count > 0, err) < 0)
			return error_prefix(err, "%s", why_atrace);
		summary_warn(&recording->summary,
			     "%s, so atrace records; it gives no logs and no frame timeline",
			     why_atrace);
	}
	recording_add(recording, atrace_recorder_new(&request->plan));
	return destination_open(&recording->destination, TRACE_FORMAT_TEXT, true, err);
}

static int prepare_linux(struct request *request, struct error *err)
{
	struct recording *recording = &request->recording;
	bool kernel = !request->plan.no_kernel;

	if (wants_producers(request))
		recording_add(recording, producers_recorder_new(&request->plan));
	if (kernel)
		recording_add(recording,
			      kernel_recorder_new(&request->flags.options, request->follow));
	return destination_open(&recording->destination,
				kernel ? TRACE_FORMAT_DAT : TRACE_FORMAT_PERFETTO, false, err)
		       ?: invocation_connect(&request->run, err);
}

int command_record(int argc, const char **argv)
{
	CLEANUP(request_deinit)
	struct request request = { .recording.destination = DESTINATION_INIT };
	struct error err;

	parse(&request, argc, argv);

	int status = capture_flags_finish(&request.flags, &request.run.cli);

	if (status)
		return status;
	if (check(&request, &err) < 0)
		return cli_usage_error(&request.run.cli, "%s", err.message);
	if (request.dry_run) {
		print_plan(&request);
		return EXIT_SUCCESS;
	}
	request.recording.session = &request.run.session;
	request.recording.argv = request.run.cli.arguments;
	request.recording.summary.awaits_trigger = request.flags.options.triggers.count > 0;
	request.recording.duration_ms = request.flags.options.duration_ms;
	if ((request.uses_adb ? prepare_android : prepare_linux)(&request, &err) < 0)
		return cli_fail(&err);
	return recording_run(&request.recording);
}
