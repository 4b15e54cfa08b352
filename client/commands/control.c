/* start, release, mark and trigger: one call each. */
#include "client/commands/commands.h"
#include "client/save/summary.h"

int command_start(int argc, const char **argv)
{
	CLEANUP(capture_flags_deinit) struct capture_flags flags = { 0 };
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(json_object_putp) json_object *report = NULL;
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

	json_object *warnings = json_object_object_get(report, "warnings");

	for (size_t i = 0; i < list_length(warnings); i++)
		cli_warn("%s", list_text(warnings, i));
	if (json) {
		json_print(stdout, report);
		return EXIT_SUCCESS;
	}
	print_list(stderr, "ringtap: this device lacks ",
		   json_object_object_get(report, "missing"));
	cli_print_text(stdout, field_text(report, "name"));
	putchar('\n');
	return EXIT_SUCCESS;
}

static int call_with_arguments(const char *method, struct cli_syntax syntax, int argc,
			       const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	struct error err;

	syntax.max_arguments = syntax.min_arguments;
	invocation_parse(&run, syntax, argc, argv);
	if (invocation_connect(&run, &err) < 0 ||
	    tracer_call(&run.session, method, run.cli.arguments[0], run.cli.arguments[1], NULL,
			&err) < 0)
		return cli_fail(&err);
	return EXIT_SUCCESS;
}

int command_release(int argc, const char **argv)
{
	const struct cli_syntax syntax = { "[OPTION...] NAME", "Stops a capture and deletes it.",
					   .min_arguments = 1 };

	return call_with_arguments("Release", syntax, argc, argv);
}

int command_mark(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"[OPTION...] NAME TEXT",
		"Writes a marker into that capture alone. Put -- before a text that starts with -.",
		.min_arguments = 2
	};

	return call_with_arguments("Mark", syntax, argc, argv);
}

int command_trigger(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"[OPTION...] NAME REASON",
		"Saves the surroundings of this moment as a capture of its own, and keeps\n"
		"recording. `ringtap status` lists it once the time given by --after has passed.",
		.min_arguments = 2
	};

	return call_with_arguments("Trigger", syntax, argc, argv);
}
