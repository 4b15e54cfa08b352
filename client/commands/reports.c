/* stop, status and list: one call, and a table of its result. */
#include <inttypes.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/save/summary.h"
#include "common/util/units.h"

static int widen(int width, const char *name)
{
	return MAX(width, (int)MIN(strlen(name), 100));
}

static void print_cell(const char *text, int width)
{
	cli_print_text(stdout, text);
	printf("%*s", MAX(width - (int)strlen(text), 0) + 2, "");
}

static void print_captures(const struct capture_status *rows, size_t count)
{
	int width = widen(0, "NAME");

	if (count == 0) {
		puts("No captures.");
		return;
	}
	for (size_t i = 0; i < count; i++)
		width = widen(width, rows[i].name);
	printf("%-*s  STATE    MODE      UID       HELD     LENGTH     EVENTS     LOST    "
	       "EVICTED\n",
	       width, "NAME");
	for (const struct capture_status *row = rows; row < rows + count; row++) {
		print_cell(row->name, width);
		print_cell(row->state, 7);
		print_cell(row->mode, 6);
		printf("%5" PRIu64 " %10s %10s %10" PRIu64 " %8" PRIu64 " %10" PRIu64 "%s",
		       row->uid, format_size(row->held_bytes).text,
		       format_time_ns(row->held_ms * NS_PER_MS).text, row->events, row->lost,
		       row->evicted, *row->reason ? "  " : "");
		cli_print_text(stdout, row->reason);
		printf(row->expires_ms ? "; kept for %s\n" : "\n",
		       format_time_ns(row->expires_ms * NS_PER_MS).text);
		print_list(stdout, "  not recorded: ", &row->gaps);
		if (row->dropped_saves || row->skipped_hits)
			printf("  saves dropped for the quota: %" PRIu64 "; hits skipped: %" PRIu64
			       "\n",
			       row->dropped_saves, row->skipped_hits);
		if (*row->save_error) {
			fputs("  a hit was not saved: ", stdout);
			cli_print_text(stdout, row->save_error);
			putchar('\n');
		}
	}
}

static void print_sets(const struct event_set_status *rows, size_t count, bool named)
{
	int width = widen(0, "NAME");

	for (size_t i = 0; i < count; i++)
		width = widen(width, rows[i].name);
	printf("%-*s  EVENTS HERE  DESCRIPTION\n", width, "NAME");
	for (const struct event_set_status *row = rows; row < rows + count; row++) {
		print_cell(row->name, width);
		printf("%4zu of %-3zu  ", row->available.count,
		       row->available.count + row->missing.count);
		cli_print_text(stdout, row->description);
		putchar('\n');
		if (named) {
			print_list(stdout, "  available: ", &row->available);
			print_list(stdout, "  missing:   ", &row->missing);
		}
	}
}

/* An older daemon does not say. */
static void print_last_boot_support(struct session *session)
{
	struct last_boot_support support;
	struct error unused;

	if (tracer_last_boot_support(session, &support, &unused) < 0)
		return;
	fputs("\n(last-boot) ", stdout);
	if (support.is_ready)
		fputs("The background capture outlasts a crash here, by the boot arguments:\n  ",
		      stdout);
	else if (*support.boot_arguments)
		fputs("For the background capture to outlast a crash, boot with:\n  ", stdout);
	else
		fputs("This kernel has no ring that outlasts a crash; that came with Linux 6.12.",
		      stdout);
	cli_print_text(stdout, support.boot_arguments);
	putchar('\n');
}

/* Returns whether --json was given. */
static bool parse(struct invocation *run, struct cli_syntax syntax, int argc, const char **argv)
{
	int json = 0;
	const struct poptOption options[] = {
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print JSON", NULL }, POPT_TABLEEND
	};

	syntax.options = options;
	invocation_parse(run, syntax, argc, argv);
	return json;
}

int command_stop(int argc, const char **argv)
{
	const struct cli_syntax syntax = { "[OPTION...] NAME",
					   "Stops a capture. Its data stays, for `ringtap fetch`.",
					   .min_arguments = 1, .max_arguments = 1 };
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(capture_status_deinit) struct capture_status status = { 0 };
	const bool json = parse(&run, syntax, argc, argv);
	struct error err;

	if (invocation_connect(&run, &err) < 0 ||
	    tracer_stop(&run.session, run.cli.arguments[0], &status, &err) < 0)
		return cli_fail(&err);
	if (json)
		json_print(stdout, status.json);
	else
		print_captures(&status, 1);
	return EXIT_SUCCESS;
}

static int run_listing(typeof(tracer_list_sets) *list, struct cli_syntax syntax, int argc,
		       const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(listing_deinit) struct listing listing = { 0 };
	const bool json = parse(&run, syntax, argc, argv);
	struct error err;

	if (invocation_connect(&run, &err) < 0 ||
	    list(&run.session, run.cli.arguments, &listing, &err) < 0)
		return cli_fail(&err);
	if (json)
		json_print(stdout, listing.json);
	else if (listing.captures)
		print_captures(listing.captures, listing.count);
	else
		print_sets(listing.sets, listing.count, run.cli.count > 0);
	if (!json && listing.sets && !run.cli.count)
		print_last_boot_support(&run.session);
	return EXIT_SUCCESS;
}

int command_status(int argc, const char **argv)
{
	const struct cli_syntax syntax = { "[OPTION...] [NAME...]",
					   "Lists the captures: running, stopped and saved.",
					   .max_arguments = CLI_UNLIMITED };

	return run_listing(tracer_list_captures, syntax, argc, argv);
}

int command_list(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"[OPTION...] [SET...]",
		"Lists the event sets, and how much of each the device has. Name a set to see\n"
		"its events.",
		.max_arguments = CLI_UNLIMITED
	};

	return run_listing(tracer_list_sets, syntax, argc, argv);
}
