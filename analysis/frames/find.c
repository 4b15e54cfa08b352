#include "analysis/frames/find.h"

#include "analysis/frames/sorted.h"
#include "analysis/model/model.h"
#include "analysis/read/trace.h"
#include "common/frames/flip_events.h"

enum {
	MAX_SLICE_NAMES = 4096, /* counted for the sake of a suggestion */
	SUGGESTED_SLICES = 5,
};

/* The marks of one CRTC and event, or of one process. */
struct candidate {
	uint32_t owner;
	const char *source;
	const struct flip_event *driver; /* NULL for delivered events and slices */
	GArray *marks;
};

struct frame_finder {
	struct trace *trace;
	const struct model *model;
	struct frame_options options;
	struct frame_report *report;
	uint64_t events; /* fed so far */
	GPtrArray *marks;
	GArray *new_flips;     /* struct flip, of the event that is being fed */
	GHashTable *flips;     /* CRTC to GPtrArray of struct candidate */
	GHashTable *vblanks;   /* CRTC to GArray of struct vblank */
	GArray *starts;        /* struct slice_start */
	GHashTable *names;     /* slice name to count */
	GArray *losses;        /* struct interval */
	GPtrArray *candidates; /* owns them */
};

struct slice_start {
	uint64_t ts_ns, order;
	const struct thread *thread;
};

static void candidate_free(void *pointer)
{
	struct candidate *candidate = pointer;

	g_array_unref(candidate->marks);
	g_free(candidate);
}

static struct candidate *candidate_new(struct frame_finder *finder, uint32_t owner,
				       const char *source)
{
	struct candidate *candidate = g_new0(struct candidate, 1);

	candidate->owner = owner;
	candidate->source = g_string_chunk_insert_const(finder->report->strings, source);
	candidate->marks = g_array_new(false, false, sizeof(struct frame_mark));
	g_ptr_array_add(finder->candidates, candidate);
	return candidate;
}

static void on_flip(void *context, const struct flip *flip)
{
	g_array_append_vals(((struct frame_finder *)context)->new_flips, flip, 1);
}

static void add_flip(struct frame_finder *finder, const struct flip *flip,
		     const struct event *event)
{
	const char *name = event->type->name;
	GPtrArray *sources = g_hash_table_lookup(finder->flips, GUINT_TO_POINTER(flip->crtc));
	struct candidate *candidate = NULL;

	if (!sources) {
		sources = g_ptr_array_new();
		g_hash_table_insert(finder->flips, GUINT_TO_POINTER(flip->crtc), sources);
	}
	for (size_t i = 0; i < sources->len && !candidate; i++)
		if (strcmp(((struct candidate *)sources->pdata[i])->source, name) == 0)
			candidate = sources->pdata[i];
	if (!candidate) {
		candidate = candidate_new(finder, flip->crtc, name);
		candidate->driver = flip_event_find(name);
		g_ptr_array_add(sources, candidate);
	}

	struct frame_mark mark = {
		.ts_ns = flip->ts_ns,
		.event_ns = flip->ts_ns,
		.order = finder->events,
		.cpu = event->cpu,
		.sequence = candidate->driver ? 0 : flip->sequence,
		.tid = event->tid,
		.in_interrupt = event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ),
	};

	g_array_append_val(candidate->marks, mark);
}

static void on_vblank(void *context, const struct vblank *vblank)
{
	struct frame_finder *finder = context;
	GArray *vblanks = g_hash_table_lookup(finder->vblanks, GUINT_TO_POINTER(vblank->crtc));

	if (!vblanks) {
		vblanks = g_array_new(false, false, sizeof(struct vblank));
		g_hash_table_insert(finder->vblanks, GUINT_TO_POINTER(vblank->crtc), vblanks);
	}
	g_array_append_vals(vblanks, vblank, 1);
}

/* Android ends the names of its frame slices with the frame's number. */
static size_t length_without_number(const char *name)
{
	const char *space = strrchr(name, ' ');

	if (space && space != name && space[1] && !space[1 + strspn(space + 1, "0123456789")])
		return space - name;
	return strlen(name);
}

static void count_name(struct frame_finder *finder, const char *name, size_t length)
{
	g_autofree char *key = g_strndup(name, length);
	size_t *count = g_hash_table_lookup(finder->names, key);

	if (!count && g_hash_table_size(finder->names) < MAX_SLICE_NAMES) {
		count = g_new0(size_t, 1);
		g_hash_table_insert(finder->names, TAKE(key), count);
	}
	if (count)
		++*count;
}

