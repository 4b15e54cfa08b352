#include "analysis/frames/causes/pacing.h"

#include "analysis/frames/causes/tally.h"
#include "analysis/frames/causes/whereabouts.h"

static uint64_t with_slack(uint64_t ns)
{
	return ns + ns / 8;
}

/* A compositor whose timer is nearly always due at once still has it, and waits for it after a
 * miss. */
static bool uses_timers(struct habits *habits, const struct thread *thread)
{
	const struct routine routine = habits_routine(habits, thread);

	/* Those who pass on the tick of a vsync do so before the work of any frame. */
	if (habits->on_demand && habits->drawer && thread &&
	    thread->process != habits->drawer->process)
		return true;
	return !habits->on_time->len || routine.longest_timer_ns ||
	       (routine.takes_turns && routine.reads_flips) || thread_is_kernel(thread);
}

static bool waits_for_buffer(const struct habits *habits, const struct step *step)
{
	const struct named_span *slice = whereabouts_slice_named(
		habits->timeline, step->waiter ?: step->thread, step, BUFFER_WAIT_SLICE);

	return slice && slice->end_ns - slice->start_ns <= with_slack(habits->refresh_ns);
}

static bool is_wait(const struct step *step)
{
	return step->kind == STEP_SLEEP || step->kind == STEP_TIMER || step->kind == STEP_FENCE;
}

void pacing_mark(struct habits *habits, GArray *path)
{
	CLEANUP(tally_deinit) struct tally timers = { 0 };

	for (size_t i = 0; i < path->len; i++)
		if (step_at(path, i)->kind == STEP_TIMER && !step_at(path, i)->paced)
			tally_add(&timers, step_at(path, i)->thread,
				  step_duration_ns(step_at(path, i)));
	for (size_t i = 0; i < path->len; i++) {
		struct step *step = step_at(path, i);

		if (step->kind == STEP_DISPLAY)
			step->paced = step_duration_ns(step) <= with_slack(habits->period_ns);
		else if (habits->timeline->has.buffer_waits && is_wait(step) &&
			 waits_for_buffer(habits, step))
			step->paced = true;
		else if (step->kind == STEP_TIMER && uses_timers(habits, step->thread))
			step->paced |= tally_amount(&timers, step->thread) <=
				       habits_routine(habits, step->thread).timer_ns +
					       with_slack(habits->period_ns);
	}
}

/* From the step `index`, which is not paced, both ways. */
static struct stint stint_around(GArray *path, size_t index)
{
	size_t latest = index, earliest = index;

	while (latest && !step_at(path, latest - 1)->paced)
		latest--;
	while (earliest + 1 < path->len && !step_at(path, earliest + 1)->paced)
		earliest++;
	return (struct stint){ step_at(path, earliest)->start_ns, step_at(path, latest)->end_ns,
			       step_at(path, earliest)->thread };
}

struct stint pacing_stint_at(GArray *path, uint64_t ts_ns)
{
	for (size_t i = 0; i < path->len; i++)
		if (step_at(path, i)->start_ns < ts_ns && ts_ns <= step_at(path, i)->end_ns &&
		    !step_at(path, i)->paced)
			return stint_around(path, i);
	return (struct stint){ 0 };
}

struct stint pacing_last_stint(GArray *path)
{
	for (size_t i = 0; i < path->len; i++)
		if (!step_at(path, i)->paced)
			return stint_around(path, i);
	return (struct stint){ 0 };
}
