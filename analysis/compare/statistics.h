/* Means of series whose neighbours are alike, and how far they can be trusted. docs/gates.md has
 * the method. */
#pragma once

#include <glib.h>

struct estimate {
	double mean;
	double variance;        /* of the mean */
	double freedom;         /* degrees of it; 0 where there are too few values to tell */
	double lowest, highest; /* of the means of its runs */
	size_t runs;
};

/* `runs` holds a GArray of double for each run, in the order of time. */
struct estimate estimate_mean(const GPtrArray *runs);
/* after - before */
struct estimate estimate_difference(struct estimate before, struct estimate after);
/* The half-width of the interval that misses the truth with the chance `alpha`. */
double estimate_margin(struct estimate estimate, double alpha);
/*
 * The distance between the two sides' nearest runs, if equal builds would hardly give it; else 0.
 * A regression often makes runs erratic too, and their spread must not hide it.
 */
double estimate_clearance(struct estimate before, struct estimate after, double alpha);