static void on_slice(void *context, const struct slice *slice)
{
	struct frame_finder *finder = context;
	const char *wanted = finder->options.slice;

	if (slice->kind == SLICE_ASYNC_INSTANT || (!wanted && finder->options.no_suggestions))
		return;

	size_t length = length_without_number(slice->name);

	if (wanted && (strcmp(slice->name, wanted) == 0 ||
		       span_is((struct span){ slice->name, length }, wanted))) {
		struct slice_start start = { slice->start_ns, slice->begin_order, slice->thread };

		g_array_append_val(finder->starts, start);
	} else if (!finder->options.no_suggestions && !finder->starts->len &&
		   (wanted || !g_hash_table_size(finder->flips))) {
		count_name(finder, slice->name, length);
	}
}

static void on_loss(void *context, const struct loss *loss)
{
	struct frame_finder *finder = context;
	struct interval interval = { loss->start_ns, loss->end_ns };

	if (strcmp(loss->source, "events") == 0 ||
	    (finder->options.slice && strcmp(loss->source, "markers") == 0))
		g_array_append_val(finder->losses, interval);
}

/* The median time from one vblank to the next. They are not reported while nobody needs them. */
static uint64_t refresh_period_ns(GArray *vblanks)
{
	g_autoptr(GArray) periods = g_array_new(false, false, sizeof(uint64_t));

	for (size_t i = 1; vblanks && i < vblanks->len; i++) {
		const struct vblank *vblank = &g_array_index(vblanks, struct vblank, i);
		int32_t ticks = (int32_t)(vblank->sequence - vblank[-1].sequence);

		if (ticks > 0) {
			uint64_t period = (vblank->ts_ns - vblank[-1].ts_ns) / ticks;

			g_array_append_val(periods, period);
		}
	}
	g_array_sort(periods, compare_times);
	return periods->len ? g_array_index(periods, uint64_t, periods->len / 2) : 0;
}

/* Moves each commit to the vblank that showed it. Of several before one vblank, the last counts. */
static void move_to_vblanks(GArray *marks, GArray *vblanks, uint64_t refresh_ns)
{
	struct frame_mark *items = (struct frame_mark *)marks->data;
	size_t count = 0;

	for (size_t i = 0; i < marks->len; i++) {
		struct frame_mark mark = items[i];
		size_t next = FIRST_FROM(vblanks, struct vblank, ts_ns, mark.ts_ns);

		if (next < vblanks->len) {
			const struct vblank *vblank = &g_array_index(vblanks, struct vblank, next);

			if (vblank->ts_ns - mark.ts_ns <= refresh_ns + refresh_ns / 2) {
				mark.ts_ns = vblank->ts_ns;
				mark.sequence = vblank->sequence;
			}
		} else if (count && items[count - 1].sequence &&
			   mark.ts_ns - items[count - 1].ts_ns < refresh_ns) {
			continue; /* the trace ended before it was shown */
		}
		if (count && items[count - 1].ts_ns >= mark.ts_ns)
			count--;
		items[count++] = mark;
	}
	g_array_set_size(marks, count);
}

static void add_series(struct frame_finder *finder, struct frame_series series,
		       const struct candidate *candidate)
{
	struct frame_report *report = finder->report;
	const struct frame_mark *items = (struct frame_mark *)candidate->marks->data;

	if (candidate->marks->len < 2)
		return;
	series.source = candidate->source;
	series.count = candidate->marks->len - 1;
	series.frames = g_new0(struct frame, series.count);
	for (size_t i = 0; i < series.count; i++) {
		struct frame *frame = &series.frames[i];

		frame->start_ns = items[i].ts_ns;
		frame->end_ns = items[i + 1].ts_ns;
		frame->lost = intervals_touch(finder->losses, frame->start_ns + 1,
					      minus(frame->end_ns, 1));
	}
	report->series = g_renew(struct frame_series, report->series, report->count + 1);
	report->series[report->count++] = series;
	g_ptr_array_add(finder->marks, g_array_ref(candidate->marks));
}

static int compare_candidates(const void *a, const void *b)
{
	const struct candidate *left = *(void *const *)a, *right = *(void *const *)b;

	if (left->marks->len != right->marks->len)
		return left->marks->len < right->marks->len ? 1 : -1;
	return COMPARE(left->owner, right->owner);
}

