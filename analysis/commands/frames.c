/* `ringtap frames`. */
#include "analysis/commands/command.h"

#include <errno.h>
#include <glib.h>
#include <math.h>

#include "analysis/commands/series_flags.h"
#include "analysis/frames/output.h"

enum {
	EXPLAINED_BY_DEFAULT = 10
};

/* The flags, as typed. */
struct flags {
	struct series_flags series;
	char *max_p99, *max_late, *min_fps, *min_frames;
	struct window_options window;
	int json, csv, all;
};

static void flags_deinit(struct flags *flags)
{
	free(flags->max_p99);
	free(flags->max_late);
	free(flags->min_fps);
	free(flags->min_frames);
	series_flags_deinit(&flags->series);
	window_options_deinit(&flags->window);
}

static int read_limits(const struct flags *flags, struct gate_limits *limits, struct error *err)
{
	*limits = (struct gate_limits){ .has_max_late = flags->max_late,
					.min_frames = GATE_DEFAULT_MIN_FRAMES };
	if (flag_read_time("--max-p99", flags->max_p99, &limits->max_p99_ns, err) < 0 ||
	    flag_read_count("--max-late", flags->max_late, &limits->max_late, err) < 0 ||
	    flag_read_count("--min-frames", flags->min_frames, &limits->min_frames, err) < 0)
		return error_result(err);
	if (flags->min_fps) {
		char *end;

		limits->min_fps = g_ascii_strtod(flags->min_fps, &end);
		if (*end || !isfinite(limits->min_fps) || limits->min_fps <= 0)
			return error_set(err, EINVAL, "--min-fps: '%s' is not a number above 0",
					 flags->min_fps);
	}
	return 0;
}

static bool has_type(const struct trace *trace, const char *name)
{
	return trace_find_type(trace, NULL, name);
}

static void explain_absence(const struct trace *trace, const struct frame_options *options,
			    const struct frame_report *report)
{
	g_autofree char *slices = g_strjoinv("', '", report->slices);
	const char *path = trace_info(trace)->path;

	if (trace_counts_ticks(trace)) {
		cli_warn("%s has no frame times; record with a clock such as mono", path);
		return;
	}
	if (options->slice)
		cli_warn("%s has no frames: the slice '%s' does not start twice in %s process",
			 path, options->slice, options->pid || options->app ? "that" : "any");
	else if (options->pid || options->app)
		cli_warn("%s has no frames of that process; without %s, all are shown", path,
			 options->pid ? "--pid" : "--app");
	else if (options->one_crtc)
		cli_warn("%s has no frames on CRTC %u; without --crtc, all are shown", path,
			 options->crtc);
	else if (has_type(trace, "drm_vblank_event_delivered"))
		cli_warn("%s has no frames: flips were recorded, but %s", path,
			 report->vblanks ? "the screen stood still"
					 : "the screen stood still or was off");
	else if (report->vblanks)
		cli_warn("%s has no frames: its %zu vblanks are only refreshes. Either the screen "
			 "stood still, or drm_vblank_event_delivered was not recorded",
			 path, report->vblanks);
	else if (trace_info(trace)->kind == TRACE_JSON)
		cli_warn("%s has no frames: Chrome marks them in the categories cc, viz and gpu",
			 path);
	else
		cli_warn("%s has no frames: it has no events of a display or of a program that "
			 "draws. On a device with a display, the default sets record them; on "
			 "Android, the categories gfx and view",
			 path);
	if (*slices)
		cli_warn("--slice NAME takes a slice for a frame; its slices include '%s'", slices);
}

struct job {
	const struct flags *flags;
	const struct cli *cli;
	struct frame_options options;
	struct gate_limits limits;
	struct json_stream json;
	size_t printed;
};

static void print_report(struct job *job, const char *path, const struct frame_report *report,
			 const struct gate_result *gate)
{
	const bool has_several = job->cli->count > 1;

	if (job->flags->json) {
		frames_print_json(&job->json, report, gate, has_several ? path : NULL);
	} else if (job->flags->csv) {
		if (!job->printed)
			printf(FRAMES_CSV_HEADER "%s\n", has_several ? ",file" : "");
		frames_print_csv(stdout, report, has_several ? path : NULL);
	} else {
		if (has_several) {
			fputs(job->printed ? "\n==> " : "==> ", stdout);
			cli_print_text(stdout, path);
			fputs(" <==\n", stdout);
		}
		frames_print_text(stdout, report, &job->options, gate,
				  job->flags->all ? SIZE_MAX : EXPLAINED_BY_DEFAULT);
	}
	job->printed++;
}

