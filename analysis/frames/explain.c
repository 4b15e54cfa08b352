#include "analysis/frames/explain.h"

#include "analysis/frames/causes/budget.h"
#include "analysis/frames/causes/cues.h"
#include "analysis/frames/causes/evidence.h"
#include "analysis/frames/causes/parts.h"
#include "analysis/frames/causes/tally.h"

/* How far from a flip the wake-ups that go with it can be. */
#define MARGIN_NS (3 * NS_PER_MS)

struct references {
	size_t index[REFERENCES];
	size_t count;
};

struct subject_series {
	struct frame_series *series;
	struct tape *marks;
	const struct timeline *timeline;
	GArray *on_time;                      /* uint64_t: indexes of frames */
	const struct path_listener *listener; /* or NULL */
};

struct task {
	uint64_t start_ns; /* first, for compare_times() */
	struct subject_series *subject;
	size_t index;
};

static const struct frame_mark *mark_at(const struct subject_series *subject, size_t index)
{
	return TAPE_AT(subject->marks, struct frame_mark, index);
}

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
	GArray *indexes = NEW_ARRAY(uint64_t);

	for (uint64_t i = 0; i < series->count; i++) {
		const struct frame *frame = &series->frames[i];

		if (!frame->late && !frame->lost && !frame->open &&
		    (!frame->idle || series->on_demand))
			g_array_append_val(indexes, i);
	}
	return indexes;
}

/* The last frames on time before `late`, or the first. */
static struct references references_for(const struct subject_series *subject, size_t late)
{
	GArray *on_time = subject->on_time;
	struct references references = { 0 };

