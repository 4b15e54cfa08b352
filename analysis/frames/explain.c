#include "analysis/frames/explain.h"

#include "analysis/frames/causes/budget.h"
#include "analysis/frames/causes/cues.h"
#include "analysis/frames/causes/evidence.h"
#include "analysis/frames/causes/tally.h"

enum {
	REFERENCES = 7 /* frames on time with which a late one is compared */
};

/* Kept around each frame, for the wake-ups that go with its flips. */
#define MARGIN_NS (3 * NS_PER_MS)

struct references {
	size_t index[REFERENCES];
	size_t count;
};

struct subject_series {
	const struct frame_series *series;
	const struct frame_mark *marks;
	const struct timeline *timeline;
	const struct path_listener *listener; /* or NULL */
};

/* From when a frame is followed back. One that is drawn on demand begins with its own work. */
static struct interval extent_of(const struct frame_series *series, size_t index)
{
	const struct frame *frame = &series->frames[index];

	return (struct interval){ series->on_demand && frame->work_start_ns < frame->end_ns
					  ? frame->work_start_ns
					  : frame->start_ns,
				  frame->end_ns };
}

static GArray *on_time_frames(const struct frame_series *series)
{
	GArray *indexes = NEW_ARRAY(size_t);

	for (size_t i = 0; i < series->count; i++) {
		const struct frame *frame = &series->frames[i];

		if (!frame->late && !frame->lost && !frame->open &&
		    (!frame->idle || series->on_demand))
			g_array_append_val(indexes, i);
	}
	return indexes;
}

/* The last frames on time before `late`, or the first. `cursor` starts at 0, and `late` rises. */
static struct references references_for(GArray *on_time, size_t late, size_t *cursor)
{
	struct references references = { 0 };

	while (*cursor < on_time->len && g_array_index(on_time, size_t, *cursor) < late)
		++*cursor;
	for (size_t i = minus(*cursor, REFERENCES);
	     i < on_time->len && references.count < REFERENCES; i++)
		references.index[references.count++] = g_array_index(on_time, size_t, i);
	return references;
}

/* Frames of about the median length, from all over a series that is steadily slow. Else none. */
static struct references usual_frames(const struct frame_series *series)
{
	const uint64_t usual_ns = series->figures.p50_ns;
	g_autoptr(GArray) indexes = NEW_ARRAY(size_t);
	struct references references = { 0 };

	for (size_t i = 0; frame_series_is_slow(series) && i < series->count; i++)
		if (!series->frames[i].idle && !series->frames[i].lost &&
		    is_near(frame_duration_ns(&series->frames[i]), usual_ns, usual_ns / 4))
			g_array_append_val(indexes, i);
	for (; indexes->len >= REFERENCES && references.count < REFERENCES; references.count++)
		references.index[references.count] =
			g_array_index(indexes, size_t,
				      (2 * references.count + 1) * indexes->len / 2 / REFERENCES);
	return references;
}

static void plan_frame(const struct frame_series *series, size_t index, GArray *intervals)
{
	const struct frame *frame = &series->frames[index];
	const uint64_t before_ns = MARGIN_NS + (frame->late ? frame->pace_ns : 0);
	const struct interval interval = { minus(extent_of(series, index).start_ns, before_ns),
					   MAX(frame->end_ns + MARGIN_NS, frame->end_ns) };

	g_array_append_val(intervals, interval);
}

static void plan_references(const struct frame_series *series, struct references references,
			    GArray *intervals)
{
	for (size_t n = 0; n < references.count; n++)
		plan_frame(series, references.index[n], intervals);
}

uint64_t explain_cost(const struct frame_mark *marks, size_t late)
{
	return minus(marks[late + 1].order, marks[minus(late, REFERENCES)].order);
}

void explain_plan(const struct frame_series *series, GArray *intervals)
{
	g_autoptr(GArray) on_time = on_time_frames(series);
	size_t cursor = 0;

	plan_references(series, usual_frames(series), intervals);
	for (size_t i = 0; i < series->count; i++) {
		if (!series->frames[i].why)
			continue;
		plan_frame(series, i, intervals);
		plan_references(series, references_for(on_time, i, &cursor), intervals);
	}
}

/* The thread that most of these frames' flips woke, or NULL. */
static const struct thread *find_presenter(const struct subject_series *subject, size_t late,
					   const struct references *references)
{
	CLEANUP(tally_deinit) struct tally votes = { 0 };

	for (size_t i = 0; i <= references->count; i++) {
		const struct cue flip = cue_of_mark(
			&subject->marks[i < references->count ? references->index[i] : late]);

		tally_add(&votes, woken_by_flip(subject->timeline, &flip), 1);
	}

	const struct share most = tally_rank(&votes, 0);

	return most.amount > votes.total / 2 ? most.owner : NULL;
}

static struct habits habits_around(const struct subject_series *subject, size_t index,
				   const struct references *references)
{
	const struct frame_series *series = subject->series;
	const struct frame_mark *end = &subject->marks[index + 1];
	const uint64_t pace_ns = MAX(series->frames[index].pace_ns, 1);
	struct habits habits = {
		.timeline = subject->timeline,
		.displayed = series->kind == FRAMES_DISPLAYED,
		.on_demand = series->on_demand,
		.drawer = thread_of_mark(subject->timeline, end, end->thread),
		.on_time = NEW_ARRAY(struct interval),
		.period_ns = pace_ns,
		.refresh_ns = series->refresh_ns ?: pace_ns,
	};

	for (size_t n = 0; n < references->count; n++) {
		const struct interval extent = extent_of(series, references->index[n]);

		g_array_append_val(habits.on_time, extent);
	}
	if (habits.displayed)
		habits.presenter = find_presenter(subject, index, references);
	return habits;
}