static void add_produced(struct frame_finder *finder)
{
	g_autoptr(GHashTable) by_pid = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();

	g_array_sort(finder->starts, compare_times);
	for (size_t i = 0; i < finder->starts->len; i++) {
		struct slice_start *start = &g_array_index(finder->starts, struct slice_start, i);
		int32_t pid = thread_pid(start->thread);
		struct candidate *candidate = g_hash_table_lookup(by_pid, GINT_TO_POINTER(pid));
		struct frame_mark mark = { .ts_ns = start->ts_ns,
					   .event_ns = start->ts_ns,
					   .order = start->order,
					   .tid = start->thread->tid };

		if (finder->options.pid && finder->options.pid != pid)
			continue;
		if (!candidate) {
			candidate = candidate_new(finder, pid, finder->options.slice);
			g_hash_table_insert(by_pid, GINT_TO_POINTER(pid), candidate);
			g_ptr_array_add(chosen, candidate);
		}
		g_array_append_val(candidate->marks, mark);
	}
	g_ptr_array_sort(chosen, compare_candidates);
	for (size_t i = 0; i < chosen->len; i++) {
		const struct candidate *candidate = chosen->pdata[i];
		int32_t pid = (int32_t)candidate->owner;
		const struct thread *process = model_find_thread(finder->model, pid);
		g_autofree char *title =
			g_strdup_printf("%s in %s (%d)", candidate->source,
					process && *process->name ? process->name : "process", pid);
		struct frame_series series = {
			.kind = FRAMES_PRODUCED,
			.title = g_string_chunk_insert(finder->report->strings, title),
			.pid = pid,
		};

		add_series(finder, series, candidate);
	}
}

/* The driver's event that stands first in the table, among those of all CRTCs. */
static const struct flip_event *best_driver_event(const struct frame_finder *finder)
{
	const struct flip_event *best = NULL;

	for (size_t i = 0; i < finder->candidates->len; i++) {
		const struct candidate *candidate = finder->candidates->pdata[i];

		if (candidate->driver && candidate->marks->len > 1 &&
		    (!best || candidate->driver < best))
			best = candidate->driver;
	}
	return best;
}

/*
 * A driver's event wins, unless it misses most flips (i915 skips it when the hardware applies the
 * update) or cannot tell several displays apart.
 */
static struct candidate *choose_source(const GPtrArray *sources, const struct flip_event *best,
				       size_t crtc_count)
{
	struct candidate *driver = NULL, *delivered = NULL;

	for (size_t i = 0; i < sources->len; i++) {
		struct candidate *candidate = sources->pdata[i];

		if (!candidate->driver)
			delivered = candidate;
		else if (candidate->driver == best)
			driver = candidate;
	}
	if (!driver || (best->encoding == FLIP_CRTC_ABSENT && crtc_count > 1))
		return delivered;
	return delivered && driver->marks->len < delivered->marks->len / 2 ? delivered : driver;
}

static void add_displayed(struct frame_finder *finder)
{
	const struct flip_event *best = best_driver_event(finder);
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	GHashTableIter iter;
	void *sources;

	g_hash_table_iter_init(&iter, finder->flips);
	while (g_hash_table_iter_next(&iter, NULL, &sources)) {
		struct candidate *candidate =
			choose_source(sources, best, g_hash_table_size(finder->flips));

		if (candidate &&
		    (!finder->options.one_crtc || finder->options.crtc == candidate->owner))
			g_ptr_array_add(chosen, candidate);
	}
	g_ptr_array_sort(chosen, compare_candidates);
	for (size_t i = 0; i < chosen->len; i++) {
		struct candidate *candidate = chosen->pdata[i];
		GArray *vblanks =
			g_hash_table_lookup(finder->vblanks, GUINT_TO_POINTER(candidate->owner));
		g_autofree char *title = g_strdup_printf("CRTC %u", candidate->owner);

		if (vblanks)
			g_array_sort(vblanks, compare_times);

		struct frame_series series = {
			.kind = FRAMES_DISPLAYED,
			.title = g_string_chunk_insert(finder->report->strings, title),
			.crtc = candidate->owner,
			.refresh_ns = refresh_period_ns(vblanks),
		};

		g_array_sort(candidate->marks, compare_times);
		if (vblanks && series.refresh_ns && candidate->driver &&
		    candidate->driver->before_vblank)
			move_to_vblanks(candidate->marks, vblanks, series.refresh_ns);
		add_series(finder, series, candidate);
	}
}

