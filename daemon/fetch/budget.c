#include "daemon/fetch/budget.h"

#include <errno.h>
#include <inttypes.h>

enum {
	/* A compressed size is known only by compressing, so the search settles for nearly full. */
	MAX_TRIALS = 8,
	AIM_PERCENT = 97,
	GOOD_PERCENT = 92,
	TYPICAL_RATIO = 12,
};

static int replan(struct plan *plan, struct subject *subject, uint64_t start_ns, struct error *err)
{
	plan_deinit(plan);
	return plan_make(plan, subject, start_ns, err);
}

/* Leaves the longest plan of at most `raw_bytes`, or else the shortest there is. */
static int fit_raw(struct plan *plan, struct subject *subject, uint64_t earliest_ns,
		   uint64_t raw_bytes, struct error *err)
{
	uint64_t low = earliest_ns, fits = subject->facts.interval.end_ns;

	for (uint64_t start_ns = earliest_ns; low < fits; start_ns = low + (fits - low) / 2) {
		if (replan(plan, subject, start_ns, err) < 0)
			return error_result(err);
		if (plan->size > raw_bytes)
			low = start_ns + 1;
		else if (start_ns == earliest_ns ||
			 raw_bytes - plan->size < subject->snapshot->layout.size)
			return 0;
		else
			fits = start_ns;
	}
	return replan(plan, subject, fits, err);
}

struct counter {
	const struct budget *budget;
	uint64_t bytes;
};

static int count_bytes(void *context, const void *data UNUSED, size_t size, struct error *err)
{
	struct counter *counter = context;

	counter->bytes += size;
	return *counter->budget->cancelled ? error_set(err, ECANCELED, "the daemon is stopping")
					   : 0;
}

static int too_small(const struct budget *budget, uint64_t needed, struct error *err)
{
	return error_set(err, EINVAL,
			 "max_bytes is %" PRIu64 ", but this trace takes %" PRIu64
			 " bytes even without events; allow more%s",
			 budget->max_bytes, needed, budget->compress ? "" : ", or compress it");
}

static int fit_compressed(const struct budget *budget, struct subject *subject, struct plan *plan,
			  struct error *err)
{
	const uint64_t earliest_ns = plan->excerpt.interval.start_ns;
	const uint64_t end_ns = plan->excerpt.interval.end_ns;
	uint64_t raw_fits = 0, raw_too_big = UINT64_MAX, best_ns = 0;
	double raw_bytes = (double)budget->max_bytes * TYPICAL_RATIO;

	for (int trial = 0; trial < MAX_TRIALS || !best_ns; trial++) {
		struct counter counter = { budget, 0 };

		if (fit_raw(plan, subject, earliest_ns, MIN(raw_bytes, 0x1p62), err) < 0 ||
		    plan_write(plan, subject, true, count_bytes, &counter, err) < 0)
			return error_result(err);
		if (counter.bytes <= budget->max_bytes) {
			best_ns = plan->excerpt.interval.start_ns;
			if (best_ns == earliest_ns ||
			    counter.bytes * 100.0 >= budget->max_bytes * (double)GOOD_PERCENT)
				return 0;
			raw_fits = plan->size;
		} else if (plan->excerpt.interval.start_ns == end_ns) {
			return too_small(budget, counter.bytes, err);
		} else {
			raw_too_big = plan->size;
		}
		raw_bytes =
			(double)plan->size * budget->max_bytes / counter.bytes * AIM_PERCENT / 100;
		if (raw_bytes <= raw_fits || raw_bytes >= raw_too_big || trial >= MAX_TRIALS / 2)
			raw_bytes = raw_too_big == UINT64_MAX ? 2.0 * raw_fits
							      : raw_fits / 2.0 + raw_too_big / 2.0;
	}
	return replan(plan, subject, best_ns, err);
}

int budget_fit(const struct budget *budget, struct subject *subject, struct plan *plan,
	       struct error *err)
{
	/* What zstd adds to data that it cannot shrink is far below a hundredth. */
	if (plan->size + (budget->compress ? plan->size / 100 + 64 : 0) <= budget->max_bytes)
		return 0;
	if (budget->compress)
		return fit_compressed(budget, subject, plan, err);
	if (fit_raw(plan, subject, plan->excerpt.interval.start_ns, budget->max_bytes, err) < 0)
		return error_result(err);
	return plan->size > budget->max_bytes ? too_small(budget, plan->size, err) : 0;
}
