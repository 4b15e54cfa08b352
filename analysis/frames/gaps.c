#include "analysis/frames/gaps.h"

#include "analysis/frames/demand.h"

#define SEEN_HOLDS (1u << HOLD_BUSY | 1u << HOLD_WAITING | 1u << HOLD_UNCLEAR)
#define ALL_HOLDS (SEEN_HOLDS | 1u << HOLD_UNSEEN)

/* From an application's frame to the flip that shows it. */
#define LATENCY_NS (150 * NS_PER_MS)

struct judge {
	const struct found_frames *found;
	const struct draft *draft;
	GArray *stills;
};

static void add_work(const struct frame_mark *mark, struct gap *gap)
{
	const uint64_t end_ns = mark->unfinished && gap->open ? gap->end_ns : mark->work_end_ns;

	if (mark->work_start_ns)
		gap_add_hold(gap, &(struct hold){ mark->work_start_ns, end_ns, HOLD_BUSY });
}

/* The holds of a program between the frames `from` and `to`; `to` is NULL if none came. */
static void add_program(const struct activity *activity, const struct frame_mark *from,
			const struct frame_mark *to, unsigned int kinds, struct gap *gap)
{
	const struct frame_mark *drawn = to ?: from;

	add_work(from, gap);
	if (to)
		add_work(to, gap);
	else
		activity_add_siblings(activity, from->thread, gap);
	activity_add_holds(activity, drawn->thread, kinds, gap);
	activity_add_holds(activity, drawn->helper, kinds & SEEN_HOLDS, gap);
}

/* Adds the holds of a program that drew until the display stood still, or that ended that. */
static void add_client(const struct activity *activity, const struct draft *client, struct gap *gap)
{
	const uint64_t within_ns = gap->end_ns - MIN((gap->end_ns - gap->start_ns) / 2, LATENCY_NS);
	const size_t next = FIRST_FROM(client->marks, struct frame_mark, ts_ns, within_ns);

	if (!client->marks->data || !client->marks->len)
		return;

	/* A compositor that never rests is not woken, so this may be the client's first sign. */
	const struct frame_mark *from = draft_mark(client, minus(next, 1));
	const struct frame_mark *to = next < client->marks->len ? draft_mark(client, next) : NULL;
	const bool ends_it = to && to->ts_ns <= gap->end_ns + LATENCY_NS && !gap->open;
	const bool began_it = next >= 3 && from[-2].ts_ns + 4 * LATENCY_NS >= gap->start_ns &&
			      from->ts_ns + LATENCY_NS >= gap->start_ns;

	if (ends_it || (began_it && (to || !activity_has_exited(activity, from->thread))))
		add_program(activity, from, to, SEEN_HOLDS, gap);
}

static void add_display(const struct judge *judge, const struct frame_mark *from,
			const struct frame_mark *to, struct gap *gap)
{
	const struct found_frames *found = judge->found;

	activity_add_holds(found->activity, (to ?: from)->thread, ALL_HOLDS, gap);
	/* A kernel worker serves many, so only what led up to this flip is the display's. */
	if (to) {
		struct gap own = { .start_ns = gap->start_ns, .end_ns = gap->end_ns };

		activity_add_holds(found->activity, to->helper, 1u << HOLD_BUSY, &own);
		gap_add_hold(gap, &own.final);
	} else {
		activity_add_commits(found->activity, gap);
	}
	if (gap->end_ns - gap->start_ns < GAP_FREEZE_NS / 2)
		return;
	for (size_t i = 0; i < found->drafts->len; i++) {
		const struct draft *client = found->drafts->pdata[i];

		if (client->kind != DRAFT_DISPLAY && client != judge->draft)
			add_client(found->activity, client, gap);
	}
}

/* While its display is frozen, an application gets no leave to draw. */
static void add_stills(GArray *stills, struct gap *gap)
{
	for (size_t i = FIRST_FROM(stills, struct interval, end_ns, gap->start_ns); i < stills->len;
	     i++) {
		const struct interval *still = &g_array_index(stills, struct interval, i);

		if (still->start_ns > gap->start_ns + LATENCY_NS)
			break;
		gap_add_hold(gap, &(struct hold){ still->start_ns, still->end_ns, HOLD_WAITING });
	}
}

static struct gap gap_between(const struct judge *judge, const struct frame_mark *from,
			      const struct frame_mark *to)
{
	const struct draft *draft = judge->draft;
	struct gap gap = { from->ts_ns, from[1].ts_ns, .open = !to };

	if (draft->kind == DRAFT_DISPLAY || draft->kind == DRAFT_COMPOSITOR) {
		add_display(judge, from, to, &gap);
	} else {
		add_program(judge->found->activity, from, to, ALL_HOLDS, &gap);
		add_stills(judge->stills, &gap);
	}
	return gap;
}

static uint32_t missed_vblanks(const struct draft *draft, const struct frame *frame,
			       const struct frame_mark *start, uint64_t refresh_ns)
{
	if (!refresh_ns || frame->idle || (draft->kind != DRAFT_DISPLAY && !frame->late))
		return 0;

	uint64_t taken = refreshes_in(frame_duration_ns(frame), refresh_ns);
	const uint64_t usual = MAX(refreshes_in(frame->pace_ns, refresh_ns), 1);
	const uint32_t counted = start[1].sequence - start[0].sequence;

	/* The counter is exact where an interrupt came late, but jumps when a display is reset. */
	if (start[0].sequence && start[1].sequence && counted <= taken + 1)
		taken = counted;
	return MIN(minus(taken, usual), UINT32_MAX);
}

static struct frame frame_of(const struct gap *gap, const struct gap_judgement *judgement)
{
	const enum gap_verdict verdict = judgement->verdict;

