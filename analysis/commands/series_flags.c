#include "analysis/commands/series_flags.h"

#include <errno.h>
#include <string.h>

struct poptOption series_flags_row(struct series_flags *flags)
{
	const struct poptOption rows[SERIES_FLAG_ROWS] = {
		{ "slice", 0, POPT_ARG_STRING, &flags->slice, 0,
		  "Take each start of the slice NAME as a frame", "NAME" },
		{ "pid", 0, POPT_ARG_STRING, &flags->pid, 0, "Take the frames of this process only",
		  "PID" },
		{ "app", 0, POPT_ARG_STRING, &flags->app, 0, "The same by name, or by a glob",
		  "NAME" },
		{ "crtc", 0, POPT_ARG_STRING, &flags->crtc, 0, "Take flips from this CRTC only",
		  "N" },
		{ "late", 0, POPT_ARG_STRING, &flags->late, 0,
		  "An interval over TIME is late (default: over 1.5 times those around it)",
		  "TIME" },
		{ "idle", 0, POPT_ARG_STRING, &flags->idle, 0,
		  "A gap over TIME is idle (default: by what the threads did)", "TIME" },
		{ "symfs", 0, POPT_ARG_STRING, &flags->symfs, 0,
		  "Look below DIR for the programs of samples that have no names", "DIR" },
		POPT_TABLEEND,
	};

	memcpy(flags->table, rows, sizeof(rows));
	return (struct poptOption){ .argInfo = POPT_ARG_INCLUDE_TABLE, .arg = flags->table };
}

void series_flags_deinit(struct series_flags *flags)
{
	char *const texts[] = { flags->slice, flags->crtc, flags->pid,  flags->app,
				flags->late,  flags->idle, flags->symfs };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		free(texts[i]);
}

int flag_read_time(const char *flag, const char *text, uint64_t *ns, struct error *err)
{
	if (text && parse_time_ns(text, ns, err) < 0)
		return error_prefix(err, "%s", flag);
	if (text && !*ns)
		return error_set(err, EINVAL, "%s must be more than 0", flag);
	return 0;
}

int flag_read_count(const char *flag, const char *text, uint64_t *count, struct error *err)
{
	if (text && parse_count(text, count, err) < 0)
		return error_prefix(err, "%s", flag);
	if (*count > INT32_MAX)
		return error_set(err, EINVAL, "%s: %s is too large", flag, text);
	return 0;
}

int flag_check_reachable(const char *flag, const char *text, uint64_t ns, uint64_t idle_ns,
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

int series_flags_read(const struct series_flags *flags, struct frame_options *options,
		      struct error *err)
{
	uint64_t crtc = 0, pid = 0;

	*options = (struct frame_options){ .slice = flags->slice,
					   .symfs = flags->symfs,
					   .app = flags->app,
					   .one_crtc = flags->crtc };
	if (flag_read_time("--late", flags->late, &options->late_ns, err) < 0 ||
	    flag_read_time("--idle", flags->idle, &options->idle_ns, err) < 0 ||
	    flag_read_count("--crtc", flags->crtc, &crtc, err) < 0 ||
	    flag_read_count("--pid", flags->pid, &pid, err) < 0)
		return error_result(err);
	options->crtc = crtc;
	options->pid = pid;
	if (flags->pid && !pid)
		return error_set(err, EINVAL, "--pid must be more than 0");
	return flag_check_reachable("--late", flags->late, options->late_ns, options->idle_ns, err);
}
