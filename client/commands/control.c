/* start, release, mark and trigger: one call each. */
#include "client/commands/commands.h"
#include "client/save/summary.h"

int command_start(int argc, const char **argv)
{
	CLEANUP(capture_flags_deinit) struct capture_flags flags = { 0 };
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(start_report_deinit) struct start_report report = { 0 };
	int json = 0;
	const struct poptOption options[] = {
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print the name and events as JSON", NULL },
		OPTION_GROUP(capture_flags_table(&flags), "The capture:"),
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = {
		.usage = "[OPTION...]",
		.summary = "Starts a capture that outlives this command, and prints its name.",
		.options = options,
	};
	struct error err;

	invocation_parse(&run, syntax, argc, argv);

	int status = capture_flags_finish(&flags, &run.cli);

	if (status)
		return status;
	if (invocation_connect(&run, &err) < 0 ||
	    tracer_start(&run.session, &flags.options, &report, &err) < 0)
		return cli_fail(&err);
	for (size_t i = 0; i < report.warnings.count; i++)
		cli_warn("%s", report.warnings.items[i]);
	if (json) {
		json_print(stdout, report.json);
		return EXIT_SUCCESS;
	}
	print_list(stderr, "ringtap: this device lacks ", &report.missing);
	cli_print_text(stdout, report.name);
	putchar('\n');
	return EXIT_SUCCESS;
}

static int tell(const char *method, struct cli_syntax syntax, int argc, const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	struct error err;

	syntax.max_arguments = syntax.min_arguments;
	invocation_parse(&run, syntax, argc, argv);
	if (invocation_connect(&run, &err) < 0 ||
	    tracer_tell(&run.session, method, run.cli.arguments[0], run.cli.arguments[1], &err) < 0)
		return cli_fail(&err);
	return EXIT_SUCCESS;
}

int command_release(int argc, const char **argv)
{
	const struct cli_syntax syntax = { "[OPTION...] NAME...",
					   "Stops captures and deletes them. A name may be a glob.",
					   .min_arguments = 1, .max_arguments = CLI_UNLIMITED };
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	int status = EXIT_SUCCESS;
	struct error err;

	invocation_parse(&run, syntax, argc, argv);
	if (invocation_connect(&run, &err) < 0 || invocation_list_names(&run, &names, &err) < 0)
		return cli_fail(&err);
	for (size_t i = 0; i < names.count && !run.session.broken; i++)
		if (tracer_release(&run.session, names.items[i], &err) < 0)
			status = cli_fail(&err);
	return status;
}

int command_mark(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"[OPTION...] NAME TEXT",
		"Writes a marker into that capture alone. Put -- before a text that starts with -.",
		.min_arguments = 2
	};

	return tell("Mark", syntax, argc, argv);
}

int command_trigger(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"[OPTION...] NAME REASON",
		"Saves the surroundings of this moment as a capture of its own, and keeps\n"
		"recording. `ringtap status` lists it once the time given by --after has passed.",
		.min_arguments = 2
	};

	return tell("Trigger", syntax, argc, argv);
}
