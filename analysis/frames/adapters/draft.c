#include "analysis/frames/adapters/draft.h"

#include "common/util/units.h"

#define SLOWEST_REFRESH_NS (21 * NS_PER_MS)
#define QUICKEST_FRAME_NS (NS_PER_MS / 2)
#define SLOWEST_FRAME_NS (250 * NS_PER_MS)

enum {
	FEWEST_REGULAR = 10
};

struct draft *draft_add(GPtrArray *drafts, enum draft_kind kind, const struct thread *process,
			const char *source, const char *origin_format, ...)
{
	struct draft *draft = g_new(struct draft, 1);
	va_list arguments;

	va_start(arguments, origin_format);
	*draft = (struct draft){
		.kind = kind,
		.source = g_strdup(source),
		.origin = g_strdup_vprintf(origin_format, arguments),
		.process = process,
		.marks = NEW_ARRAY(struct frame_mark),
	};
	va_end(arguments);
	g_ptr_array_add(drafts, draft);
	return draft;
}

void draft_free(void *pointer)
{
	struct draft *draft = pointer;

	g_free(draft->source);
	g_free(draft->origin);
	g_free(draft->part);
	g_array_unref(draft->marks);
	g_free(draft);
}

void drafts_bar(GPtrArray *drafts, const struct thread *process)
{
	draft_add(drafts, DRAFT_NONE, process, "", "nothing");
}

bool drafts_have(const GPtrArray *drafts, const struct thread *process)
{
	for (size_t i = 0; i < drafts->len; i++) {
		const struct draft *draft = drafts->pdata[i];

		if (draft->process == process && draft->kind != DRAFT_WITNESS &&
		    (draft->marks->len > 1 || draft->kind == DRAFT_NONE))
			return true;
	}
	return false;
}

uint64_t draft_usual_refresh_ns(const struct draft *draft)
{
	g_autoptr(GArray) refreshes = NEW_ARRAY(uint64_t);

	for (size_t i = 0; i < draft->marks->len; i++)
		g_array_append_val(refreshes, draft_mark(draft, i)->refresh_ns);
	return median_of(refreshes);
}

/* In rising order. A mark less than `burst_ns` after the one before counts as part of that. */
static GArray *sorted_intervals(const GArray *marks, uint64_t burst_ns)
{
	const struct frame_mark *items = (const struct frame_mark *)marks->data, *first = items;
	GArray *intervals = NEW_ARRAY(uint64_t);

	for (size_t i = 1; i < marks->len; i++) {
		if (items[i].ts_ns - items[i - 1].ts_ns < burst_ns)
			continue;

		const uint64_t interval_ns = items[i].ts_ns - TAKE_VALUE(first, &items[i])->ts_ns;

		g_array_append_val(intervals, interval_ns);
	}
	g_array_sort(intervals, compare_times);
	return intervals;
}

/* The median interval, if `percent` of them are within a quarter of it; else 0. */
static uint64_t even_interval_ns(const GArray *intervals, unsigned int percent)
{
	const uint64_t median_ns =
		intervals->len ? g_array_index(intervals, uint64_t, intervals->len / 2) : 0;
	size_t near = 0;

	for (size_t i = 0; i < intervals->len; i++)
		near += is_near(g_array_index(intervals, uint64_t, i), median_ns, median_ns / 4);
	return intervals->len + 1 >= FEWEST_REGULAR &&
			       near * 100 >= (size_t)intervals->len * percent
		       ? median_ns
		       : 0;
}

bool draft_is_regular(const struct draft *draft)
{
	g_autoptr(GArray) intervals = sorted_intervals(draft->marks, 0);
	/* Judder has two lengths, so the commoner may have little more than half. */
	const uint64_t interval_ns = even_interval_ns(intervals, 45);

	return interval_ns >= QUICKEST_FRAME_NS && interval_ns <= SLOWEST_FRAME_NS;
}

static void merge_marks(struct draft *draft, uint64_t burst_ns)
{
	uint64_t latest_ns = draft_mark(draft, 0)->ts_ns;
	size_t kept = 1;

	for (size_t i = 1; i < draft->marks->len; i++) {
		const struct frame_mark *mark = draft_mark(draft, i);
		struct frame_mark *first = draft_mark(draft, kept - 1);

		if (mark->ts_ns - TAKE_VALUE(latest_ns, mark->ts_ns) < burst_ns) {
			first->work_end_ns = MAX(first->work_end_ns, mark->work_end_ns);
			first->unfinished |= mark->unfinished;
		} else {
			*draft_mark(draft, kept++) = *mark;
		}
	}
	g_array_set_size(draft->marks, kept);
}

void draft_merge_bursts(struct draft *draft)
{
	g_autoptr(GArray) intervals = sorted_intervals(draft->marks, 0);

	if (!intervals->len)
		return;

	/* Up to eight to a burst, this is the rest between two bursts. */
	const uint64_t rest_ns = percentile((uint64_t *)intervals->data, intervals->len, 90);
	const uint64_t burst_ns = rest_ns * 2 / 5;
	g_autoptr(GArray) merged = sorted_intervals(draft->marks, burst_ns);
	const uint64_t period_ns = even_interval_ns(merged, 80);

	/* A few close pairs are frames that catch up. Slower bursts are uneven pacing. */
	if ((merged->len + 1) * 5 <= draft->marks->len * 4 && period_ns &&
	    period_ns <= SLOWEST_REFRESH_NS)
		merge_marks(draft, burst_ns);
}