static bool sounds_like_frame(const char *name)
{
	return strcasestr(name, "frame") || strcasestr(name, "swap") || strcasestr(name, "present");
}

static int compare_names(const void *a, const void *b, void *counts)
{
	size_t left = *(size_t *)g_hash_table_lookup(counts, a);
	size_t right = *(size_t *)g_hash_table_lookup(counts, b);

	if (sounds_like_frame(a) != sounds_like_frame(b))
		return sounds_like_frame(a) ? -1 : 1;
	return left != right ? (left < right ? 1 : -1) : strcmp(a, b);
}

static char **suggest_slices(GHashTable *counts)
{
	g_autoptr(GList) names =
		g_list_sort_with_data(g_hash_table_get_keys(counts), compare_names, counts);
	char **slices = g_new0(char *, SUGGESTED_SLICES + 1);
	size_t count = 0;

	for (GList *name = names; name && count < SUGGESTED_SLICES; name = name->next)
		if (*(size_t *)g_hash_table_lookup(counts, name->data) > 1)
			slices[count++] = g_strdup(name->data);
	return slices;
}

struct frame_finder *frame_finder_new(struct trace *trace, struct model *model,
				      const struct frame_options *options)
{
	struct frame_finder *finder = g_new(struct frame_finder, 1);
	GDestroyNotify free_array = (GDestroyNotify)g_array_unref;

	*finder = (struct frame_finder){
		.trace = trace,
		.model = model,
		.options = *options,
		.report = g_new0(struct frame_report, 1),
		.marks = g_ptr_array_new_with_free_func(free_array),
		.new_flips = g_array_new(false, false, sizeof(struct flip)),
		.flips = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.vblanks = g_hash_table_new_full(NULL, NULL, NULL, free_array),
		.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.starts = g_array_new(false, false, sizeof(struct slice_start)),
		.losses = g_array_new(false, false, sizeof(struct interval)),
		.candidates = g_ptr_array_new_with_free_func(candidate_free),
	};
	finder->report->strings = g_string_chunk_new(1024);
	model_add_sink(model, &(struct model_sink){ .context = finder,
						    .flip = on_flip,
						    .vblank = on_vblank,
						    .slice = on_slice,
						    .loss = on_loss });
	return finder;
}

void frame_finder_free(struct frame_finder *finder)
{
	if (!finder)
		return;
	frame_report_free(finder->report);
	g_ptr_array_unref(finder->marks);
	g_array_unref(finder->new_flips);
	g_hash_table_unref(finder->flips);
	g_hash_table_unref(finder->vblanks);
	g_hash_table_unref(finder->names);
	g_array_unref(finder->starts);
	g_array_unref(finder->losses);
	g_ptr_array_unref(finder->candidates);
	g_free(finder);
}

void frame_finder_feed(struct frame_finder *finder, const struct event *event)
{
	finder->events++;
	if (!finder->new_flips->len)
		return;
	for (size_t i = 0; i < finder->new_flips->len; i++)
		add_flip(finder, &g_array_index(finder->new_flips, struct flip, i), event);
	g_array_set_size(finder->new_flips, 0);
}

int frame_finder_finish(struct frame_finder *finder, struct found_frames *found, struct error *err)
{
	struct frame_report *report = finder->report;
	const struct trace_summary *summary;
	int result = trace_summarize(finder->trace, &summary, err);

	if (result < 0)
		return result;
	report->start_ns = summary->start_ns;
	report->lost = finder->losses->len || summary->lost || summary->gaps;
	report->damaged = trace_warning_count(finder->trace);
	if (summary->covered_start_ns > summary->start_ns) {
		/* Until the last CPU's events begin, a frame on that CPU would go unseen. */
		struct interval partial = { summary->start_ns, summary->covered_start_ns };

		g_array_append_val(finder->losses, partial);
	}
	intervals_merge(finder->losses);
	add_produced(finder);
	if (!finder->options.slice || report->count)
		add_displayed(finder);
	report->slices = suggest_slices(finder->names);
	*found = (struct found_frames){ finder->trace, &finder->options, TAKE(finder->report),
					finder->marks };
	return 0;
}