static GPtrArray *paths_of(const struct subject_series *subject, struct habits *habits,
			   const struct references *references)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);

	for (size_t n = 0; n < references->count; n++) {
		const size_t index = references->index[n];

		g_ptr_array_add(paths,
				path_of_frame(habits, extent_of(subject->series, index).start_ns,
					      &subject->marks[index + 1]));
	}
	return paths;
}

static struct precedents precedents_of(const struct subject_series *subject, struct habits *habits,
				       const struct references *references)
{
	struct precedents precedents = {
		paths_of(subject, habits, references),
		.accounts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
		.last_accounts = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
	};
	g_autoptr(GArray) leads = NEW_ARRAY(uint64_t);

	for (size_t n = 0; n < references->count; n++) {
		GArray *path = precedents.paths->pdata[n];

		pacing_mark(habits, path);
		g_ptr_array_add(precedents.accounts, account_of(path));

		const uint64_t start_ns = pacing_last_stint(path).start_ns ?: UINT64_MAX;
		const uint64_t lead_ns =
			minus(subject->series->frames[references->index[n]].end_ns, start_ns);
		g_autoptr(GArray) last = path_since(path, start_ns);

		g_ptr_array_add(precedents.last_accounts, account_of(last));
		g_array_append_val(leads, lead_ns);
	}
	precedents.lead_ns = habits->displayed ? median_of(leads) : 0;
	return precedents;
}

static void precedents_deinit(struct precedents *precedents)
{
	g_ptr_array_unref(precedents->paths);
	g_ptr_array_unref(precedents->accounts);
	g_ptr_array_unref(precedents->last_accounts);
}

/* The work that the path has before `start_ns`, back to its last wait for the display. */
static GArray *work_before(struct habits *habits, uint64_t start_ns, const struct frame_mark *end)
{
	g_autoptr(GArray) longer = path_of_frame(habits, minus(start_ns, habits->period_ns), end);
	GArray *earlier = NEW_ARRAY(struct step);

	for (size_t i = 0; i < longer->len; i++) {
		const struct step *step = step_at(longer, i);

		if (step->kind == STEP_DISPLAY && step->start_ns <= start_ns + MARGIN_NS &&
		    step->end_ns + MARGIN_NS >= start_ns &&
		    step->end_ns < end->event_ns - MARGIN_NS)
			break;
		path_add_within(earlier, *step, 0, start_ns);
	}
	pacing_mark(habits, earlier);
	return earlier;
}

static void explain_frame(const struct subject_series *subject, size_t index,
			  const struct references *references, GStringChunk *strings)
{
	const struct frame *frame = &subject->series->frames[index];
	const struct frame_mark *end = &subject->marks[index + 1];
	const uint64_t start_ns = extent_of(subject->series, index).start_ns;
	CLEANUP(habits_deinit) struct habits habits = habits_around(subject, index, references);
	CLEANUP(precedents_deinit)
	struct precedents precedents = precedents_of(subject, &habits, references);
	g_autoptr(GArray) path = path_of_frame(&habits, start_ns, end);
	g_autoptr(GArray) earlier =
		habits.on_demand ? NEW_ARRAY(struct step) : work_before(&habits, start_ns, end);

	pacing_mark(&habits, path);

	CLEANUP(finding_deinit)
	struct finding finding =
		verdict_reach(&habits, &precedents, path, earlier, frame->deadline_ns);

	if (frame->lost)
		finding.kind = FINDING_LOST;
	evidence_write(&habits, &finding, frame->why, strings);
	if (subject->listener)
		subject->listener->path(subject->listener->context, frame,
					finding.path->len > path->len ? finding.path : path,
					&finding);
}

static struct frame_budget *find_budget(const struct subject_series *subject, GStringChunk *strings)
{
	const struct references references = usual_frames(subject->series);

	if (!references.count || !subject->timeline->has.switches)
		return NULL;

	CLEANUP(habits_deinit)
	struct habits habits = habits_around(subject, references.index[0], &references);
	g_autoptr(GPtrArray) paths = paths_of(subject, &habits, &references);

	return budget_of(paths, strings);
}

void explain_series(struct frame_series *series, const struct frame_mark *marks,
		    const struct timeline *timeline, const struct path_listener *listener,
		    GStringChunk *strings)
{
	const struct subject_series subject = { series, marks, timeline, listener };
	g_autoptr(GArray) on_time = on_time_frames(series);
	size_t cursor = 0;

	series->budget = series->selected ? find_budget(&subject, strings) : NULL;
	for (size_t i = 0; i < series->count; i++) {
		if (!series->frames[i].why)
			continue;

		const struct references references = references_for(on_time, i, &cursor);

		explain_frame(&subject, i, &references, strings);
	}
}

void explain_follow_on_time(const struct frame_series *series, const struct frame_mark *marks,
			    const struct timeline *timeline, const struct path_listener *listener)
{
	const struct subject_series subject = { series, marks, timeline };
	g_autoptr(GArray) on_time = on_time_frames(series);
	size_t cursor = 0;

	for (size_t i = 0; i < on_time->len; i++) {
		const size_t index = g_array_index(on_time, size_t, i);
		const struct references references = references_for(on_time, index, &cursor);
		CLEANUP(habits_deinit)
		struct habits habits = habits_around(&subject, index, &references);
		g_autoptr(GArray) path = path_of_frame(&habits, extent_of(series, index).start_ns,
						       &marks[index + 1]);

		pacing_mark(&habits, path);
		listener->path(listener->context, &series->frames[index], path, NULL);
	}
}