	for (size_t i = minus(sorted_search(on_time, sizeof(uint64_t), 0, late), REFERENCES);
	     i < on_time->len && references.count < REFERENCES; i++)
		references.index[references.count++] = g_array_index(on_time, uint64_t, i);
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

/* The thread that most of these frames' flips woke, or NULL. */
static const struct thread *find_presenter(const struct subject_series *subject, size_t late,
					   const struct references *references)
{
	CLEANUP(tally_deinit) struct tally votes = { 0 };

	for (size_t i = 0; i <= references->count; i++) {
		const struct cue flip = cue_of_mark(
			mark_at(subject, i < references->count ? references->index[i] : late));

		tally_add(&votes, woken_by_flip(subject->timeline, &flip), 1);
	}

	const struct share most = tally_rank(&votes, 0);

	return most.amount > votes.total / 2 ? most.owner : NULL;
}

static struct habits habits_around(const struct subject_series *subject, size_t index,
				   const struct references *references)
{
	const struct frame_series *series = subject->series;
	const struct frame_mark *end = mark_at(subject, index + 1);
	const uint64_t pace_ns = MAX(series->frames[index].pace_ns, 1);
	struct habits habits = {
		.timeline = subject->timeline,
		.displayed = series->kind == FRAMES_DISPLAYED,
		.on_demand = series->on_demand,
		.drawer = thread_of_mark(subject->timeline, end, end->thread),
		.on_time = NEW_ARRAY_FOR(struct interval, REFERENCES),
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
					      mark_at(subject, index + 1)));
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
	g_autoptr(GArray) leads = NEW_ARRAY_FOR(uint64_t, REFERENCES);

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
	GArray *earlier = path_new();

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

static void write_finding(const struct subject_series *subject, struct habits *habits,
			  const struct frame *frame, struct finding *finding, GArray *path,
			  GStringChunk *strings)
{
	if (frame->lost)
		finding->kind = FINDING_LOST;
	evidence_write(habits, finding, frame->why, strings);
	if (subject->listener)
		subject->listener->path(subject->listener->context, frame, path, finding);
}

/* Returns false if the frame's path is short enough to be held whole. */
static bool explain_by_parts(const struct subject_series *subject, struct habits *habits,
			     size_t index, GStringChunk *strings)
{
	const struct frame *frame = &subject->series->frames[index];
	const struct frame_mark end = *mark_at(subject, index + 1);
	CLEANUP(parts_verdict_deinit) struct parts_verdict verdict = { 0 };

	if (!parts_judge(habits, extent_of(subject->series, index).start_ns, &end, &verdict))
		return false;
	write_finding(subject, habits, frame, &verdict.finding, verdict.finding.path, strings);
	parts_restate(&verdict, frame->why);
	return true;
}

static void explain_frame(const struct subject_series *subject, size_t index,
			  const struct references *references, GStringChunk *strings)
{
	const struct frame *frame = &subject->series->frames[index];
	const uint64_t start_ns = extent_of(subject->series, index).start_ns;
	CLEANUP(habits_deinit) struct habits habits = habits_around(subject, index, references);

	if (explain_by_parts(subject, &habits, index, strings))
		return;

	const struct frame_mark *end = mark_at(subject, index + 1);
	CLEANUP(precedents_deinit)
	struct precedents precedents = precedents_of(subject, &habits, references);
	g_autoptr(GArray) path = path_of_frame(&habits, start_ns, end);
	g_autoptr(GArray) earlier =
		habits.on_demand ? path_new() : work_before(&habits, start_ns, end);

	pacing_mark(&habits, path);

	CLEANUP(finding_deinit)
	struct finding finding =
		verdict_reach(&habits, &precedents, path, earlier, frame->deadline_ns);

	write_finding(subject, &habits, frame, &finding,
		      finding.path->len > path->len ? finding.path : path, strings);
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

static size_t explained_count(const struct frame_report *report,
			      const struct frame_options *options)
{
	return options->explain_unselected ? report->count : frame_report_main_count(report);
}

bool explain_is_needed(const struct frame_report *report, const struct frame_options *options)
{
	for (size_t i = 0; i < explained_count(report, options); i++)
		if (report->series[i].figures.late || usual_frames(&report->series[i]).count)
			return true;
	return false;
}

void explain_report(struct frame_report *report, const struct frame_options *options,
		    const GPtrArray *marks, const struct timeline *timeline)
{
	const size_t count = explained_count(report, options);
	g_autofree struct subject_series *subjects = g_new(struct subject_series, count);
	g_autoptr(GArray) tasks = NEW_ARRAY(struct task);

	for (size_t i = 0; i < count; i++) {
		struct frame_series *series = &report->series[i];

		subjects[i] = (struct subject_series){ series, marks->pdata[i], timeline,
						       on_time_frames(series), options->paths };
		series->budget =
			series->selected ? find_budget(&subjects[i], report->strings) : NULL;
		timeline_tidy(timeline);
		for (size_t n = 0; n < series->count; n++)
			if (series->frames[n].late)
				g_array_append_vals(tasks,
						    &(struct task){ series->frames[n].start_ns,
								    &subjects[i], n },
						    1);
	}
	/* In this order, each part of the timeline is unpacked about once. */
	g_array_sort(tasks, compare_times);
	for (size_t i = 0; i < tasks->len; i++) {
		const struct task *task = &g_array_index(tasks, struct task, i);
		const struct references references = references_for(task->subject, task->index);

		task->subject->series->frames[task->index].why =
			g_new0(struct frame_explanation, 1);
		explain_frame(task->subject, task->index, &references, report->strings);
		timeline_tidy(timeline);
	}
	for (size_t i = 0; i < count; i++)
		g_array_unref(subjects[i].on_time);
}

static void follow_frame(const struct subject_series *subject, size_t index)
{
	const struct references references = references_for(subject, index);
	CLEANUP(habits_deinit) struct habits habits = habits_around(subject, index, &references);
	g_autoptr(GArray) path = path_of_frame(&habits, extent_of(subject->series, index).start_ns,
					       mark_at(subject, index + 1));

	pacing_mark(&habits, path);
	subject->listener->path(subject->listener->context, &subject->series->frames[index], path,
				NULL);
}

void explain_follow_on_time(const struct frame_report *report, const struct path_listener *listener,
			    const GPtrArray *marks, const struct timeline *timeline)
{
	for (size_t i = 0; i < report->count; i++) {
		g_autoptr(GArray) on_time = on_time_frames(&report->series[i]);
		const struct subject_series subject = { &report->series[i], marks->pdata[i],
							timeline, on_time, listener };

		for (size_t n = 0; n < on_time->len; n++) {
			follow_frame(&subject, g_array_index(on_time, uint64_t, n));
			timeline_tidy(timeline);
		}
	}
}
