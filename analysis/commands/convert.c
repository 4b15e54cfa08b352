/* `ringtap convert`. */
#include <inttypes.h>

#include "analysis/commands/command.h"
#include "analysis/export/export.h"

/* docs/viewer.md has the figures. */
#define MAX_EVENTS_OF_A_SMOOTH_PAGE 5000000

static void warn_of_a_large_page(struct trace *trace)
{
	const struct trace_summary *summary;
	struct error err;

	if (trace_summarize(trace, &summary, &err) == 0 &&
	    summary->events > MAX_EVENTS_OF_A_SMOOTH_PAGE)
		cli_warn("a page of %" PRIu64 " events takes seconds to open, and may pan slowly; "
			 "`ringtap convert --from TIME --to TIME` chooses a part",
			 summary->events);
}

int command_convert(int argc, const char **argv)
{
	CLEANUP(freep) char *output = NULL, *format_name = NULL, *symfs = NULL, *merge = NULL;
	CLEANUP(freep) char *slice = NULL, *policy_dir = NULL;
	CLEANUP(window_options_deinit) struct window_options times = { 0 };
	struct export_options export = { 0 };
	const struct poptOption options[] = {
		{ "output", 'o', POPT_ARG_STRING, &output, 0,
		  "Write FILE, whose ending picks the format; - is standard output", "FILE" },
		{ "format", 0, POPT_ARG_STRING, &format_name, 0, TRACE_FORMAT_NAMES, "FORMAT" },
		WINDOW_OPTIONS(&times),
		{ "with-text", 0, POPT_ARG_NONE, &export.with_text, 0,
		  "In HTML, also hold the text that Perfetto and chrome://tracing open", NULL },
		{ "slice", 0, POPT_ARG_STRING, &slice, 0,
		  "On the frames track, take each start of the slice NAME as a frame", "NAME" },
		{ "symfs", 0, POPT_ARG_STRING, &symfs, 0,
		  "Look below DIR for the programs of samples that have no names", "DIR" },
		{ "merge", 0, POPT_ARG_STRING, &merge, 0,
		  "Join with FILE, a Perfetto trace of the same boot, on one timeline", "FILE" },
		{ "redact", 0, POPT_ARG_NONE, &export.redact, 0, REDACT_HELP, NULL },
		{ "policy-dir", 0, POPT_ARG_STRING, &policy_dir, 0,
		  "With --redact, also keep what the files in DIR allow", "DIR" },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = { "[OPTION...] FILE -o FILE",
					   "Writes a trace in another format: .dat, .dat.zst, "
					   ".pftrace, .txt, .json, .html or .zip.",
					   options, .min_arguments = 1, .max_arguments = 1 };
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	CLEANUP(trace_closep) struct trace *trace = NULL;
	enum trace_format format;
	struct window window;
	struct error err;
	int status;

	cli_parse(&cli, &syntax, argc, argv);
	export.symfs = symfs;
	export.slice = slice;
	export.merge = merge;
	export.policy_dir = policy_dir;
	if (policy_dir && (!export.redact || access(policy_dir, F_OK) < 0))
		return cli_usage_error(&cli,
				       "--policy-dir takes a folder that exists, and --redact");
	if (!output)
		return cli_usage_error(&cli, "name the output with -o FILE");
	if (trace_format_choose(format_name, output, &format, &err) < 0)
		return cli_usage_error(&cli, "%s", err.message);
	if (trace_open(cli.arguments[0], export_use(format), &trace, &err) < 0)
		return cli_fail(&err);
	status = window_options_resolve(&times, &cli, trace, &window);
	if (status)
		return status;
	trace_set_window(trace, window);
	if (export_trace(&trace, format, &export, output, &err) < 0)
		return cli_fail(&err);
	report_damage(trace);
	if (format == TRACE_FORMAT_HTML)
		warn_of_a_large_page(trace);
	return EXIT_SUCCESS;
}
