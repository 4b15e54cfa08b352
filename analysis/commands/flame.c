/* `ringtap flame`: where the sampled threads spent their time. */
#include <errno.h>

#include "analysis/commands/command.h"
#include "analysis/samples/profile.h"
#include "common/trace/stack.h"
#include "common/util/output_file.h"
#include "common/util/units.h"

enum {
	DEFAULT_TABLE_ROWS = 25
};

enum style {
	STYLE_TABLE,
	STYLE_JSON,
	STYLE_FOLDED,
	STYLE_SVG,
	STYLE_COUNT,
};

static const struct {
	const char *name, *ending;
} styles[STYLE_COUNT] = {
	[STYLE_TABLE] = { "text", ".txt" },
	[STYLE_JSON] = { "json", ".json" },
	[STYLE_FOLDED] = { "folded", ".folded" },
	[STYLE_SVG] = { "svg", ".svg" },
};

struct request {
	/* As typed. */
	struct window_options window;
	char **pids, **tids, *output, *format, *top_text, *symfs, *event;
	int json, per_thread;
	/* As understood. */
	struct profile_options profile;
	enum style style;
	uint64_t top;
};

static void request_deinit(struct request *request)
{
	window_options_deinit(&request->window);
	g_strfreev(request->pids);
	g_strfreev(request->tids);
	g_strfreev(request->profile.processes);
	g_strfreev(request->profile.threads);
	g_array_unref(request->profile.pids);
	g_array_unref(request->profile.tids);
	free(request->output);
	free(request->format);
	free(request->top_text);
	free(request->symfs);
	free(request->event);
}

static int parse_ids(char **lists, const char *option, GArray *ids, struct error *err)
{
	for (; lists && *lists; lists++) {
		g_auto(GStrv) words = g_strsplit_set(*lists, ", \n", -1);
		const guint before = ids->len;

		for (char **word = words; *word; word++) {
			uint64_t number;
			int32_t id;

			if (!**word)
				continue;
			if (parse_count(*word, &number, err) < 0 || number > INT32_MAX)
				return error_set(err, EINVAL,
						 "%s takes numbers, not '%s'; "
						 "--process and --thread take names",
						 option, *word);
			id = (int32_t)number;
			g_array_append_val(ids, id);
		}
		if (ids->len == before)
			return error_set(err, EINVAL, "%s is empty", option);
	}
	return 0;
}

static int choose_style(struct request *request, struct error *err)
{
	const char *name = request->format ?: request->json ? "json" : NULL;
	const char *path = request->output ?: "-";
	const char *ending = strrchr(strrchr(path, '/') ?: path, '.');

	if (request->json && g_ascii_strcasecmp(name, "json") != 0)
		return error_set(err, EINVAL, "--json and --format %s contradict each other", name);
	if (!name && !ending)
		name = "text";
	for (request->style = 0; request->style < STYLE_COUNT; request->style++)
		if (name ? g_ascii_strcasecmp(name, styles[request->style].name) == 0
			 : g_ascii_strcasecmp(ending, styles[request->style].ending) == 0)
			return 0;
	if (name)
		return error_set(err, EINVAL, "unknown format '%s'; use text, json, folded or svg",
				 name);
	return error_set(err, EINVAL, "unknown ending '%s'; use .svg, .folded, .json or .txt",
			 ending);
}

static int understand(struct request *request, struct error *err)
{
	if (choose_style(request, err) < 0 ||
	    parse_ids(request->pids, "--pid", request->profile.pids, err) < 0 ||
	    parse_ids(request->tids, "--tid", request->profile.tids, err) < 0)
		return error_result(err);
	request->top = request->style == STYLE_TABLE ? DEFAULT_TABLE_ROWS : 0;
	if (request->top_text && parse_count(request->top_text, &request->top, err) < 0)
		return error_prefix(err, "--top");
	if (request->symfs && !g_file_test(request->symfs, G_FILE_TEST_IS_DIR))
		return error_set(err, EINVAL, "--symfs: %s is not a folder", request->symfs);
	request->profile.event = request->event;
	request->profile.symfs = request->symfs;
	request->profile.per_thread = request->per_thread;
	return 0;
}

static int write_profile(const struct profile *profile, const struct request *request,
			 struct error *err)
{
	CLEANUP(output_file_deinit) struct output_file file = OUTPUT_FILE_INIT;
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return error_errno(err, "preparing the output");
	if (request->style == STYLE_TABLE)
		profile_print_table(profile, request->top, out);
	else if (request->style == STYLE_JSON)
		profile_print_json(profile, request->top, out);
	else if (request->style == STYLE_FOLDED)
		profile_print_folded(profile, out);
	else
		profile_print_svg(profile, out);
	if (fclose(out) != 0)
		return error_errno(err, "preparing the output");

	if (output_file_open(&file, request->output ?: "-", err) < 0 ||
	    output_file_write(&file, text, size, err) < 0)
		return error_result(err);
	return output_file_commit(&file, err);
}