	return (struct frame){
		.start_ns = judgement->start_ns,
		.end_ns = gap->end_ns,
		.pace_ns = judgement->pace_ns,
		.deadline_ns = judgement->start_ns + judgement->pace_ns,
		.animating = judgement->animating,
		.idle = verdict == GAP_IDLE || verdict == GAP_UNDECIDED,
		.undecided = verdict == GAP_UNDECIDED,
		.late = verdict == GAP_LATE || verdict == GAP_FREEZE,
		.freeze = verdict == GAP_FREEZE,
		.open = gap->open,
	};
}

/* Adds the marks that stand for no frame to the draft's. Returns how many went before those. */
static guint add_bounds(const struct judge *judge)
{
	const struct draft *draft = judge->draft;
	GArray *marks = draft->marks;
	struct frame_mark first = *draft_mark(draft, 0);
	struct frame_mark end = *draft_mark(draft, draft->marks->len - 1);
	const bool starts_late = draft->on_demand && demand_overran(&first);

	if (starts_late) {
		first.ts_ns = first.event_ns = first.work_start_ns;
		g_array_prepend_val(marks, first);
	}
	end.ts_ns = end.event_ns = MAX(judge->found->end_ns, end.ts_ns);
	end.tid = end.thread ? end.thread->tid : 0;
	end.in_interrupt = false;
	end.sequence = 0;
	if (draft->on_demand) {
		end.demand = draft->next.demand;
		end.work_start_ns = draft->next.work_start_ns;
		end.helper = draft->next.helper;
		end.tid = draft->next.tid ?: end.tid;
	}
	g_array_append_val(marks, end);
	return starts_late;
}

/* The search for the cause of a display's last freeze starts in the client that is held. */
static void find_held_client(const struct found_frames *found, const struct gap *gap,
			     struct frame_mark *end)
{
	uint64_t longest_ns = 0;

	for (size_t i = 0; i < found->drafts->len; i++) {
		const struct draft *client = found->drafts->pdata[i];
		struct gap own = { gap->start_ns, gap->end_ns, .open = true };

		if (client->kind != DRAFT_DISPLAY)
			add_client(found->activity, client, &own);
		if (own.held_ns[HOLD_BUSY] > longest_ns &&
		    own.held_ns[HOLD_BUSY] == gap->held_ns[HOLD_BUSY]) {
			longest_ns = own.held_ns[HOLD_BUSY];
			end->tid = draft_mark(client, client->marks->len - 1)->tid;
		}
	}
}

/* Of the gap from `from` to the mark after it, which is the trace's end if the gap is `open`. */
static struct frame judge_by_pace(const struct judge *judge, struct frame_mark *from, bool open,
				  const struct neighbourhood *around, const struct gap_rules *rules)
{
	const struct draft *draft = judge->draft;
	const struct gap gap = gap_between(judge, from, open ? NULL : from + 1);
	const struct gap_judgement judgement = gap_judge(&gap, around, rules);
	struct frame frame = frame_of(&gap, &judgement);

	/* Signs that only go with frames are too rough to show one missed refresh. */
	frame.late &= draft->kind != DRAFT_INFERRED || frame.freeze || rules->late_ns;
	frame.missed_vblanks = missed_vblanks(draft, &frame, from, around->refresh_ns);
	if (open && frame.freeze && draft->kind == DRAFT_DISPLAY)
		find_held_client(judge->found, &gap, from + 1);
	return frame;
}

struct tape *gaps_judge(const struct found_frames *found, const struct draft *draft, GArray *stills,
			const struct gap_rules *rules, struct frame_series *series)
{
	const struct judge judge = { found, draft, stills };
	const guint added_before = add_bounds(&judge);
	GArray *marks = draft->marks;
	struct tape *kept = NULL;
	struct frame_mark *items = (struct frame_mark *)marks->data;
	const size_t last = marks->len - 2; /* the gap from the last frame to the trace's end */
	g_autofree uint64_t *durations_ns = g_new(uint64_t, last + 1);
	struct pace_window window = { 0 };

	series->frames = g_new(struct frame, last + 1);
	for (size_t i = 0; i <= last; i++)
		durations_ns[i] = items[i + 1].ts_ns - items[i].ts_ns;
	for (size_t i = 0; i <= last; i++) {
		const uint64_t refresh_ns = draft->kind == DRAFT_DISPLAY
						    ? items[i + 1].refresh_ns
						    : items[i + 1].refresh_ns ?: draft->refresh_ns;
		const struct neighbourhood around = { durations_ns, MAX(last, i + 1), i, refresh_ns,
						      &window };
		struct frame *frame = &series->frames[i];

		*frame = draft->on_demand
				 ? demand_judge(found->activity, &items[i], i == last, &around,
						rules)
				 : judge_by_pace(&judge, &items[i], i == last, &around, rules);
		if (intervals_touch(found->suspends, items[i].ts_ns, items[i + 1].ts_ns))
			*frame = (struct frame){ items[i].ts_ns, items[i + 1].ts_ns, frame->pace_ns,
						 .idle = true, .suspended = true };
		frame->lost = intervals_touch(found->losses, frame->start_ns + 1,
					      minus(frame->end_ns, 1));
	}

	const struct frame *tail = &series->frames[last];

	series->count = last + ((tail->freeze || tail->undecided) &&
				!activity_has_exited(found->activity, items[last].thread));
	for (size_t i = 0; i <= series->count; i++)
		TAPE_ADD(found->shelf, &kept, &items[i]);
	/* Other drafts are judged by this one's marks, as they were. */
	g_array_set_size(marks, marks->len - 1);
	g_array_remove_range(marks, 0, added_before);
	return kept;
}
