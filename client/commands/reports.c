/* stop, status and list: one call, and a table of its result. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/save/summary.h"
#include "common/util/units.h"

static int name_width(json_object *rows)
{
	size_t width = strlen("NAME");

	for (size_t i = 0; i < list_length(rows); i++)
		width = MAX(width, strlen(field_text(list_item(rows, i), "name")));
	return (int)MIN(width, 100);
}

static void print_cell(json_object *row, const char *key, int width)
{
	cli_print_text(stdout, field_text(row, key));
	printf("%*s", MAX(width - (int)strlen(field_text(row, key)), 0) + 2, "");
}

static void print_captures(json_object *rows, UNUSED bool named)
{
	int width = name_width(rows);

	if (!list_length(rows)) {
		puts("No captures.");
		return;
	}
	printf("%-*s  STATE    MODE      UID       HELD     LENGTH     EVENTS     LOST    "
	       "EVICTED\n",
	       width, "NAME");
	for (size_t i = 0; i < list_length(rows); i++) {
		json_object *row = list_item(rows, i);
		uint64_t expires_ms = field_number(row, "expires_ms");

		print_cell(row, "name", width);
		print_cell(row, "state", 7);
		print_cell(row, "mode", 6);
		printf("%5" PRIu64 " %10s %10s %10" PRIu64 " %8" PRIu64 " %10" PRIu64 "%s",
		       field_number(row, "uid"), format_size(field_number(row, "held_bytes")).text,
		       format_time_ns(field_number(row, "held_ms") * NS_PER_MS).text,
		       field_number(row, "events"), field_number(row, "lost"),
		       field_number(row, "evicted"), *field_text(row, "reason") ? "  " : "");
		cli_print_text(stdout, field_text(row, "reason"));
		printf(expires_ms ? "; kept for %s\n" : "\n",
		       format_time_ns(expires_ms * NS_PER_MS).text);
		print_list(stdout, "  not recorded: ", json_object_object_get(row, "gaps"));
		if (*field_text(row, "save_error")) {
			fputs("  a hit was not saved: ", stdout);
			cli_print_text(stdout, field_text(row, "save_error"));
			putchar('\n');
		}
	}
}

static void print_sets(json_object *rows, bool named)
{
	int width = name_width(rows);

	printf("%-*s  EVENTS HERE  DESCRIPTION\n", width, "NAME");
	for (size_t i = 0; i < list_length(rows); i++) {
		json_object *row = list_item(rows, i);
		json_object *available = json_object_object_get(row, "available");
		json_object *missing = json_object_object_get(row, "missing");

		print_cell(row, "name", width);
		printf("%4zu of %-3zu  ", list_length(available),
		       list_length(available) + list_length(missing));
		cli_print_text(stdout, field_text(row, "description"));
		putchar('\n');
		if (named) {
			print_list(stdout, "  available: ", available);
			print_list(stdout, "  missing:   ", missing);
		}
	}
}

struct report {
	struct cli_syntax syntax;
	const char *method;
	bool takes_name; /* and returns one row, where the others return all */
	const char *noun;
	void (*print)(json_object *rows, bool named);
};

static int select_rows(json_object *all, const char **names, json_object *selected,
		       const char *noun, struct error *err)
{
	for (; *names; names++) {
		size_t i = 0;

		while (i < list_length(all) &&
		       strcmp(field_text(list_item(all, i), "name"), *names) != 0)
			i++;
		if (i == list_length(all))
			return error_set(err, ENOENT, "there is no %s '%s'", noun, *names);
		json_object_array_add(selected, json_object_get(list_item(all, i)));
	}
	return 0;
}

static int run_report(struct report report, int argc, const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(json_object_putp) json_object *result = NULL, *selected = json_object_new_array();
	int json = 0;
	const struct poptOption options[] = {
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print JSON", NULL }, POPT_TABLEEND
	};
	struct error err;

	report.syntax.options = options;
	invocation_parse(&run, report.syntax, argc, argv);
	if (invocation_connect(&run, &err) < 0 ||
	    tracer_call(&run.session, report.method,
			report.takes_name ? run.cli.arguments[0] : NULL, NULL, &result, &err) < 0)
		return cli_fail(&err);
	if (report.takes_name)
		json_object_array_add(selected, json_object_get(result));
	else if (select_rows(result, run.cli.arguments, selected, report.noun, &err) < 0)
		return cli_fail(&err);

	json_object *rows = run.cli.count ? selected : result;

	if (json)
		json_print(stdout, report.takes_name ? result : rows);
	else
		report.print(rows, run.cli.count > 0);
	return EXIT_SUCCESS;
}

int command_stop(int argc, const char **argv)
{
	const struct report report = {
		{ "[OPTION...] NAME", "Stops a capture. Its data stays, for `ringtap fetch`.",
		  .min_arguments = 1, .max_arguments = 1 },
		"Stop",
		.takes_name = true,
		.print = print_captures,
	};

	return run_report(report, argc, argv);
}

int command_status(int argc, const char **argv)
{
	const struct report report = {
		{ "[OPTION...] [NAME...]", "Lists the captures: running, stopped and saved.",
		  .max_arguments = CLI_UNLIMITED },
		"ListCaptures",
		.noun = "capture",
		.print = print_captures,
	};

	return run_report(report, argc, argv);
}

int command_list(int argc, const char **argv)
{
	const struct report report = {
		{ "[OPTION...] [SET...]",
		  "Lists the event sets, and how much of each the device has. Name a set to see\n"
		  "its events.",
		  .max_arguments = CLI_UNLIMITED },
		"ListEventSets",
		.noun = "event set",
		.print = print_sets,
	};

	return run_report(report, argc, argv);
}