static int run(struct job *job, const char *path)
{
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	CLEANUP(trace_closep) struct trace *trace = NULL;
	const struct frame_options *options = &job->options;
	const struct flags *flags = job->flags;
	struct window window;
	struct error err;

	if (trace_open(path, TRACE_USE_THREADS, &trace, &err) < 0)
		return cli_fail(&err);

	const int status = window_options_resolve(&flags->window, job->cli, trace, &window);

	if (status)
		return status;
	trace_set_window(trace, window);
	if (frames_analyse(trace, options, &report, &err) < 0)
		return cli_fail(&err);

	CLEANUP(gate_result_deinit) struct gate_result gate = gate_judge(report, &job->limits);

	print_report(job, path, report, &gate);
	fflush(stdout);
	report_damage(trace);
	for (char **reason = gate.reasons; flags->csv && *reason; reason++)
		cli_warn("%s", *reason);
	if (!report->count)
		explain_absence(trace, options, report);
	if (gate.verdict == VERDICT_FAIL)
		return EXIT_OVER_LIMIT;
	if (gate.verdict == VERDICT_INCONCLUSIVE)
		return EXIT_INCONCLUSIVE;
	return report->count ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_frames(int argc, const char **argv)
{
	CLEANUP(flags_deinit) struct flags flags = { 0 };
	const struct poptOption table[] = {
		series_flags_row(&flags.series),
		WINDOW_OPTIONS(&flags.window),
		{ "max-p99", 0, POPT_ARG_STRING, &flags.max_p99, 0,
		  "Fail if the 99th percentile is over TIME", "TIME" },
		{ "max-late", 0, POPT_ARG_STRING, &flags.max_late, 0,
		  "Fail if more than N frames are late", "N" },
		{ "min-fps", 0, POPT_ARG_STRING, &flags.min_fps, 0, "Fail if the rate is under N",
		  "N" },
		{ "min-frames", 0, POPT_ARG_STRING, &flags.min_frames, 0,
		  "With fewer frames, a limit is inconclusive (default: 20)", "N" },
		{ "all", 0, POPT_ARG_NONE, &flags.all, 0,
		  "Explain every late frame, not only the ten longest", NULL },
		{ "json", 0, POPT_ARG_NONE, &flags.json, 0, "Print JSON", NULL },
		{ "csv", 0, POPT_ARG_NONE, &flags.csv, 0, "Print a row for each interval", NULL },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = {
		"[OPTION...] FILE...",
		"Reports the frame rate, and why each late frame was late. With a limit, the exit "
		"status is 3 over it, and 4 if the trace cannot tell.",
		table, .min_arguments = 1, .max_arguments = CLI_UNLIMITED
	};
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	struct job job = { &flags, &cli, .json.out = stdout };
	int status = EXIT_SUCCESS;
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);
	if (series_flags_read(&flags.series, &job.options, &err) < 0 ||
	    read_limits(&flags, &job.limits, &err) < 0)
		return cli_usage_error(&cli, "%s", err.message);
	if (flags.json && flags.csv)
		return cli_usage_error(&cli, "choose one of --json and --csv");
	if (flag_check_reachable("--max-p99", flags.max_p99, job.limits.max_p99_ns,
				 job.options.idle_ns, &err) < 0)
		cli_warn("%s", err.message);
	if (flags.json && cli.count > 1)
		json_stream_open(&job.json, NULL, '[');
	for (int i = 0; i < cli.count; i++) {
		const int own = run(&job, cli.arguments[i]);

		/* A failed limit outranks everything, and anything else a pass. */
		if (!status || own == EXIT_OVER_LIMIT)
			status = own;
	}
	if (flags.json && cli.count > 1)
		json_stream_close(&job.json, ']');
	return status;
}
