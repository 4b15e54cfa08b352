#include "daemon/sources/hitches/judge.h"

#include "common/util/units.h"

/* A shorter freeze is saved when it ends, so that the save has all of it. */
#define ENDLESS_NS (3 * NS_PER_S)
/* From an application's frame to the flip that shows it. */
#define LATENCY_NS (150 * NS_PER_MS)

/* The holds of a program between the frames `from` and `to`; `to` is NULL if none came. */
static void add_program(const struct judge *judge, const struct mark *from, const struct mark *to,
			bool with_unseen, struct gap *gap)
{
	if (from->work_end_ns)
		gap_add_hold(gap, &(struct hold){ from->ts_ns, from->work_end_ns, HOLD_BUSY });
	thread_add_holds(threads_find(&judge->threads, (to ?: from)->tid), judge->now_ns,
			 with_unseen, gap);
}

/* Adds the holds of a program that drew until the display stood still, or that ended that. */
static void add_client(const struct judge *judge, const struct series *client, struct gap *gap)
{
	const uint64_t within_ns = gap->end_ns - MIN((gap->end_ns - gap->start_ns) / 2, LATENCY_NS);
	const struct mark *from, *to = NULL;
	size_t age = 0;

	for (; (from = series_mark(client, age)) && from->ts_ns >= within_ns; age++)
		to = from;
	/* A compositor that never rests is not woken, so `to` may be the client's first sign. */
	if (!(from = from ?: to))
		return;

	const struct mark *earlier = series_mark(client, age + 2);
	const bool ends_it = to && to->ts_ns <= gap->end_ns + LATENCY_NS && !gap->open;
	const bool began_it = earlier && earlier->ts_ns + 4 * LATENCY_NS >= gap->start_ns &&
			      from->ts_ns + LATENCY_NS >= gap->start_ns;

	if (ends_it || began_it)
		add_program(judge, from, to, false, gap);
}

static void add_display(const struct judge *judge, const struct mark *from, const struct mark *to,
			struct gap *gap)
{
	add_program(judge, from, to, true, gap);
	/* A kernel worker serves many, so only what led up to this flip is the display's. */
	if (to) {
		struct gap own = { .start_ns = gap->start_ns, .end_ns = gap->end_ns };

		thread_add_holds(threads_find(&judge->threads, to->helper), judge->now_ns, false,
				 &own);
		gap_add_hold(gap, &own.final);
	} else {
		threads_add_commits(&judge->threads, gap);
	}
	if (gap->end_ns - gap->start_ns < GAP_FREEZE_NS / 2)
		return;
	for (size_t i = 0; i < judge->series.count; i++)
		if (judge->series.items[i].kind != SERIES_DISPLAY)
			add_client(judge, &judge->series.items[i], gap);
}

static bool concerns(const struct judge *judge, size_t trigger, const struct series *series)
{
	const enum trigger_kind kind = judge->triggers[trigger].kind;

	if (series->kind == SERIES_SLICE)
		return series->key >> 32 == trigger;
	return (kind == TRIGGER_HITCH && series->kind != SERIES_WITNESS) ||
	       (kind == TRIGGER_FLIP && series->kind == SERIES_DISPLAY);
}

static void describe(const struct judge *judge, const struct series *series, char *text,
		     size_t capacity)
{
	const struct followed_thread *thread =
		threads_find(&judge->threads, series_mark(series, 0)->tid);

	if (series->kind == SERIES_DISPLAY)
		snprintf(text, capacity, "flips");
	else if (series->kind == SERIES_SLICE)
		snprintf(text, capacity, "starts of %.200s",
			 judge->triggers[series->key >> 32].subject);
	else
		snprintf(text, capacity, "frames of %s (pid %u)",
			 thread && *thread->name ? thread->name : "a program",
			 (uint32_t)series->key);
}