static char *list_events(const struct profile *profile)
{
	GString *list = g_string_new(NULL);

	for (guint i = 0; i < profile->events->len; i++)
		g_string_append_printf(list, "%s%s", i ? ", " : "",
				       (const char *)profile->events->pdata[i]);
	return g_string_free(list, false);
}

static int report(struct trace *trace, const struct request *request, struct error *err)
{
	CLEANUP(profile_freep) struct profile *profile = NULL;
	const bool windowed = request->window.from || request->window.to;

	if (profile_new(trace, &request->profile, &profile, err) < 0)
		return error_result(err);

	g_autofree char *events = list_events(profile);

	if (!profile->root.total && request->event)
		return error_set(err, ENOENT,
				 "no selected sample is of the event '%s'; the trace %s%s",
				 request->event, *events ? "has " : "names none", events);
	if (!profile->root.total && samples_summary(profile->samples)->samples)
		return error_set(err, ENOENT, "no sample is of those processes or threads");
	if (!profile->root.total && samples_summary(profile->samples)->hz)
		return error_set(err, ENOENT, "no sampled thread ran%s",
				 windowed ? " in that time range" : "");
	if (!profile->root.total)
		return error_set(err, ENOENT, "%s has no samples; record with --sample",
				 trace_info(trace)->path);

	if (write_profile(profile, request, err) < 0)
		return error_result(err);
	if (profile->events->len > 1 && !request->event)
		cli_warn("this adds up the samples of %s; --event NAME selects one", events);
	for (guint i = 0; i < profile->warnings->len; i++)
		cli_warn("%s", (const char *)profile->warnings->pdata[i]);
	report_damage(trace);
	return 0;
}

void report_short_stacks(struct trace *trace)
{
	CLEANUP(samples_freep) struct samples *samples = NULL;
	const char *warning;
	struct error err;

	if (!trace_own_type(trace, RINGTAP_SAMPLE))
		return;
	samples = samples_new(trace, NULL, &(struct samples_sink){ 0 });
	trace_rewind(trace);
	samples_run(samples, trace, &err);
	trace_rewind(trace);
	warning = stacks_warning(samples_summary(samples)->user_stacks,
				 samples_summary(samples)->cut_short,
				 samples_summary(samples)->not_unwound);
	if (warning)
		cli_warn("%s", warning);
}

int command_flame(int argc, const char **argv)
{
	CLEANUP(request_deinit)
	struct request request = {
		.profile.pids = g_array_new(false, false, sizeof(int32_t)),
		.profile.tids = g_array_new(false, false, sizeof(int32_t)),
	};
	const struct poptOption options[] = {
		{ "output", 'o', POPT_ARG_STRING, &request.output, 0,
		  "Write a flame graph (.svg) or folded stacks (.folded)", "FILE" },
		{ "format", 0, POPT_ARG_STRING, &request.format, 0,
		  "text, json, folded or svg, whatever the ending", "FORMAT" },
		{ "json", 0, POPT_ARG_NONE, &request.json, 0, "Print the functions as JSON", NULL },
		{ "top", 0, POPT_ARG_STRING, &request.top_text, 0,
		  "List N functions; 0 is all (default: 25, and all in JSON)", "N" },
		WINDOW_OPTIONS(&request.window),
		{ "pid", 0, POPT_ARG_ARGV, &request.pids, 0, "Select these processes", "PID,..." },
		{ "tid", 0, POPT_ARG_ARGV, &request.tids, 0, "Select these threads", "TID,..." },
		{ "process", 0, POPT_ARG_ARGV, &request.profile.processes, 0,
		  "Select processes by name; * and ? match", "NAME" },
		{ "thread", 0, POPT_ARG_ARGV, &request.profile.threads, 0, "Select threads by name",
		  "NAME" },
		{ "event", 0, POPT_ARG_STRING, &request.event, 0,
		  "Select one of the events of perf.data", "NAME" },
		{ "per-thread", 0, POPT_ARG_NONE, &request.per_thread, 0,
		  "Keep the stacks of a process's threads apart", NULL },
		{ "symfs", 0, POPT_ARG_STRING, &request.symfs, 0,
		  "Look for binaries and debug files below DIR", "DIR" },
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = {
		.usage = "[OPTION...] FILE",
		.summary = "Show the functions in which the sampled threads spent their time.",
		.options = options,
		.min_arguments = 1,
		.max_arguments = 1,
	};
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	CLEANUP(trace_closep) struct trace *trace = NULL;
	struct window window;
	struct error err;
	int status;

	cli_parse(&cli, &syntax, argc, argv);
	if (understand(&request, &err) < 0)
		return cli_usage_error(&cli, "%s", err.message);
	if (trace_open(cli.arguments[0], TRACE_USE_THREADS, &trace, &err) < 0)
		return cli_fail(&err);
	status = window_options_resolve(&request.window, &cli, trace, &window);
	if (status != 0)
		return status;
	trace_set_window(trace, window);
	return report(trace, &request, &err) < 0 ? cli_fail(&err) : EXIT_SUCCESS;
}
