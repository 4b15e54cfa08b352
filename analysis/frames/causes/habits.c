#include "analysis/frames/causes/habits.h"

#include "analysis/model/sorted.h"
#include "common/util/units.h"

void habits_deinit(struct habits *habits)
{
	g_clear_pointer(&habits->routines, g_hash_table_unref);
	g_clear_pointer(&habits->on_time, g_array_unref);
}

static const struct interval *on_time_at(const struct habits *habits, size_t index)
{
	return &g_array_index(habits->on_time, struct interval, index);
}

static bool woken_during(struct tape *states, const struct thread *waker,
			 const struct interval *frame)
{
	for (size_t i = TAPE_FIRST_FROM(states, struct state_span, end_ns, frame->start_ns);
	     i < tape_length(states); i++) {
		const struct state_span *span = TAPE_AT(states, struct state_span, i);

		if (span->end_ns > frame->end_ns)
			break;
		if (waking_thread(span) == waker && span->state != THREAD_RUNNABLE)
			return true;
	}
	return false;
}

bool habits_usual_waker(const struct habits *habits, const struct thread *thread,
			const struct thread *waker)
{
	const struct thread_history *history = timeline_thread(habits->timeline, thread);
	size_t count = 0;

	for (size_t i = 0; history && i < habits->on_time->len; i++)
		count += woken_during(history->states, waker, on_time_at(habits, i));
	return count > habits->on_time->len / 2;
}

static bool ends_with_flip(const struct timeline *timeline, const struct state_span *sleep)
{
	const struct wake *wake = timeline_wake_of(timeline, sleep);

	return wake && timeline_cue(timeline, CUE_FLIP, wake->cpu, minus(wake->ts_ns, NEAR_NS),
				    wake->ts_ns);
}

static struct routine routine_in(const struct timeline *timeline, struct tape *states,
				 const struct interval *frame)
{
	struct routine own = { 0 };

	for (size_t i = TAPE_FIRST_FROM(states, struct state_span, end_ns, frame->start_ns);
	     i < tape_length(states); i++) {
		const struct state_span *span = TAPE_AT(states, struct state_span, i);
		const struct thread *waker = waking_thread(span);
		const uint64_t ns =
			overlap_ns(span->start_ns, span->end_ns, frame->start_ns, frame->end_ns);

		if (span->start_ns >= frame->end_ns)
			break;
		if (span->state == THREAD_RUNNING) {
			own.running_ns += ns;
		} else if (span->state == THREAD_RUNNABLE || span->state == THREAD_PREEMPTED) {
			own.runnable_ns += ns;
		} else if (ends_with_flip(timeline, span)) {
			own.reads_flips = true;
		} else if (span->state == THREAD_SLEEPING && span->end_ns <= frame->end_ns) {
			own.takes_turns |= !waker || waker->process != span->thread->process;
			if (!waker || thread_is_kernel(waker))
				own.timer_ns +=
					span->end_ns -
					MAX(span->start_ns,
					    minus(span->end_ns, frame->end_ns - frame->start_ns));
		}
	}
	return own;
}

static uint64_t median_ns(uint64_t *values_ns, size_t count)
{
	sort_durations(values_ns, count);
	return count ? values_ns[count / 2] : 0;
}

static struct routine find_routine(const struct habits *habits, const struct thread *thread)
{
	const struct thread_history *history = timeline_thread(habits->timeline, thread);
	const size_t count = history ? MIN(habits->on_time->len, REFERENCES) : 0;
	uint64_t running_ns[REFERENCES], runnable_ns[REFERENCES], timers_ns[REFERENCES];
	struct routine routine = { .takes_turns = !habits->on_time->len };
	size_t flips = 0;

	for (size_t i = 0; i < count; i++) {
		const struct routine own =
			routine_in(habits->timeline, history->states, on_time_at(habits, i));

		running_ns[i] = own.running_ns;
		runnable_ns[i] = own.runnable_ns;
		timers_ns[i] = own.timer_ns;
		routine.longest_timer_ns = MAX(routine.longest_timer_ns, own.timer_ns);
		routine.takes_turns |= own.takes_turns;
		flips += own.reads_flips;
	}
	routine.running_ns = median_ns(running_ns, count);
	routine.runnable_ns = median_ns(runnable_ns, count);
	routine.timer_ns = median_ns(timers_ns, count);
	routine.reads_flips = flips > habits->on_time->len / 2;
	return routine;
}

struct routine habits_routine(struct habits *habits, const struct thread *thread)
{
	if (!habits->routines)
		habits->routines = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	struct routine *routine = g_hash_table_lookup(habits->routines, thread);

	if (!routine) {
		routine = g_new(struct routine, 1);
		*routine = find_routine(habits, thread);
		g_hash_table_insert(habits->routines, (void *)thread, routine);
	}
	return *routine;
}
