/* `ringtap frames`. */
#include "analysis/commands/command.h"

#include <errno.h>
#include <glib.h>
#include <math.h>

#include "analysis/frames/output.h"

enum {
	EXIT_OVER_LIMIT = 3,
	EXIT_INCONCLUSIVE = 4,
	EXPLAINED_BY_DEFAULT = 10,
};

/* The flags, as typed. */
struct flags {
	char *slice, *crtc, *pid, *app, *late, *idle, *symfs;
	char *max_p99, *max_late, *min_fps, *min_frames;
	struct window_options window;
	int json, csv, all;
};

static void flags_deinit(struct flags *flags)
{
	char *texts[] = { flags->slice,   flags->crtc,       flags->pid,     flags->late,
			  flags->idle,    flags->symfs,      flags->max_p99, flags->max_late,
			  flags->min_fps, flags->min_frames, flags->app };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
	window_options_deinit(&flags->window);
}

static int read_time(const char *flag, const char *text, uint64_t *ns, struct error *err)
{
	if (text && parse_time_ns(text, ns, err) < 0)
		return error_prefix(err, "%s", flag);
	if (text && !*ns)
		return error_set(err, EINVAL, "%s must be more than 0", flag);
	return 0;
}

static int read_count(const char *flag, const char *text, uint64_t *count, struct error *err)
{
	if (text && parse_count(text, count, err) < 0)
		return error_prefix(err, "%s", flag);
	if (*count > INT32_MAX)
		return error_set(err, EINVAL, "%s: %s is too large", flag, text);
	return 0;
}

static int read_options(const struct flags *flags, struct frame_options *options, struct error *err)
{
	uint64_t crtc = 0, pid = 0;

	*options = (struct frame_options){ .slice = flags->slice,
					   .symfs = flags->symfs,
					   .app = flags->app,
					   .one_crtc = flags->crtc };
	if (read_time("--late", flags->late, &options->late_ns, err) < 0 ||
	    read_time("--idle", flags->idle, &options->idle_ns, err) < 0 ||
	    read_count("--crtc", flags->crtc, &crtc, err) < 0 ||
	    read_count("--pid", flags->pid, &pid, err) < 0)
		return error_result(err);
	options->crtc = crtc;
	options->pid = pid;
	if (flags->pid && !pid)
		return error_set(err, EINVAL, "--pid must be more than 0");
	if (flags->json && flags->csv)
		return error_set(err, EINVAL, "choose one of --json and --csv");
	return 0;
}

/* No interval could pass such a limit. It is usually a lost unit, since seconds need none. */
static int check_reachable(const char *flag, const char *text, uint64_t ns, uint64_t idle_ns,
			   struct error *err)
{
	if (idle_ns && ns >= idle_ns)
		return error_set(err, EINVAL,
				 "%s is %s, but gaps over %s count as idle; give a unit, as in "
				 "20ms, or raise --idle",
				 flag, format_time_ns(ns).text, format_time_ns(idle_ns).text);
	if (!idle_ns && ns >= NS_PER_S && !strpbrk(text, "smh"))
		return error_set(err, EINVAL, "%s is %s; give a unit, as in 20ms", flag,
				 format_time_ns(ns).text);
	return 0;
}

static int read_limits(const struct flags *flags, struct gate_limits *limits, struct error *err)
{
	*limits = (struct gate_limits){ .has_max_late = flags->max_late,
					.min_frames = GATE_DEFAULT_MIN_FRAMES };
	if (read_time("--max-p99", flags->max_p99, &limits->max_p99_ns, err) < 0 ||
	    read_count("--max-late", flags->max_late, &limits->max_late, err) < 0 ||
	    read_count("--min-frames", flags->min_frames, &limits->min_frames, err) < 0)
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

static int run(const struct flags *flags, const struct frame_options *options,
	       const struct gate_limits *limits, struct trace *trace)
{
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	struct error err;

	if (frames_analyse(trace, options, &report, &err) < 0)
		return cli_fail(&err);

	CLEANUP(gate_result_deinit) struct gate_result gate = gate_judge(report, limits);

	if (flags->json)
		frames_print_json(stdout, report, &gate);
	else if (flags->csv)
		frames_print_csv(stdout, report);
	else
		frames_print_text(stdout, report, options, &gate,
				  flags->all ? SIZE_MAX : EXPLAINED_BY_DEFAULT);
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
		{ "slice", 0, POPT_ARG_STRING, &flags.slice, 0,
		  "Take each start of the slice NAME as a frame", "NAME" },
		{ "pid", 0, POPT_ARG_STRING, &flags.pid, 0, "Take the frames of this process only",
		  "PID" },
		{ "app", 0, POPT_ARG_STRING, &flags.app, 0, "The same by name, or by a glob",
		  "NAME" },
		{ "crtc", 0, POPT_ARG_STRING, &flags.crtc, 0, "Take flips from this CRTC only",
		  "N" },
		{ "late", 0, POPT_ARG_STRING, &flags.late, 0,
		  "An interval over TIME is late (default: over 1.5 times those around it)",
		  "TIME" },
		{ "idle", 0, POPT_ARG_STRING, &flags.idle, 0,
		  "A gap over TIME is idle (default: by what the threads did)", "TIME" },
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
		{ "symfs", 0, POPT_ARG_STRING, &flags.symfs, 0,
		  "Look below DIR for the programs of samples that have no names", "DIR" },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = {
		"[OPTION...] FILE",
		"Reports the frame rate, and why each late frame was late. With a limit, the exit "
		"status is 3 over it, and 4 if the trace cannot tell.",
		table, .min_arguments = 1, .max_arguments = 1
	};
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	CLEANUP(trace_closep) struct trace *trace = NULL;
	struct frame_options options;
	struct gate_limits limits;
	struct window window;
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);
	if (read_options(&flags, &options, &err) < 0 || read_limits(&flags, &limits, &err) < 0 ||
	    check_reachable("--late", flags.late, options.late_ns, options.idle_ns, &err) < 0)
		return cli_usage_error(&cli, "%s", err.message);
	if (check_reachable("--max-p99", flags.max_p99, limits.max_p99_ns, options.idle_ns, &err) <
	    0)
		cli_warn("%s", err.message);
	if (trace_open(cli.arguments[0], &trace, &err) < 0)
		return cli_fail(&err);

	int status = window_options_resolve(&flags.window, &cli, trace, &window);

	if (status)
		return status;
	trace_set_window(trace, window);
	return run(&flags, &options, &limits, trace);
}
