#include "common/frames/judgement.h"

#include "common/util/macros.h"
#include "common/util/units.h"

/* A shorter break in an animation is seen as a stutter, so it is one unless shown to be idle. */
#define SHORTEST_PAUSE_NS (260 * NS_PER_MS)
/* Nobody keeps typing faster than this. */
#define TYPING_NS (55 * NS_PER_MS)
#define QUICKEST_BLINK_NS (400 * NS_PER_MS)
#define SLOWEST_BLINK_NS (1300 * NS_PER_MS)

enum {
	STEADY_FRAMES = 4
};

void gap_add_hold(struct gap *gap, const struct hold *hold)
{
	const struct hold part = { MAX(hold->start_ns, gap->start_ns),
				   MIN(hold->end_ns, gap->end_ns), hold->kind };
	const uint64_t held_ns = minus(part.end_ns, part.start_ns);
	const bool reaches_end = part.end_ns + GAP_PIPELINE_NS >= gap->end_ns;

	/* What another thread did matters only if the frame followed from it. */
	if (reaches_end || hold->kind == HOLD_BUSY || hold->kind == HOLD_UNSEEN)
		gap->held_ns[hold->kind] = MAX(gap->held_ns[hold->kind], held_ns);
	if (reaches_end && hold->kind == HOLD_BUSY &&
	    held_ns > gap->final.end_ns - gap->final.start_ns)
		gap->final = part;
}

static uint64_t length_ns(const struct gap *gap)
{
	return gap->end_ns - gap->start_ns;
}

static bool mostly(const struct gap *gap, enum hold_kind kind)
{
	return gap->held_ns[kind] > length_ns(gap) / 2;
}

/* Whether the gap breaks into an animation: the frames just before it kept pace. */
static bool interrupts(const struct neighbourhood *around, const struct pace *pace)
{
	const uint64_t limit_ns = pace->usual_ns + GAP_FREEZE_NS;

	return pace->animating && around->at >= 2 &&
	       around->durations_ns[around->at - 1] < limit_ns &&
	       around->durations_ns[around->at - 2] < limit_ns;
}

/* Whether the gap is one of three or more alike, at the rate of a cursor or a clock. */
static bool blinks(const struct neighbourhood *around)
{
	const uint64_t *durations_ns = around->durations_ns, own_ns = durations_ns[around->at];
	size_t first = around->at, last = around->at;

	while (first && last - first < 2 && is_near(durations_ns[first - 1], own_ns, own_ns / 10))
		first--;
	while (last + 1 < around->count && last - first < 2 &&
	       is_near(durations_ns[last + 1], own_ns, own_ns / 10))
		last++;
	return last - first >= 2 && own_ns >= QUICKEST_BLINK_NS && own_ns <= SLOWEST_BLINK_NS;
}

struct question {
	const struct gap *gap;
	const struct neighbourhood *around;
	const struct gap_rules *rules;
	struct pace pace;
	uint64_t limit_ns;
};

static bool is_held(const struct question *question)
{
	return mostly(question->gap, HOLD_BUSY) || (mostly(question->gap, HOLD_WAITING) &&
						    interrupts(question->around, &question->pace));
}

/* Of `held_ns` in which the program could not go on. */
static enum gap_verdict judge_held(const struct question *question, uint64_t held_ns)
{
	const struct pace *pace = &question->pace;

	/* The pace is then that of the keys or the blinks, and no measure for a frame. */
	if (!pace->animating && !question->rules->late_ns)
		return held_ns >= GAP_PROMPT_ANSWER_NS ? GAP_FREEZE : GAP_ON_TIME;
	if (held_ns <= question->limit_ns)
		return GAP_ON_TIME;
	return held_ns >= (pace->animating ? pace->usual_ns : 0) + GAP_FREEZE_NS ? GAP_FREEZE
										 : GAP_LATE;
}

/*
 * Whether a short break in which the threads rested was still meant to have a frame. Keys can come
 * evenly, or in quick pairs, but not at a display's rate for long.
 */
static bool is_stumble(const struct question *question)
{
	const struct neighbourhood *around = question->around;
	const uint64_t own_ns = length_ns(question->gap), usual_ns = question->pace.usual_ns;

	if (own_ns <= TYPING_NS || question->gap->held_ns[HOLD_BUSY] > (own_ns - usual_ns) / 2)
		return true;
	for (size_t age = 1; age <= STEADY_FRAMES; age++)
		if (age > around->at || around->durations_ns[around->at - age] > TYPING_NS)
			return false;
	return true;
}

/* Of a gap in which no thread that draws is known to have been held. */
static enum gap_verdict judge_quiet(const struct question *question)
{
	const struct gap *gap = question->gap;
	const bool over = length_ns(gap) > question->limit_ns;
	const bool unknown =
		gap->unwatched || mostly(gap, HOLD_UNSEEN) ||
		(mostly(gap, HOLD_UNCLEAR) && interrupts(question->around, &question->pace));

	if (question->pace.animating && !over)
		return GAP_ON_TIME;
	if (question->pace.animating && !gap->open &&
	    length_ns(gap) < question->pace.usual_ns + GAP_FREEZE_NS &&
	    (unknown || is_stumble(question)))
		return GAP_LATE;
	if (!unknown)
		return length_ns(gap) < GAP_FREEZE_NS / 2 ? GAP_ON_TIME : GAP_IDLE;
	if (length_ns(gap) >= SHORTEST_PAUSE_NS)
		return blinks(question->around) ? GAP_IDLE : GAP_UNDECIDED;
	return over && !gap->open && (question->pace.animating || question->rules->late_ns)
		       ? GAP_LATE
		       : GAP_ON_TIME;
}

/* The user has said what is idle, so the threads only tell whether a late frame froze. */
static enum gap_verdict judge_by_length(const struct question *question)
{
	const struct gap *gap = question->gap;

	if (length_ns(gap) > question->rules->idle_ns)
		return GAP_IDLE;
	if (length_ns(gap) <= question->limit_ns)
		return GAP_ON_TIME;
	if (is_held(question))
		return judge_held(question, length_ns(gap));
	return gap->open ? GAP_IDLE : GAP_LATE;
}

struct gap_judgement gap_judge(const struct gap *gap, const struct neighbourhood *around,
			       const struct gap_rules *rules)
{
	const struct pace pace = pace_of(around);
	const struct question question = { gap, around, rules, pace,
					   rules->late_ns ?: pace.limit_ns };
	const uint64_t final_ns = gap->final.end_ns - gap->final.start_ns;
	struct gap_judgement judgement = { GAP_ON_TIME, gap->start_ns, pace.usual_ns,
					   pace.animating };

	if (rules->idle_ns) {
		judgement.verdict = judge_by_length(&question);
	} else if (is_held(&question)) {
		judgement.verdict = judge_held(&question, length_ns(gap));
	} else if (final_ns >= GAP_PROMPT_ANSWER_NS &&
		   judge_held(&question, final_ns) != GAP_ON_TIME) {
		judgement.verdict = GAP_FREEZE;
		judgement.start_ns = gap->final.start_ns;
	} else {
		judgement.verdict = judge_quiet(&question);
	}
	/* The pace of idle gaps is no measure for a frame. */
	if (judgement.verdict == GAP_FREEZE && !pace.animating)
		judgement.pace_ns = MIN(judgement.pace_ns, around->refresh_ns ?: GAP_FREEZE_NS);
	return judgement;
}
