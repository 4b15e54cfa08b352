/* What is kept of the runs on one side of a comparison. Traces are read one at a time. */
#pragma once

#include <glib.h>

#include "analysis/frames/frames.h"

/* The frames of one display, or of the programs of one name. */
struct pacing {
	char *name;       /* UTF-8 */
	GPtrArray *times; /* for each run that has it, a GArray of double: each frame's ms */
	GPtrArray *lates; /* the same, with 100 for a late frame and else 0 */
	size_t frames, freezes;
	bool animates;
};

enum spending {
	SPENT_ON_CAUSES, /* time lost */
	SPENT_BY_THREADS,
	SPENT_IN_SLICES,
	SPENT_IN_FUNCTIONS,
	SPENDING_KINDS,
};

struct side {
	size_t runs;
	GPtrArray *pacings;                /* in order of appearance */
	GHashTable *spent[SPENDING_KINDS]; /* a name in UTF-8 to a double: ms in all runs */
	GPtrArray *doubts;                 /* sentences on why it cannot be judged */
};

/* `path` is a trace, or a folder of them. Deinitialise the side either way. */
int side_load(struct side *side, const char *path, const struct frame_options *options,
	      struct error *err);
void side_deinit(struct side *side);

/* NULL if there is none. */
struct pacing *side_find(const struct side *side, const char *name);
