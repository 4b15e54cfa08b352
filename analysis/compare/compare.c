#include "analysis/compare/compare.h"

#include <math.h>

#include "analysis/compare/statistics.h"
#include "analysis/model/sorted.h"

/* The chance of a false alarm, which the measures and the series share. */
#define ALPHA 0.05
#define SHOWN_ALPHA 0.05
/* A change matters from half of these, and `same` rules out the whole of them. */
#define MEAN_STEP 0.10 /* of the time before */
#define LATE_STEP 3.0  /* of a hundred frames */
#define LEAST_GROWTH_MS 0.005

enum {
	FEWEST_FRAMES = 100,
	SHOWN_GROWTHS = 5,
};

const char *change_name(enum change change)
{
	return (const char *const[]){ "same", "better", "inconclusive", "worse" }[change];
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

static GArray *all_times(const struct pacing *pacing)
{
	GArray *times = NEW_ARRAY(double);

	for (size_t i = 0; i < pacing->times->len; i++)
		g_array_append_vals(times, ((GArray *)pacing->times->pdata[i])->data,
				    ((GArray *)pacing->times->pdata[i])->len);
	g_array_sort(times, compare_doubles);
	return times;
}

static double rank_of(const GArray *times, unsigned int percent)
{
	return times->len
		       ? g_array_index(times, double, ((size_t)times->len * percent + 99) / 100 - 1)
		       : NAN;
}

static enum change judge(struct measure *measure, GPtrArray *before, GPtrArray *after, double step,
			 double alpha)
{
	const struct estimate sides[SIDES] = { estimate_mean(before), estimate_mean(after) };
	const struct estimate difference = estimate_difference(sides[BEFORE], sides[AFTER]);
	const double size = fabs(difference.mean), margin = estimate_margin(difference, alpha);

	for (size_t side = 0; side < SIDES; side++) {
		measure->values[side] = sides[side].mean;
		measure->margins[side] = estimate_margin(sides[side], SHOWN_ALPHA);
	}
	measure->margin = estimate_margin(difference, SHOWN_ALPHA);
	if ((size > margin && size >= step / 2) ||
	    estimate_clearance(sides[BEFORE], sides[AFTER], alpha) >= step / 2)
		return difference.mean > 0 ? CHANGE_WORSE : CHANGE_BETTER;
	return size + measure->margin < step ? CHANGE_SAME : CHANGE_INCONCLUSIVE;
}

static void describe(struct pair *pair, enum side_index side)
{
	const GArray *times = pair->times[side];
	const double values[MEASURE_COUNT] = {
		[MEASURE_FPS] = 1000 / pair->measures[MEASURE_MEAN].values[side],
		[MEASURE_P50] = rank_of(times, 50),
		[MEASURE_P95] = rank_of(times, 95),
		[MEASURE_P99] = rank_of(times, 99),
		[MEASURE_WORST] = rank_of(times, 100),
		[MEASURE_FREEZES] = (double)pair->pacings[side]->freezes,
		[MEASURE_FRAMES] = times->len,
	};

	for (size_t i = JUDGED_MEASURES; i < MEASURE_COUNT; i++) {
		pair->measures[i].values[side] = values[i];
		pair->measures[i].margins[side] = pair->measures[i].margin = NAN;
	}
}

static struct pair pair_of(const struct pacing *before, const struct pacing *after, double alpha,
			   GPtrArray *reasons)
{
	struct pair pair = { { before, after },
			     { all_times(before), all_times(after) },
			     .measures = {
				     [MEASURE_MEAN] = { "mean_ms", "Mean frame, ms",
							.decimals = 2 },
				     [MEASURE_LATE] = { "late_percent", "Late frames, %",
							.decimals = 2 },
				     [MEASURE_FPS] = { "fps", "FPS", .decimals = 1 },
				     [MEASURE_P50] = { "p50_ms", "p50, ms", .decimals = 1 },
				     [MEASURE_P95] = { "p95_ms", "p95, ms", .decimals = 1 },
				     [MEASURE_P99] = { "p99_ms", "p99, ms", .decimals = 1 },
				     [MEASURE_WORST] = { "worst_ms", "Worst, ms", .decimals = 1 },
				     [MEASURE_FREEZES] = { "freezes", .title = "Freezes" },
				     [MEASURE_FRAMES] = { "frames", .title = "Frames" },
			     } };
	const enum change changes[JUDGED_MEASURES] = {
		judge(&pair.measures[MEASURE_MEAN], before->times, after->times,
		      MEAN_STEP * estimate_mean(before->times).mean, alpha),
		judge(&pair.measures[MEASURE_LATE], before->lates, after->lates, LATE_STEP, alpha),
	};
	const size_t frames = MIN(before->frames, after->frames);

	describe(&pair, BEFORE);
	describe(&pair, AFTER);
	pair.change = frames < FEWEST_FRAMES ? CHANGE_INCONCLUSIVE
					     : MAX(changes[MEASURE_MEAN], changes[MEASURE_LATE]);
	/* Halving the late frames may leave their number uncertain, and the gain beyond doubt. */
	if (frames >= FEWEST_FRAMES && pair.change == CHANGE_INCONCLUSIVE &&
	    MIN(changes[MEASURE_MEAN], changes[MEASURE_LATE]) == CHANGE_BETTER)
		pair.change = CHANGE_BETTER;
	if (frames < FEWEST_FRAMES)
		g_ptr_array_add(reasons,
				g_strdup_printf("%s: one side has %zu frames, and %d are needed",
						before->name, frames, FEWEST_FRAMES));
	for (size_t i = 0; frames >= FEWEST_FRAMES && i < JUDGED_MEASURES; i++)
		if (changes[i] == pair.change && changes[i] != CHANGE_SAME)
			g_ptr_array_add(reasons,
					g_strdup_printf("%s: %s %s", before->name,
							i == MEASURE_MEAN
								? "the mean frame"
								: "the share of late frames",
							changes[i] == CHANGE_WORSE ? "grew"
							: changes[i] == CHANGE_BETTER
								? "shrank"
								: "varies too much to tell; record "
								  "for longer, or more runs"));
	return pair;
}

/* A window that draws now and then says nothing of pacing. */
static bool matters(const struct pacing *pacing)
{
	return pacing && pacing->animates && pacing->frames >= FEWEST_FRAMES;
}

static void find_pairs(struct comparison *comparison, const struct side sides[SIDES])
{
	size_t count = 0;

	for (size_t side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < sides[side].pacings->len; i++) {
			const struct pacing *own = sides[side].pacings->pdata[i];
			const struct pacing *other = side_find(&sides[!side], own->name);

			count += side == BEFORE && other && (matters(own) || matters(other));
			if (other || !matters(own))
				continue;
			g_ptr_array_add(comparison->reasons,
					g_strdup_printf("%s has frames only %s; --app or --crtc "
							"chooses what to compare",
							own->name,
							side == BEFORE ? "before" : "after"));
			/* One that has stopped drawing may be the regression. */
			if (side == BEFORE)
				comparison->change = CHANGE_INCONCLUSIVE;
		}
	}
	for (size_t i = 0; i < sides[BEFORE].pacings->len; i++) {
		const struct pacing *before = sides[BEFORE].pacings->pdata[i];
		const struct pacing *after = side_find(&sides[AFTER], before->name);

		if (!after || (count && !matters(before) && !matters(after)))
			continue;

		const struct pair pair =
			pair_of(before, after, ALPHA / JUDGED_MEASURES / (double)MAX(count, 1),
				comparison->reasons);

		g_array_append_val(comparison->pairs, pair);
		comparison->change = MAX(comparison->change, pair.change);
	}
}

