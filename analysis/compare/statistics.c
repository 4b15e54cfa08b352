#include "analysis/compare/statistics.h"

#include <math.h>

enum {
	MOST_BATCHES = 20,
	SHORTEST_BATCH = 10,
	FEWEST_BATCHES = 6,
	FEWEST_RUNS = 3, /* to tell how much runs differ */
};

/* Twenty independent batches often seem this much alike by chance. */
#define CHANCE_CORRELATION 0.2
#define MOST_CORRELATION 0.8

static double mean_of(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	return count ? sum / (double)count : 0;
}

/* The sum of the products of deviations `lag` apart. */
static double products(const double *values, size_t count, size_t lag)
{
	const double mean = mean_of(values, count);
	double sum = 0;

	for (size_t i = lag; i < count; i++)
		sum += (values[i] - mean) * (values[i - lag] - mean);
	return sum;
}

/* By the means of consecutive batches, widened where even those are correlated. */
static struct estimate estimate_run(const GArray *run)
{
	const double *values = (const double *)run->data;
	const size_t count = MIN(run->len / SHORTEST_BATCH, MOST_BATCHES);
	struct estimate estimate = { .mean = mean_of(values, run->len) };
	double means[MOST_BATCHES];

	if (count < 2)
		return estimate;
	for (size_t i = 0; i < count; i++)
		means[i] = mean_of(values + i * run->len / count,
				   (i + 1) * run->len / count - i * run->len / count);

	const double squares = products(means, count, 0);
	const double correlation =
		squares > 0 ? CLAMP(products(means, count, 1) / squares - CHANCE_CORRELATION, 0,
				    MOST_CORRELATION)
			    : 0;

	estimate.freedom = (double)count - 1;
	estimate.variance = squares / estimate.freedom / (double)count *
			    (1 + 2 * correlation / (1 - correlation));
	return estimate;
}

struct estimate estimate_mean(const GPtrArray *runs)
{
	g_autofree double *means = g_new(double, runs->len + 1);
	const double count = runs->len;
	struct estimate estimate = { 0 };

	for (size_t i = 0; i < runs->len; i++) {
		const struct estimate run = estimate_run(runs->pdata[i]);

		means[i] = run.mean;
		estimate.lowest = i ? MIN(estimate.lowest, run.mean) : run.mean;
		estimate.highest = i ? MAX(estimate.highest, run.mean) : run.mean;
		estimate.variance += run.variance / count / count;
		estimate.freedom += run.freedom;
	}
	estimate.mean = mean_of(means, runs->len);
	estimate.runs = runs->len;
	if (estimate.freedom < FEWEST_BATCHES - 1) {
		estimate.freedom = 0;
	} else if (runs->len >= FEWEST_RUNS &&
		   products(means, runs->len, 0) / (count - 1) / count > estimate.variance) {
		estimate.variance = products(means, runs->len, 0) / (count - 1) / count;
		estimate.freedom = count - 1;
	}
	return estimate;
}

/* Welch and Satterthwaite. */
struct estimate estimate_difference(struct estimate before, struct estimate after)
{
	struct estimate difference = { after.mean - before.mean, before.variance + after.variance,
				       .freedom = MIN(before.freedom, after.freedom) };

	if (difference.freedom > 0 && difference.variance > 0)
		difference.freedom =
			pow(difference.variance, 2) / (pow(before.variance, 2) / before.freedom +
						       pow(after.variance, 2) / after.freedom);
	return difference;
}

double estimate_margin(struct estimate estimate, double alpha)
{
	const double n = estimate.freedom;
	double low = 0, z = 8;

	if (n <= 0)
		return NAN;
	while (z - low > 1e-6)
		*(erfc((low + z) / 2 / M_SQRT2) > alpha ? &low : &z) = (low + z) / 2;

	/* Student's t, by Fisher's expansion. */
	const double t =
		z + (pow(z, 3) + z) / (4 * n) +
		(5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * n * n) +
		(3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / (384 * n * n * n);

	return t * sqrt(estimate.variance);
}

double estimate_clearance(struct estimate before, struct estimate after, double alpha)
{
	struct estimate steadier = before.variance < after.variance ? before : after;
	const double gap = MAX(after.lowest - before.highest, before.lowest - after.highest);

	if (MIN(before.runs, after.runs) < FEWEST_RUNS)
		return 0;
	steadier.variance *= 2;
	steadier.freedom = MIN(steadier.freedom, (double)steadier.runs - 1);
	return gap > estimate_margin(steadier, alpha / 2) ? gap : 0;
}
