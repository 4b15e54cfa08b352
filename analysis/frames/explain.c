#include "analysis/frames/explain.h"

#include "analysis/frames/causes/evidence.h"
#include "analysis/frames/causes/tally.h"
#include "analysis/model/sorted.h"
#include "common/util/units.h"

enum {
	REFERENCES = 7 /* frames on time with which a late one is compared */
};

/* Kept around each frame, for the wake-ups that go with its flips. */
#define MARGIN_NS (3 * NS_PER_MS)

/* Time at a known clock. */
struct cycles {
	double ns, khz_ns;
	double all_ns;  /* also that at an unknown clock */
	double top_khz; /* the highest clock that the trace shows for those CPUs or that GPU */
};

struct account {
	uint64_t spent_ns[CAUSE_COUNT];
	struct cycles cpu, gpu;
};

struct references {
	size_t index[REFERENCES];
	size_t count;
};

static GArray *on_time_frames(const struct frame_series *series)
{
	GArray *indexes = g_array_new(false, false, sizeof(size_t));

	for (size_t i = 0; i < series->count; i++)
		if (!series->frames[i].late && !series->frames[i].idle && !series->frames[i].lost)
			g_array_append_val(indexes, i);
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

static void plan_frame(const struct frame *frame, GArray *intervals)
{
	struct interval interval = { minus(frame->start_ns, MARGIN_NS),
				     MAX(frame->end_ns + MARGIN_NS, frame->end_ns) };

	g_array_append_val(intervals, interval);
}

uint64_t explain_cost(const struct frame_mark *marks, size_t late)
{
	return minus(marks[late + 1].order, marks[minus(late, REFERENCES)].order);
}

void explain_plan(const struct frame_series *series, GArray *intervals)
{
	g_autoptr(GArray) on_time = on_time_frames(series);
	size_t cursor = 0;

	for (size_t i = 0; i < series->count; i++) {
		if (!series->frames[i].why)
			continue;

		struct references references = references_for(on_time, i, &cursor);

		plan_frame(&series->frames[i], intervals);
		for (size_t n = 0; n < references.count; n++)
			plan_frame(&series->frames[references.index[n]], intervals);
	}
}

/* The first user thread to wake after a flip or, where the trace has no wake-ups, to run. */
static const struct thread *woken_by_flip(const struct timeline *timeline,
					  const struct frame_mark *flip)
{
	GArray *wakes = timeline->wakes, *spans = timeline_cpu_spans(timeline, flip->cpu);

	for (size_t i = FIRST_FROM(wakes, struct wake, ts_ns, flip->event_ns); i < wakes->len;
	     i++) {
		const struct wake *wake = &g_array_index(wakes, struct wake, i);

		if (wake->ts_ns - flip->event_ns > MARGIN_NS)
			break;
		if (!thread_is_kernel(wake->thread))
			return wake->thread;
	}
	if (timeline->has.wakeups || !spans)
		return NULL;
	for (size_t i = FIRST_FROM(spans, struct cpu_span, start_ns, flip->event_ns);
	     i < spans->len; i++) {
		const struct cpu_span *span = &g_array_index(spans, struct cpu_span, i);

		if (span->start_ns - flip->event_ns > MARGIN_NS)
			break;
		if (span->thread->tid && !thread_is_kernel(span->thread))
			return span->thread;
	}
	return NULL;
}

/* The thread that most of these frames' flips woke, or NULL. */
static const struct thread *find_presenter(const struct timeline *timeline,
					   const struct frame_mark *marks, size_t late,
					   const struct references *references)
{
	CLEANUP(tally_deinit) struct tally votes = { 0 };

	tally_add(&votes, woken_by_flip(timeline, &marks[late]), 1);
	for (size_t i = 0; i < references->count; i++)
		tally_add(&votes, woken_by_flip(timeline, &marks[references->index[i]]), 1);

	struct share most = tally_rank(&votes, 0);

	return most.amount > votes.total / 2 ? most.owner : NULL;
}

static void count_cycles(struct cycles *cycles, GArray *clock, const struct step *step)
{
	cycles->all_ns += step_duration_ns(step);
	if (!clock)
		return;

	const struct frequency *changes = (struct frequency *)clock->data;
	size_t first = minus(FIRST_FROM(clock, struct frequency, ts_ns, step->start_ns + 1), 1);

	for (size_t i = first; i < clock->len && changes[i].ts_ns < step->end_ns; i++) {
		uint64_t until_ns = i + 1 < clock->len ? changes[i + 1].ts_ns : UINT64_MAX;
		double ns = overlap_ns(changes[i].ts_ns, until_ns, step->start_ns, step->end_ns);

		if (!changes[i].khz)
			continue;
		cycles->ns += ns;
		cycles->khz_ns += ns * changes[i].khz;
		/* A trace that begins with the drop shows the usual clock only when it returns. */
		if (i + 1 < clock->len)
			cycles->top_khz = MAX(cycles->top_khz, changes[i + 1].khz);
		if (i)
			cycles->top_khz = MAX(cycles->top_khz, changes[i - 1].khz);
	}
}

/* Frames on time wait for the display, for timers, for the kernel and for their usual wakers. */
static bool is_usual_wait(const struct habits *habits, const struct step *wait)
{
	if (wait->kind != STEP_SLEEP || wait->cue)
		return true;

	const struct thread *waker = waking_thread(wait->span);

	return !waker || thread_is_kernel(waker) || habits_usual_waker(habits, wait->thread, waker);
}

/*
 * A frame that misses its turn waits for the next, and that wait is a result, not a cause. It is
 * the last one of some length, if it is within a period and of a kind that frames on time have.
 * Returns its index, or the path's length.
 */
static size_t find_pacing(const struct habits *habits, GArray *path)
{
	for (size_t i = 0; i < path->len && path->len > 1; i++) {
		const struct step *step = step_at(path, i);

		if ((step->kind != STEP_SLEEP && step_cause(step) != CAUSE_UNKNOWN) ||
		    step_duration_ns(step) < habits->period_ns / 16)
			continue;
		if (step_duration_ns(step) > habits->period_ns + habits->period_ns / 8)
			break;
		return is_usual_wait(habits, step) ? i : path->len;
	}
	return path->len;
}

static struct account account_for(const struct timeline *timeline, GArray *path, size_t pacing)
{
	struct account account = { 0 };

	for (size_t i = 0; i < path->len; i++) {
		const struct step *step = step_at(path, i);

		if (i != pacing)
			account.spent_ns[step_cause(step)] += step_duration_ns(step);
		if (step->kind == STEP_RUNNING)
			count_cycles(&account.cpu, timeline_cpu_clock(timeline, step->span->cpu),
				     step);
		else if (step->kind == STEP_GPU_RUNNING)
			count_cycles(&account.gpu, timeline->gpu_clock, step);
	}
	return account;
}

static void add_cycles(struct cycles *sum, const struct cycles *cycles)
{
	sum->ns += cycles->ns;
	sum->all_ns += cycles->all_ns;
	sum->khz_ns += cycles->khz_ns;
}

/* The median time of each cause, and the mean clocks. */
static struct account usual_account(const struct habits *habits, const struct frame_mark *marks,
				    const struct references *references)
{
	uint64_t spent_ns[CAUSE_COUNT][REFERENCES];
	struct account usual = { 0 };

	for (size_t n = 0; n < references->count; n++) {
		const struct frame_mark *start = &marks[references->index[n]];
		g_autoptr(GArray) path = path_of_frame(habits, start->ts_ns, start + 1);
		struct account account =
			account_for(habits->timeline, path, find_pacing(habits, path));

		for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
			spent_ns[cause][n] = account.spent_ns[cause];
		add_cycles(&usual.cpu, &account.cpu);
		add_cycles(&usual.gpu, &account.gpu);
	}
	for (size_t cause = 0; cause < CAUSE_COUNT && references->count; cause++) {
		qsort(spent_ns[cause], references->count, sizeof(uint64_t), compare_times);
		usual.spent_ns[cause] = spent_ns[cause][references->count / 2];
	}
	return usual;
}

static enum frame_cause greatest_excess(const struct frame_explanation *why)
{
	enum frame_cause best = CAUSE_UNKNOWN;

	for (enum frame_cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (frame_excess_ns(why, cause) > frame_excess_ns(why, best))
			best = cause;
	return best;
}

/* Whether an excess accounts for the delay, or for missing a turn that was all but used up. */
static bool explains_delay(const struct frame *frame, uint64_t excess, uint64_t pacing_ns)
{
	uint64_t duration_ns = frame_duration_ns(frame), period_ns = frame->pace_ns;

	return excess > minus(duration_ns, period_ns) / 4 ||
	       (duration_ns - pacing_ns >= period_ns - period_ns / 10 && excess >= period_ns / 20);
}

/* Blames the clock if it cost two thirds of the excess, or half and the frame's place. */
static void consider_clock(struct finding *finding, struct frame_explanation *why,
			   const struct cycles *late, const struct cycles *usual)
{
	if (late->ns <= 0)
		return;

	struct clock_drop drop = {
		.of_gpu = why->cause == CAUSE_GPU,
		.khz = late->khz_ns / late->ns,
		.usual_khz =
			usual->ns > usual->all_ns / 10 ? usual->khz_ns / usual->ns : late->top_khz,
	};
	uint64_t excess = frame_excess_ns(why, why->cause);

	if (drop.khz >= drop.usual_khz)
		return;
	drop.cost_ns = MIN(late->ns * (1 - drop.khz / drop.usual_khz), why->spent_ns[why->cause]);

	bool would_fit = why->spent_ns[why->cause] - drop.cost_ns <= finding->habits->period_ns;

	if (drop.cost_ns < (would_fit ? excess / 2 : excess / 3 * 2))
		return;
	why->spent_ns[why->cause] -= drop.cost_ns;
	why->spent_ns[CAUSE_CLOCK] = drop.cost_ns;
	why->cause = CAUSE_CLOCK;
	finding->clock = drop;
}

static void explain_frame(const struct habits *habits, struct frame *frame,
			  const struct frame_mark *end, const struct account *usual,
			  GStringChunk *strings)
{
	g_autoptr(GArray) path = path_of_frame(habits, frame->start_ns, end);
	size_t pacing = find_pacing(habits, path);
	struct account account = account_for(habits->timeline, path, pacing);
	struct frame_explanation *why = frame->why;
	struct finding finding = { .habits = habits, .lost = frame->lost, .path = path };

	memcpy(why->spent_ns, account.spent_ns, sizeof(why->spent_ns));
	memcpy(why->usual_ns, usual->spent_ns, sizeof(why->usual_ns));
	why->cause = greatest_excess(why);
	if (pacing < path->len) {
		const struct step *wait = step_at(path, pacing);

		if (explains_delay(frame, frame_excess_ns(why, why->cause),
				   step_duration_ns(wait))) {
			g_array_remove_index(path, pacing);
		} else {
			why->spent_ns[step_cause(wait)] += step_duration_ns(wait);
			why->cause = greatest_excess(why);
		}
	}
	if (frame->lost)
		why->cause = CAUSE_UNKNOWN;
	else if (why->cause == CAUSE_CPU)
		consider_clock(&finding, why, &account.cpu, &usual->cpu);
	else if (why->cause == CAUSE_GPU)
		consider_clock(&finding, why, &account.gpu, &usual->gpu);
	evidence_write(&finding, why, strings);
}

void explain_series(struct frame_series *series, const struct frame_mark *marks,
		    const struct timeline *timeline, GStringChunk *strings)
{
	g_autoptr(GArray) on_time = on_time_frames(series);
	g_autoptr(GArray) intervals = g_array_new(false, false, sizeof(struct interval));
	size_t cursor = 0;

	for (size_t i = 0; i < series->count; i++) {
		struct frame *frame = &series->frames[i];

		if (!frame->why)
			continue;

		struct references references = references_for(on_time, i, &cursor);
		struct habits habits = {
			.timeline = timeline,
			.displayed = series->kind == FRAMES_DISPLAYED,
			.pipelined = series->kind == FRAMES_DISPLAYED || series->on_demand,
			.on_time = g_array_set_size(intervals, 0),
			.period_ns = frame->pace_ns,
		};

		for (size_t n = 0; n < references.count; n++) {
			const struct frame *other = &series->frames[references.index[n]];
			struct interval interval = { other->start_ns, other->end_ns };

			g_array_append_val(intervals, interval);
		}
		if (series->kind == FRAMES_DISPLAYED)
			habits.presenter = find_presenter(timeline, marks, i, &references);

		struct account usual = usual_account(&habits, marks, &references);

		explain_frame(&habits, frame, &marks[i + 1], &usual, strings);
	}
}
