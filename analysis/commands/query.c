/* `ringtap query` lists the slices that a selector finds; `ringtap dump`, those and all below. */
#include "analysis/commands/command.h"
#include "analysis/query/print.h"
#include "analysis/query/selector.h"

#define EVERY_ROOT ":"

struct request {
	struct window_options times;
	char *id;
	int anywhere, json, stats;
	bool whole_trees;
};

/* What a request comes to. */
struct search {
	struct selector *selector;
	struct window window;
	const struct request *request;
	size_t found, found_below; /* the second by --anywhere, while nothing else is */
	struct printer printer;
	struct stats *stats; /* in place of that, or NULL */
};

static void request_deinit(struct request *request)
{
	window_options_deinit(&request->times);
	free(request->id);
}

static bool is_found(const struct search *search, const struct node *node, bool anywhere)
{
	const char *id = search->request->id;

	return node->start_ns >= search->window.from_ns && node->start_ns < search->window.to_ns &&
	       (!id || g_strcmp0(node->id, id) == 0) &&
	       selector_matches(search->selector, node, anywhere);
}

static bool wants(void *context, struct node *node)
{
	struct search *search = context;

	node->is_marked =
		(search->request->whole_trees && node->parent && node->parent->is_marked) ||
		is_found(search, node, search->request->anywhere);
	search->found += node->is_marked;
	search->found_below += !search->found && is_found(search, node, true);
	return node->is_marked;
}

static void take(void *context, const struct node *node)
{
	struct search *search = context;

	if (search->stats)
		stats_add(search->stats, node);
	else
		printer_add(&search->printer, node);
}

static int print_found(struct trace *trace, struct search *search, struct error *err)
{
	const struct request *request = search->request;
	/* What is below a slice may start long after it. */
	const struct window kept = { search->window.from_ns,
				     request->whole_trees ? UINT64_MAX : search->window.to_ns };
	CLEANUP(stats_freep)
	struct stats *stats = search->stats = request->stats ? stats_new() : NULL;
	CLEANUP(forest_freep) struct forest *forest = NULL;

	search->printer.style = request->json          ? PRINT_JSON
				: request->whole_trees ? PRINT_TREES
						       : PRINT_LIST;
	if (forest_build(trace, selector_category(search->selector), kept, &forest, err) < 0 ||
	    forest_walk(forest, wants, request->whole_trees && !stats ? BY_THREAD : BY_TIME, take,
			search, err) < 0)
		return error_result(err);
	if (!stats)
		printer_finish(&search->printer);
	else if (stats_print(stats, request->json, err) < 0)
		return error_result(err);
	if (search->found || request->json)
		return 0;
	if (search->found_below)
		cli_warn("no path from a root matches; --anywhere finds %zu", search->found_below);
	else
		cli_warn("no slice matches");
	return 0;
}

static int answer(const struct cli *cli, const struct request *request)
{
	CLEANUP(selector_freep) struct selector *selector = NULL;
	CLEANUP(trace_closep) struct trace *trace = NULL;
	struct search search = { .request = request };
	struct error err;
	int status;

	if (selector_parse(cli->arguments[1] ?: EVERY_ROOT, &selector, &err) < 0)
		return cli_usage_error(cli, "%s", err.message);
	search.selector = selector;
	if (trace_open(cli->arguments[0], TRACE_USE_THREADS, &trace, &err) < 0)
		return cli_fail(&err);
	/* The window picks slices by their start. Cutting the trace would shorten them. */
	status = window_options_resolve(&request->times, cli, trace, &search.window);
	if (status)
		return status;
	if (print_found(trace, &search, &err) < 0)
		return cli_fail(&err);
	report_damage(trace);
	return EXIT_SUCCESS;
}

static int run(int argc, const char **argv, const char *summary, bool whole_trees)
{
	CLEANUP(request_deinit) struct request request = { .whole_trees = whole_trees };
	const struct poptOption options[] = {
		{ "anywhere", 0, POPT_ARG_NONE, &request.anywhere, 0,
		  "Let the selector's path begin at any slice, not only at a root", NULL },
		WINDOW_OPTIONS(&request.times),
		{ "id", 0, POPT_ARG_STRING, &request.id, 0,
		  "Keep only the asynchronous slices of that id", "ID" },
		{ "stats", 0, POPT_ARG_NONE, &request.stats, 0,
		  "Print the count, total and percentiles of each name", NULL },
		{ "json", 0, POPT_ARG_NONE, &request.json, 0, "Print JSON", NULL },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = { "[OPTION...] FILE [SELECTOR]", summary, options,
					   .min_arguments = 1, .max_arguments = 2 };
	CLEANUP(cli_deinit) struct cli cli = { 0 };

	cli_parse(&cli, &syntax, argc, argv);
	return answer(&cli, &request);
}

int command_query(int argc, const char **argv)
{
	return run(argc, argv,
		   "Lists the slices that SELECTOR finds, or every root. A selector is a path of\n"
		   "CATEGORY:NAME(ARG=VALUE;...) steps, as in 'android:frame/android:draw*'.\n"
		   "Markers have the category android, and GPU jobs gpu. Also try state:, cpu:,\n"
		   "frequency:, counter:, display:, fence: and loss:.",
		   false);
}

int command_dump(int argc, const char **argv)
{
	return run(argc, argv,
		   "Prints each thread's trees of slices, or those below what SELECTOR finds.",
		   true);
}
