/* The subcommands, and what they share. Each takes its name as argv[0], and returns the status. */
#pragma once

#include "analysis/read/trace.h"
#include "common/util/cli.h"
#include "common/util/units.h"

int command_convert(int argc, const char **argv);
int command_flame(int argc, const char **argv);
int command_frames(int argc, const char **argv);
int command_info(int argc, const char **argv);
int command_query(int argc, const char **argv);
int command_dump(int argc, const char **argv);
int command_compare(int argc, const char **argv);
int command_digest_save(int argc, const char **argv);
int command_rank_digests(int argc, const char **argv);

/* --from and --to, as typed. */
struct window_options {
	char *from, *to;
};

/* Rows of a popt table. */
/* clang-format off */
#define WINDOW_OPTIONS(options) \
	{ "from", 0, POPT_ARG_STRING, &(options)->from, 0, \
	  "Start at TIME on the trace's clock; +TIME counts from its start, -TIME from its end", \
	  "TIME" }, \
	{ "to", 0, POPT_ARG_STRING, &(options)->to, 0, "End before TIME", "TIME" }
/* clang-format on */

void window_options_deinit(struct window_options *options);

/*
 * Works out the window without applying it. Returns 0, or an exit status after saying what is
 * wrong. Leaves the trace rewound.
 */
int window_options_resolve(const struct window_options *options, const struct cli *cli,
			   struct trace *trace, struct window *window);

/* Prints what was wrong with the file on standard error. */
void report_warnings(const struct trace *trace);
/* Prints the trace's warnings and its loss on standard error. Call it once, when done. */
void report_damage(struct trace *trace);
/* Warns on standard error if most of its stacks are cut short. Leaves the trace rewound. */
void report_short_stacks(struct trace *trace);