static int by_change(const void *a, const void *b)
{
	return COMPARE(((const struct pair *)b)->change, ((const struct pair *)a)->change);
}

static int by_growth(const void *a, const void *b)
{
	const struct growth *left = a, *right = b;

	return COMPARE(right->ms[AFTER] - right->ms[BEFORE], left->ms[AFTER] - left->ms[BEFORE])
		       ?: strcmp(left->name, right->name);
}

/* Every cause is listed, and of the rest those that grew most. */
static void find_growths(GArray *growths, const struct side sides[SIDES], enum spending kind,
			 const struct pair *pair)
{
	for (size_t side = 0; side < SIDES; side++) {
		GHashTableIter each;
		void *name;

		for (g_hash_table_iter_init(&each, sides[side].spent[kind]);
		     g_hash_table_iter_next(&each, &name, NULL);) {
			struct growth growth = { .name = name };

			if (side == AFTER && g_hash_table_contains(sides[BEFORE].spent[kind], name))
				continue;
			for (size_t of = 0; of < SIDES; of++) {
				const double *ms = g_hash_table_lookup(sides[of].spent[kind], name);

				growth.ms[of] =
					ms ? *ms / (double)MAX(pair->pacings[of]->frames, 1) : 0;
			}
			if (kind == SPENT_ON_CAUSES ||
			    growth.ms[AFTER] >=
				    growth.ms[BEFORE] * (1 + MEAN_STEP / 2) + LEAST_GROWTH_MS)
				g_array_append_val(growths, growth);
		}
	}
	g_array_sort(growths, by_growth);
	if (kind != SPENT_ON_CAUSES)
		g_array_set_size(growths, MIN(growths->len, SHOWN_GROWTHS));
}

struct comparison comparison_make(const struct side sides[SIDES])
{
	struct comparison comparison = { .runs = { sides[BEFORE].runs, sides[AFTER].runs },
					 .pairs = NEW_ARRAY(struct pair),
					 .reasons = g_ptr_array_new_with_free_func(g_free) };

	find_pairs(&comparison, sides);
	g_array_sort(comparison.pairs, by_change);
	if (!comparison.pairs->len) {
		g_ptr_array_add(comparison.reasons,
				g_strdup("no display or program has frames on both sides"));
		comparison.change = CHANGE_INCONCLUSIVE;
	}
	for (size_t side = 0; side < SIDES; side++) {
		for (size_t i = 0; i < sides[side].doubts->len; i++) {
			g_ptr_array_insert(comparison.reasons, 0,
					   g_strdup(sides[side].doubts->pdata[i]));
			comparison.change = CHANGE_INCONCLUSIVE;
		}
	}
	for (enum spending kind = 0; kind < SPENDING_KINDS; kind++) {
		comparison.growths[kind] = NEW_ARRAY(struct growth);
		if (comparison.pairs->len)
			find_growths(comparison.growths[kind], sides, kind,
				     (struct pair *)comparison.pairs->data);
	}
	return comparison;
}

void comparison_deinit(struct comparison *comparison)
{
	for (size_t i = 0; i < comparison->pairs->len; i++)
		for (size_t side = 0; side < SIDES; side++)
			g_array_unref(g_array_index(comparison->pairs, struct pair, i).times[side]);
	for (size_t kind = 0; kind < SPENDING_KINDS; kind++)
		g_array_unref(comparison->growths[kind]);
	g_array_unref(comparison->pairs);
	g_ptr_array_unref(comparison->reasons);
}
