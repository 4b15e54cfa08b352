/* Whether pacing got worse from one side to the other, and what grew. See docs/gates.md. */
#pragma once

#include <stdio.h>

#include "analysis/compare/side.h"

/* In rising order of precedence. */
enum change {
	CHANGE_SAME,
	CHANGE_BETTER,
	CHANGE_INCONCLUSIVE,
	CHANGE_WORSE,
};

const char *change_name(enum change change);

enum side_index {
	BEFORE,
	AFTER,
	SIDES
};

enum measure_id {
	MEASURE_MEAN,
	MEASURE_LATE,
	MEASURE_FPS,
	MEASURE_P50,
	MEASURE_P95,
	MEASURE_P99,
	MEASURE_WORST,
	MEASURE_FREEZES,
	MEASURE_FRAMES,
	MEASURE_COUNT,
	JUDGED_MEASURES = MEASURE_FPS,
};

struct measure {
	const char *key, *title;
	int decimals;
	double values[SIDES];
	/* Half-widths of intervals; NAN where there is none. The second is that of the difference.
	 */
	double margins[SIDES], margin;
};

struct pair {
	const struct pacing *pacings[SIDES];
	GArray *times[SIDES]; /* double: the ms of every frame, sorted */
	struct measure measures[MEASURE_COUNT];
	enum change change;
};

/* In ms for each frame of the first pair. */
struct growth {
	const char *name;
	double ms[SIDES];
};

/* It borrows from its sides. */
struct comparison {
	enum change change;
	size_t runs[SIDES];
	GArray *pairs;                   /* struct pair, the one that decides first */
	GArray *growths[SPENDING_KINDS]; /* struct growth, most first */
	GPtrArray *reasons;
};

struct comparison comparison_make(const struct side sides[SIDES]);
void comparison_deinit(struct comparison *comparison);

/* Each takes a struct comparison. */
void comparison_print_text(FILE *out, const void *comparison);
void comparison_print_markdown(FILE *out, const void *comparison);
void comparison_print_json(FILE *out, const void *subject);
void comparison_print_page(FILE *out, const void *comparison);
