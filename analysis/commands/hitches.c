/* The two steps of `ringtap hitches` that read traces. The client fetches, and runs these. */
#include "analysis/commands/command.h"
#include "analysis/export/export.h"
#include "analysis/hitches/digest.h"
#include "analysis/hitches/hitch_list.h"
#include "analysis/report/markup.h"
#include "common/util/json.h"

static void print_digest(FILE *out, const void *digest)
{
	json_print(out, (struct json_object *)digest);
}

int command_digest_save(int argc, const char **argv)
{
	enum {
		TRACE,
		DIGEST,
		PAGE, /* empty for none, and then the trace is not kept either */
		NAME,
		REASON,
		SAVED_AT_MS,
		COMMAND,
		COUNT
	};
	const struct cli_syntax syntax = { "-- TRACE DIGEST PAGE NAME REASON SAVED_AT_MS COMMAND",
					   "A step of `ringtap hitches`.", .min_arguments = COUNT,
					   .max_arguments = COUNT };
	CLEANUP(json_object_putp) struct json_object *digest = NULL;
	CLEANUP(trace_closep) struct trace *trace = NULL;
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);

	const char *const *word = cli.arguments;
	const bool is_kept = *word[PAGE];
	const struct save_facts facts = { word[NAME],
					  word[REASON],
					  word[COMMAND],
					  is_kept ? basename(word[TRACE]) : NULL,
					  is_kept ? basename(word[PAGE]) : NULL,
					  strtoull(word[SAVED_AT_MS], NULL, 10) };

	if (trace_open(word[TRACE], TRACE_USE_THREADS, &trace, &err) < 0 ||
	    (is_kept && export_trace(&trace, TRACE_FORMAT_HTML, &(struct export_options){ 0 },
				     word[PAGE], &err) < 0) ||
	    digest_make(trace, &facts, &digest, &err) < 0 ||
	    report_write(word[DIGEST], print_digest, digest, &err) < 0)
		return cli_fail(&err);
	return EXIT_SUCCESS;
}

static void print_page(FILE *out, const void *list)
{
	hitch_list_print_page(out, list);
}

int command_rank_digests(int argc, const char **argv)
{
	CLEANUP(freep) char *page = NULL;
	int json = 0, csv = 0;
	const struct poptOption options[] = {
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print JSON", NULL },
		{ "csv", 0, POPT_ARG_NONE, &csv, 0, "Print CSV", NULL },
		{ "page", 0, POPT_ARG_STRING, &page, 0, "Write a page too", "FILE" },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = { "[OPTION...] [DIGEST...]",
					   "A step of `ringtap hitches`.", options,
					   .max_arguments = CLI_UNLIMITED };
	CLEANUP(hitch_list_deinit) struct hitch_list list = { 0 };
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);
	if (hitch_list_load(&list, cli.arguments, cli.count, &err) < 0 ||
	    (page && report_write(page, print_page, &list, &err) < 0))
		return cli_fail(&err);
	(json  ? hitch_list_print_json
	 : csv ? hitch_list_print_csv
	       : hitch_list_print_text)(stdout, &list);
	return EXIT_SUCCESS;
}
