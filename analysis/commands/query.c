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
	const char *id;
	bool anywhere;
};

static void request_deinit(struct request *request)
{
	window_options_deinit(&request->times);
	free(request->id);
}

static bool is_found(const struct search *search, const struct node *node)
{
	return node->start_ns >= search->window.from_ns && node->start_ns < search->window.to_ns &&
	       (!search->id || g_strcmp0(node->id, search->id) == 0) &&
	       selector_matches(search->selector, node, search->anywhere);
}

static GPtrArray *find_nodes(const struct forest *forest, const struct search *search,
			     bool with_descendants)
{
	GPtrArray *found = g_ptr_array_new();
	const struct node *top = NULL;

	for (size_t i = 0; i < forest->nodes->len; i++) {
		const struct node *node = forest_node(forest, i);

		if (!with_descendants || !top || node->depth <= top->depth)
			top = is_found(search, node) ? node : NULL;
		if (top)
			g_ptr_array_add(found, (void *)node);
	}
	return found;
}

static void explain_nothing(const struct forest *forest, struct search search)
{
	g_autoptr(GPtrArray) below = NULL;

	search.anywhere = true;
	below = find_nodes(forest, &search, false);
	if (below->len)
		cli_warn("no path from a root matches; --anywhere finds %u", below->len);
	else
		cli_warn("no slice matches");
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE((*(const struct node *const *)left)->start_ns,
		       (*(const struct node *const *)right)->start_ns);
}

static void print_found(GPtrArray *found, const struct request *request)
{
	if (!request->whole_trees)
		g_ptr_array_sort(found, compare_starts);
	if (request->stats)
		print_stats(found, request->json);
	else if (request->json)
		print_json(found);
	else if (request->whole_trees)
		print_trees(found);
	else
		print_list(found);
}

static int answer(const struct cli *cli, const struct request *request)
{
	CLEANUP(selector_freep) struct selector *selector = NULL;
	CLEANUP(trace_closep) struct trace *trace = NULL;
	CLEANUP(forest_deinit) struct forest forest = {};
	g_autoptr(GPtrArray) found = NULL;
	struct search search = { .id = request->id, .anywhere = request->anywhere };
	struct error err;
	int status;

	if (selector_parse(cli->arguments[1] ?: EVERY_ROOT, &selector, &err) < 0)
		return cli_usage_error(cli, "%s", err.message);
	search.selector = selector;
	if (trace_open(cli->arguments[0], &trace, &err) < 0)
		return cli_fail(&err);
	/* The window picks slices by their start. Cutting the trace would shorten them. */
	status = window_options_resolve(&request->times, cli, trace, &search.window);
	if (status)
		return status;
	if (forest_build(&forest, trace, selector_category(selector), &err) < 0)
		return cli_fail(&err);

	found = find_nodes(&forest, &search, request->whole_trees);
	print_found(found, request);
	if (found->len == 0 && !request->json)
		explain_nothing(&forest, search);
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