static void report(struct judge *judge, struct series *series, const struct gap *gap,
		   const struct gap_judgement *judgement)
{
	const uint64_t onset_ns = gap->open ? gap->final.start_ns : judgement->start_ns;
	const struct quantity length = format_time_ns(gap->end_ns - onset_ns);
	char what[224], reason[300];

	/* One stall stops an application and its display. It is saved once. */
	series->is_reported = onset_ns / 2 + gap->end_ns / 2 <= judge->hit_ns;
	if (series->is_reported)
		return;
	describe(judge, series, what, sizeof(what));
	if (gap->open)
		snprintf(reason, sizeof(reason), "freeze: no %s for %s so far", what, length.text);
	else
		snprintf(reason, sizeof(reason), "%s: %s between %s",
			 judgement->verdict == GAP_FREEZE ? "freeze" : "late frame", length.text,
			 what);
	series->is_reported =
		judge->hit(judge->context, &(struct hit){ gap->end_ns, onset_ns, reason });
	if (series->is_reported)
		judge->hit_ns = gap->end_ns;
}

static bool is_hit(const struct trigger_spec *trigger, const struct gap *gap,
		   const struct gap_judgement *judgement)
{
	if (gap->open)
		return judgement->verdict == GAP_FREEZE &&
		       gap->final.end_ns - gap->final.start_ns >=
			       MAX(ENDLESS_NS, trigger->limit_ns);
	return gap->end_ns - judgement->start_ns > trigger->limit_ns &&
	       (judgement->verdict == GAP_FREEZE ||
		(judgement->verdict == GAP_LATE && trigger->limit_ns));
}

/* `to` is NULL for the gap that is still open. */
static void judge_gap(struct judge *judge, struct series *series, const struct mark *to)
{
	const struct mark *from = series_mark(series, 0);
	struct gap gap = { from->ts_ns, to ? to->ts_ns : judge->now_ns, .open = !to };
	uint64_t durations_ns[PACE_NEIGHBOURS + 1];
	const struct neighbourhood around = series_neighbourhood(series, gap.end_ns, durations_ns);

	if (series->kind == SERIES_DISPLAY)
		add_display(judge, from, to, &gap);
	else
		add_program(judge, from, to, true, &gap);
	for (size_t i = 0; i < judge->trigger_count && !series->is_reported; i++) {
		const struct trigger_spec *trigger = &judge->triggers[i];

		if (!concerns(judge, i, series) || gap.end_ns - gap.start_ns <= trigger->limit_ns)
			continue;

		/* Keys that come evenly would break a fixed limit, so a screen keeps its own pace.
		 */
		const bool is_budget = series->kind == SERIES_SLICE || judge->idle_gap_ns;
		const struct gap_rules rules = { is_budget ? trigger->limit_ns : 0,
						 judge->idle_gap_ns };
		const struct gap_judgement judgement = gap_judge(&gap, &around, &rules);

		if (is_hit(trigger, &gap, &judgement))
			report(judge, series, &gap, &judgement);
	}
}

void judge_frame(struct judge *judge, struct series *series, const struct mark *mark)
{
	const struct mark *latest = series_mark(series, 0);

	if (latest && mark->ts_ns <= latest->ts_ns)
		return;
	if (latest)
		judge_gap(judge, series, mark);
	series_add(series, mark);
	judge->latest_ns = judge->now_ns;
}

void judge_open_gaps(struct judge *judge)
{
	struct series_table *table = &judge->series;

	for (size_t i = table->count; i-- > 0;) {
		const struct mark *latest = series_mark(&table->items[i], 0);

		if (latest && latest->tid && !threads_find(&judge->threads, latest->tid))
			series_remove(table, &table->items[i]);
	}
	for (enum series_kind kind = 0; kind < SERIES_WITNESS; kind++) {
		for (struct series *each = table->items; each < table->items + table->count; each++)
			if (each->kind == kind && each->count && !each->is_reported &&
			    series_mark(each, 0)->ts_ns + ENDLESS_NS <= judge->now_ns)
				judge_gap(judge, each, NULL);
	}
}

void judge_forget(struct judge *judge)
{
	threads_forget(&judge->threads);
	judge->series.count = 0;
}
