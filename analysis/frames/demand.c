#include "analysis/frames/demand.h"

enum {
	STEADY_FRAMES = 3 /* on each side of a break, for it to be within an animation */
};

static uint64_t budget_ns(const struct frame_mark *mark)
{
	return MAX(mark->demand.budget_ns, mark->refresh_ns);
}

/* Up to a refresh of waiting for a buffer only means that the program is ahead of the display. */
static uint64_t own_work_ns(const struct frame_mark *mark, uint64_t due_ns)
{
	return minus(mark->ts_ns, due_ns + MIN(mark->demand.waited_ns, mark->refresh_ns));
}

bool demand_overran(const struct frame_mark *mark)
{
	return mark->demand.judged ? mark->demand.missed
				   : own_work_ns(mark, mark->work_start_ns) > budget_ns(mark);
}

/* When the frame should have begun: earlier than it did, if its thread was occupied until then. */
static uint64_t find_due_ns(const struct activity *activity, const struct frame_mark *mark,
			    bool open)
{
	const struct demand *demand = &mark->demand;
	const uint64_t due_ns = mark->work_start_ns ?: mark->ts_ns;
	const uint64_t turn_ns = demand->turn_ns ?: mark->ts_ns;

	if (demand->judged || !demand->rested_ns || turn_ns < demand->rested_ns + HOLD_SHORTEST_NS)
		return due_ns;

	const struct interval rest = { demand->rested_ns, turn_ns };
	const struct interval longest = activity_occupied(
		activity, mark->helper, rest, minus(turn_ns, open ? 0 : GAP_PIPELINE_NS));

	if (longest.end_ns - longest.start_ns >= GAP_PROMPT_ANSWER_NS &&
	    longest.end_ns - longest.start_ns > minus(demand->ready_ns, longest.start_ns) * 2)
		return MIN(due_ns, longest.start_ns);
	if (!demand->ready_ns || demand->ready_ns >= due_ns)
		return due_ns;

	const struct interval last = activity_occupied(activity, mark->helper, rest, turn_ns);

	return last.end_ns && last.start_ns <= demand->ready_ns + ACTIVITY_JOIN_NS
		       ? demand->ready_ns
		       : due_ns;
}

/*
 * Whether the gap is a short break in an animation at the full rate, with no turn to show that
 * there was nothing to draw.
 */
static bool skips_turn(const struct frame_mark *from, const struct neighbourhood *around)
{
	const struct frame_mark *to = from + 1;
	const uint64_t limit_ns = to->refresh_ns + to->refresh_ns / 2;
	const uint64_t apart_ns = minus(to->work_start_ns, from->work_start_ns);

	if (!to->demand.follows || apart_ns <= limit_ns || apart_ns > GAP_FREEZE_NS ||
	    around->at < STEADY_FRAMES || around->at + STEADY_FRAMES >= around->count)
		return false;
	for (size_t i = 1; i <= STEADY_FRAMES; i++)
		if (MAX(around->durations_ns[around->at - i],
			around->durations_ns[around->at + i]) > limit_ns)
			return false;
	return true;
}

/*
 * A frame that queues behind the one before takes longer through no fault of its own, and so does
 * each frame of a full pipeline. Such a one is late only if it falls further behind.
 */
static bool is_late(const struct frame_mark *from, uint64_t due_ns, const struct gap_rules *rules)
{
	const struct frame_mark *to = from + 1;
	const uint64_t limit_ns = rules->late_ns ?: budget_ns(to);

	if (to->demand.judged && !rules->late_ns)
		return to->demand.missed;
	if (due_ns >= from->ts_ns)
		return own_work_ns(to, due_ns) > limit_ns || (to->demand.missed && !rules->late_ns);
	return to->ts_ns - due_ns > limit_ns &&
	       to->ts_ns - from->ts_ns > (rules->late_ns ?: to->refresh_ns + to->refresh_ns / 4);
}

/* Whether the frame follows the one before as the next of one animation. */
static bool continues(const struct frame_mark *from, const struct pace *pace)
{
	const struct frame_mark *to = from + 1;
	const uint64_t apart_ns =
		MIN(to->ts_ns - from->ts_ns, minus(to->work_start_ns, from->work_start_ns));

	return to->work_start_ns < from->ts_ns + to->refresh_ns ||
	       (pace->animating && apart_ns <= pace->limit_ns);
}

struct frame demand_judge(const struct activity *activity, const struct frame_mark *from, bool open,
			  const struct neighbourhood *around, const struct gap_rules *rules)
{
	const struct frame_mark *to = from + 1;
	const struct pace pace = pace_of(around);
	const uint64_t due_ns = skips_turn(from, around) ? from->work_start_ns + to->refresh_ns
							 : find_due_ns(activity, to, open);
	const uint64_t start_ns = due_ns > from->ts_ns + to->refresh_ns ? due_ns : from->ts_ns;
	const bool is_long = rules->idle_ns && to->ts_ns - start_ns > rules->idle_ns;
	struct frame frame = {
		.start_ns = from->ts_ns,
		.end_ns = to->ts_ns,
		.pace_ns = pace.usual_ns,
		.work_start_ns = due_ns,
		.deadline_ns = due_ns + budget_ns(to),
		.animating = pace.animating,
		.late = !is_long && is_late(from, due_ns, rules),
		.open = open,
	};
	const uint64_t over_ns =
		minus(to->ts_ns, MAX(frame.deadline_ns, from->ts_ns + to->refresh_ns));

	if (!frame.late) {
		frame.idle = is_long || open || !continues(from, &pace);
		return frame;
	}
	frame.start_ns = start_ns;
	frame.pace_ns = to->refresh_ns;
	frame.freeze = over_ns >= GAP_FREEZE_NS;
	frame.missed_vblanks = CLAMP(howmany(over_ns, to->refresh_ns), 1, UINT32_MAX);
	return frame;
}
