#include "analysis/frames/causes/whereabouts.h"

#include <inttypes.h>

#include "analysis/frames/causes/tally.h"
#include "analysis/model/sorted.h"

enum {
	SHOWN_SLICES = 4,     /* the innermost */
	SEARCHED_SLICES = 64, /* of those that end next */
	SHOWN_FUNCTIONS = 3,
	SHOWN_CALLERS = 3,
	SHOWN_PATH_END = 6,
	LEAST_PERCENT = 5,
	LEAST_GROWTH = 5, /* in samples; less may be chance */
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
	struct tape *slices = history ? history->slices : NULL;
	const size_t first =
		slices ? TAPE_FIRST_FROM(slices, struct named_span, end_ns, middle_ns) : 0;

	for (size_t i = first; slices && i < MIN(tape_length(slices), first + SEARCHED_SLICES);
	     i++) {
		const struct named_span *slice = TAPE_AT(slices, struct named_span, i);

		if (overlap_ns(slice->start_ns, slice->end_ns, step->start_ns, step->end_ns) >
			    step_duration_ns(step) / 2 &&
		    g_pattern_match_simple(glob, timeline_slice_name(timeline, slice)))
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
	for (size_t i = TAPE_FIRST_FROM(history->slices, struct named_span, end_ns, start_ns);
	     i < tape_length(history->slices) && shown < SHOWN_SLICES; i++) {
		const struct named_span *slice = TAPE_PEEK(history->slices, struct named_span, i);

		if (minus(slice->end_ns, end_ns) > end_ns - start_ns)
			break;
		if (slice->end_ns - slice->start_ns < least_ns ||
		    (inner && slice->start_ns > inner->start_ns) ||
		    time_within(steps, slice) < MAX(least_ns, 1))
			continue;
		if (shown++)
			g_string_prepend(text, " > ");
		inner = TAPE_AT(history->slices, struct named_span, i);
		g_string_prepend(text, timeline_slice_name(timeline, inner));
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
	for (; stack && (stack = stack->caller) && *stack->function->name != '[' &&
	       shown < SHOWN_CALLERS;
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
		struct tape *samples = history->samples;
		const struct step *step = step_at(steps, n);
		size_t last = TAPE_FIRST_FROM(samples, struct stack_sample, ts_ns, step->end_ns);

		for (size_t i =
			     TAPE_FIRST_FROM(samples, struct stack_sample, ts_ns, step->start_ns);
		     i < last; i++) {
			const struct call_stack *stack =
				TAPE_PEEK(samples, struct stack_sample, i)->stack;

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

/* Counts each sample of that time for its stack, and for every caller's. */
static uint64_t count_paths(struct tally *paths, struct tape *samples, uint64_t start_ns,
			    uint64_t end_ns)
{
	const size_t first = TAPE_FIRST_FROM(samples, struct stack_sample, ts_ns, start_ns);
	const size_t last = TAPE_FIRST_FROM(samples, struct stack_sample, ts_ns, end_ns);

	for (size_t i = first; i < last; i++)
		for (const struct call_stack *stack =
			     TAPE_PEEK(samples, struct stack_sample, i)->stack;
		     stack; stack = stack->caller)
			tally_add(paths, stack, 1);
	return minus(last, first);
}

/* From main(), where the stack has it. Of a long path, the middle is left out. */
static void append_path(GString *text, const struct call_stack *stack)
{
	const struct call_stack *outermost = stack;

	while (outermost->caller && strcmp(outermost->function->name, "main") != 0)
		outermost = outermost->caller;
	for (const struct call_stack *each = stack; each != outermost->caller;
	     each = each->caller) {
		const uint32_t below = stack->depth - each->depth,
			       above = each->depth - outermost->depth;

		if (below > SHOWN_PATH_END && above >= SHOWN_PATH_END)
			continue;
		g_string_prepend(text, below ? " > " : "");
		g_string_prepend(text, below == SHOWN_PATH_END && above > SHOWN_PATH_END
					       ? "..."
					       : each->function->name);
	}
}

char *whereabouts_growth(const struct habits *habits, GArray *steps)
{
	const struct thread_history *history =
		timeline_thread(habits->timeline, step_at(steps, 0)->thread);
	CLEANUP(tally_deinit) struct tally late = { 0 }, usual = { 0 };
	const double frames = habits->on_time->len;
	const struct call_stack *deepest = NULL;
	double growth = 0;

	if (!history || !habits->on_time->len)
		return NULL;
	for (size_t i = 0; i < steps->len; i++)
		growth += (double)count_paths(&late, history->samples, step_at(steps, i)->start_ns,
					      step_at(steps, i)->end_ns);
	for (size_t i = 0; late.total && i < habits->on_time->len; i++) {
		const struct interval *frame = &g_array_index(habits->on_time, struct interval, i);

		growth -= (double)count_paths(&usual, history->samples, frame->start_ns,
					      frame->end_ns) /
			  frames;
	}
	for (size_t i = 0; late.shares && growth >= LEAST_GROWTH && i < late.shares->len; i++) {
		const struct share *share = &g_array_index(late.shares, struct share, i);
		const struct call_stack *stack = share->owner;

		if ((double)share->amount - (double)tally_amount(&usual, stack) / frames >
			    growth * 0.6 &&
		    (!deepest || stack->depth > deepest->depth))
			deepest = stack;
	}
	if (!deepest || !deepest->caller)
		return NULL;

	GString *text = g_string_new(NULL);

	append_path(text, deepest);
	g_string_append_printf(text, ", %" PRIu64 " samples (usually %.1f)",
			       tally_amount(&late, deepest),
			       (double)tally_amount(&usual, deepest) / frames);
	return g_string_free(text, false);
}
