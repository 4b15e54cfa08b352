#include "analysis/frames/causes/whereabouts.h"

#include <inttypes.h>

#include "analysis/frames/causes/tally.h"
#include "analysis/model/sorted.h"

enum {
	SHOWN_SLICES = 4,     /* the innermost */
	SEARCHED_SLICES = 64, /* of those that end next */
	SHOWN_FUNCTIONS = 3,
	SHOWN_CALLERS = 3,
	LEAST_PERCENT = 5,
};

static uint64_t time_within(GArray *steps, const struct named_span *slice)
{
	uint64_t ns = 0;

	for (size_t i = 0; i < steps->len; i++)
		ns += overlap_ns(slice->start_ns, slice->end_ns, step_at(steps, i)->start_ns,
				 step_at(steps, i)->end_ns);
	return ns;
}

const struct named_span *whereabouts_slice_named(const struct timeline *timeline,
						 const struct thread *thread,
						 const struct step *step, const char *glob)
{
	const struct thread_history *history = timeline_thread(timeline, thread);
	const uint64_t middle_ns = step->start_ns + step_duration_ns(step) / 2;
	GArray *slices = history ? history->slices : NULL;
	const size_t first = slices ? FIRST_FROM(slices, struct named_span, end_ns, middle_ns) : 0;

	for (size_t i = first; slices && i < MIN(slices->len, first + SEARCHED_SLICES); i++) {
		const struct named_span *slice = &g_array_index(slices, struct named_span, i);

		if (overlap_ns(slice->start_ns, slice->end_ns, step->start_ns, step->end_ns) >
			    step_duration_ns(step) / 2 &&
		    g_pattern_match_simple(glob, slice->name))
			return slice;
	}
	return NULL;
}

char *whereabouts_slices(const struct timeline *timeline, GArray *steps, uint64_t least_ns)
{
	const struct thread_history *history = timeline_thread(timeline, step_at(steps, 0)->thread);
	const struct named_span *inner = NULL;
	g_autoptr(GString) text = g_string_new(NULL);
	size_t shown = 0;

	if (!history)
		return NULL;

	uint64_t start_ns = step_at(steps, steps->len - 1)->start_ns;
	uint64_t end_ns = step_at(steps, 0)->end_ns;

	/* In the order of their ends, a slice comes before those that hold it. One that outlasts
	 * the steps by as much again is a program's main loop, and says nothing. */
	for (size_t i = FIRST_FROM(history->slices, struct named_span, end_ns, start_ns);
	     i < history->slices->len && shown < SHOWN_SLICES; i++) {
		const struct named_span *slice =
			&g_array_index(history->slices, struct named_span, i);

		if (minus(slice->end_ns, end_ns) > end_ns - start_ns)
			break;
		if (slice->end_ns - slice->start_ns < least_ns ||
		    (inner && slice->start_ns > inner->start_ns) ||
		    time_within(steps, slice) < MAX(least_ns, 1))
			continue;
		if (shown++)
			g_string_prepend(text, " > ");
		g_string_prepend(text, slice->name);
		inner = slice;
	}
	return shown ? g_strdup(text->str) : NULL;
}

static void append_callers(GString *text, struct tally *stacks, const void *function)
{
	const struct call_stack *stack;
	size_t shown = 0;

	for (size_t rank = 0; (stack = tally_rank(stacks, rank).owner); rank++)
		if (stack->function == function)
			break;
	for (; stack && (stack = stack->caller) && stack->function->named && shown < SHOWN_CALLERS;
	     shown++)
		g_string_append_printf(text, "%s%s", shown ? " < " : " (called from ",
				       stack->function->name);
	if (shown)
		g_string_append_c(text, ')');
}

char *whereabouts_functions(const struct timeline *timeline, GArray *steps)
{
	const struct thread_history *history = timeline_thread(timeline, step_at(steps, 0)->thread);
	CLEANUP(tally_deinit) struct tally functions = { 0 }, stacks = { 0 };

	for (size_t n = 0; history && n < steps->len; n++) {
		GArray *samples = history->samples;
		const struct step *step = step_at(steps, n);
		size_t last = FIRST_FROM(samples, struct stack_sample, ts_ns, step->end_ns);

		for (size_t i = FIRST_FROM(samples, struct stack_sample, ts_ns, step->start_ns);
		     i < last; i++) {
			const struct call_stack *stack =
				g_array_index(samples, struct stack_sample, i).stack;

			tally_add(&functions, stack->function, 1);
			tally_add(&stacks, stack, 1);
		}
	}
	if (!functions.total)
		return NULL;

	GString *text = g_string_new(NULL);

	for (size_t rank = 0; rank < SHOWN_FUNCTIONS; rank++) {
		struct share share = tally_rank(&functions, rank);
		const struct code_function *function = share.owner;
		uint64_t percent = (share.amount * 100 + functions.total / 2) / functions.total;

		if (!function || (rank && percent < LEAST_PERCENT))
			break;
		g_string_append_printf(text, "%s%s %" PRIu64 "%%", rank ? ", " : "", function->name,
				       percent);
		if (!rank)
			append_callers(text, &stacks, function);
	}
	g_string_append_printf(text, "; %" PRIu64 " sample%s", functions.total,
			       functions.total == 1 ? "" : "s");
	return g_string_free(text, false);
}
