/* The selected samples of a trace, added up as a call tree and by function. */
#pragma once

#include <glib.h>

#include "analysis/read/trace.h"
#include "analysis/samples/samples.h"

/* A thread is selected if anything here matches it, or if all four are empty. */
struct profile_options {
	GArray *pids, *tids;         /* of int32_t */
	char **processes, **threads; /* name patterns, ended by NULL; or NULL */
	const char *symfs;
	const char *event; /* of perf.data; NULL for all */
	bool per_thread;   /* puts a node for the thread below that of its process */
};

struct profile_node {
	const char *name;
	const struct code_function *function; /* NULL for the root, a process or a thread */
	uint64_t self, total;
	struct profile_node *parent;
	GPtrArray *children; /* by name; NULL without any */
};

struct profile_row {
	const struct code_function *function;
	uint64_t self;  /* samples in which it was running, or what was inlined into it */
	uint64_t total; /* samples in which it was on the stack, however often */
};

struct profile {
	struct profile_node root;  /* its total is the number of selected samples */
	GArray *rows;              /* by falling `self`, then `total` */
	uint32_t depth;            /* of the deepest node; the root's is 0 */
	uint64_t start_ns, end_ns; /* of the first and last selected sample */
	uint64_t user_stacks, cut_short, not_unwound;
	uint64_t lost, gaps; /* of all threads: lost samples; intervals without sampling */
	GPtrArray *warnings; /* of text */
	GPtrArray *events;   /* the names of those that perf.data sampled, selected or not */
	struct samples *samples;
};

/* Reads the trace's current window. The trace must outlive the result. */
int profile_new(struct trace *trace, const struct profile_options *options,
		struct profile **profile, struct error *err);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

static inline double profile_percent(const struct profile *profile, uint64_t samples)
{
	return 100.0 * (double)samples / (double)profile->root.total;
}

/* The ways to show it, in profile_text.c and profile_svg.c. `top` limits the rows; 0 does not. */
void profile_print_table(const struct profile *profile, uint64_t top, FILE *out);
void profile_print_json(const struct profile *profile, uint64_t top, FILE *out);
void profile_print_folded(const struct profile *profile, FILE *out);
void profile_print_svg(const struct profile *profile, FILE *out);
