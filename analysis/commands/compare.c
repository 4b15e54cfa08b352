/* `ringtap compare`. */
#include "analysis/compare/compare.h"

#include "analysis/commands/command.h"
#include "analysis/commands/series_flags.h"
#include "analysis/report/markup.h"

static void sides_deinit(struct side (*sides)[SIDES])
{
	side_deinit(&(*sides)[BEFORE]);
	side_deinit(&(*sides)[AFTER]);
}

int command_compare(int argc, const char **argv)
{
	CLEANUP(series_flags_deinit) struct series_flags flags = { 0 };
	CLEANUP(freep) char *page = NULL;
	int json = 0, markdown = 0;
	const struct poptOption table[] = {
		series_flags_row(&flags),
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print JSON", NULL },
		{ "markdown", 0, POPT_ARG_NONE, &markdown, 0, "Print tables for a pull request",
		  NULL },
		{ "output", 'o', POPT_ARG_STRING, &page, 0,
		  "Also write an HTML page with both distributions", "FILE" },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = { "[OPTION...] BEFORE AFTER",
					   "Says whether frame pacing got worse, and what grew. "
					   "Each side is a trace, or a folder of\n"
					   "repeated runs. The exit status is 3 if it is worse, "
					   "and 4 if the traces cannot tell.",
					   table, .min_arguments = SIDES, .max_arguments = SIDES };
	CLEANUP(sides_deinit) struct side sides[SIDES] = { 0 };
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	struct frame_options options;
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);
	if (series_flags_read(&flags, &options, &err) < 0)
		return cli_usage_error(&cli, "%s", err.message);
	if (json && markdown)
		return cli_usage_error(&cli, "choose one of --json and --markdown");
	if (side_load(&sides[BEFORE], cli.arguments[BEFORE], &options, &err) < 0 ||
	    side_load(&sides[AFTER], cli.arguments[AFTER], &options, &err) < 0)
		return cli_fail(&err);

	CLEANUP(comparison_deinit) struct comparison comparison = comparison_make(sides);

	(json       ? comparison_print_json
	 : markdown ? comparison_print_markdown
		    : comparison_print_text)(stdout, &comparison);
	if (page && report_write(page, comparison_print_page, &comparison, &err) < 0)
		return cli_fail(&err);
	if (comparison.change == CHANGE_WORSE)
		return EXIT_OVER_LIMIT;
	return comparison.change == CHANGE_INCONCLUSIVE ? EXIT_INCONCLUSIVE : EXIT_SUCCESS;
}
