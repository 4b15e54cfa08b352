#include "analysis/frames/find/displays.h"

#include "analysis/frames/find/activity.h"
#include "analysis/read/event.h"
#include "common/frames/flips.h"
#include "common/util/units.h"

/* From a flip to the wake-ups of its own interrupt. An emulator takes this long. */
#define SAME_INTERRUPT_NS NS_PER_MS

/* What last happened on one CPU. */
struct recent {
	struct wakeup wakeup;
	size_t report; /* 1 more than the index of a flip that has woken nobody yet, or 0 */
};

/* What a frame_mark takes from the event that reported its flip. */
struct report {
	uint64_t event_ns;
	const struct thread *thread, *helper;
	uint32_t cpu;
	int32_t tid;
	bool in_interrupt;
};

struct found_display {
	const struct flip_event *driver;
	uint32_t crtc;
	GArray *marks;
};

struct display_finder {
	struct model *model;
	struct flip_tracker tracker;
	GArray *reports;     /* struct report; a cookie is an index */
	GArray *displays;    /* struct found_display, by number */
	GArray *cpus;        /* struct recent */
	GHashTable *readers; /* process to how many flips woke it */
	size_t vblanks, woken;
	/* What the model made of the event that is being fed. */
	GArray *new_flips;
	struct vblank new_vblank;
	struct wakeup new_wakeup;
	bool has_vblank;
};

static void on_flip(void *context, const struct flip *flip)
{
	g_array_append_vals(((struct display_finder *)context)->new_flips, flip, 1);
}

static void on_vblank(void *context, const struct vblank *vblank)
{
	struct display_finder *finder = context;

	finder->new_vblank = *vblank;
	finder->has_vblank = true;
}

static void on_wakeup(void *context, const struct wakeup *wakeup)
{
	((struct display_finder *)context)->new_wakeup = *wakeup;
}

static void on_shown(void *context, const struct shown_flip *flip)
{
	struct display_finder *finder = context;
	const struct report *report = &g_array_index(finder->reports, struct report, flip->cookie);
	const struct frame_mark mark = {
		.ts_ns = flip->ts_ns,
		.event_ns = report->event_ns,
		.refresh_ns = flip->refresh_ns,
		.thread = report->thread,
		.helper = report->helper,
		.cpu = report->cpu,
		.sequence = flip->sequence,
		.tid = report->tid,
		.in_interrupt = report->in_interrupt,
	};

	if (flip->display >= finder->displays->len)
		g_array_set_size(finder->displays, flip->display + 1);

	struct found_display *display =
		&g_array_index(finder->displays, struct found_display, flip->display);

	if (!display->marks)
		*display = (struct found_display){ flip->driver, flip->crtc,
						   NEW_ARRAY(struct frame_mark) };
	if (!display->marks->len ||
	    g_array_index(display->marks, struct frame_mark, display->marks->len - 1).ts_ns <
		    mark.ts_ns)
		g_array_append_val(display->marks, mark);
}

static void count_reader(struct display_finder *finder, const struct thread *thread)
{
	const size_t count =
		GPOINTER_TO_SIZE(g_hash_table_lookup(finder->readers, thread->process));

	g_hash_table_insert(finder->readers, (void *)thread->process, GSIZE_TO_POINTER(count + 1));
	finder->woken++;
}

/* A flip wakes its committer just before it is reported. One that blocks is the compositor. */
static void add_report(struct display_finder *finder, const struct flip *flip,
		       const struct event *event)
{
	struct recent *recent = &g_array_index(finder->cpus, struct recent, event->cpu);
	struct report report = {
		.event_ns = flip->ts_ns,
		.cpu = event->cpu,
		.tid = event->tid,
		.in_interrupt = event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ),
	};

	if (event->tid && !report.in_interrupt)
		report.helper = model_find_thread(finder->model, event->tid);
	else if (recent->wakeup.by_interrupt &&
		 flip->ts_ns - recent->wakeup.ts_ns < SAME_INTERRUPT_NS)
		report.helper = recent->wakeup.thread;
	if (report.helper && !thread_is_kernel(report.helper)) {
		report.thread = TAKE(report.helper);
		count_reader(finder, report.thread);
	}
	g_array_append_val(finder->reports, report);
	recent->report = finder->reports->len;
	flip_tracker_report(&finder->tracker,
			    &(struct flip_report){ flip->ts_ns, finder->reports->len - 1,
						   flip->file, flip->crtc, flip->sequence,
						   flip_event_find(flip->event) });
}

/* It wakes its reader just after. */
static void add_wakeup(struct display_finder *finder, struct recent *recent)
{
	const struct wakeup *wakeup = &finder->new_wakeup;

	recent->wakeup = *wakeup;
	if (!recent->report || thread_is_kernel(wakeup->thread))
		return;

	struct report *report =
		&g_array_index(finder->reports, struct report, TAKE_VALUE(recent->report, 0) - 1);

	if (wakeup->ts_ns - report->event_ns < SAME_INTERRUPT_NS &&
	    wakeup->waker->tid == report->tid && wakeup->by_interrupt == report->in_interrupt) {
		report->thread = wakeup->thread;
		count_reader(finder, report->thread);
	}
}

void display_finder_feed(struct display_finder *finder, const struct event *event)
{
	const struct vblank *vblank = &finder->new_vblank;

	if (event->cpu >= finder->cpus->len)
		g_array_set_size(finder->cpus, event->cpu + 1);
	if (finder->new_wakeup.thread) {
		add_wakeup(finder, &g_array_index(finder->cpus, struct recent, event->cpu));
		finder->new_wakeup.thread = NULL;
	}
	if (TAKE_VALUE(finder->has_vblank, false)) {
		finder->vblanks++;
		flip_tracker_vblank(&finder->tracker, vblank->crtc, vblank->sequence, event->ts_ns,
				    vblank->precise ? vblank->ts_ns : 0);
	}
	if (!finder->new_flips->len)
		return;
	for (size_t i = 0; i < finder->new_flips->len; i++)
		add_report(finder, &g_array_index(finder->new_flips, struct flip, i), event);
	g_array_set_size(finder->new_flips, 0);
}

bool display_finder_is_compositor(const struct display_finder *finder, const struct thread *process)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(finder->readers, process)) > finder->woken / 5;
}

bool display_finder_has_flips(const struct display_finder *finder)
{
	return finder->reports->len;
}

size_t display_finder_vblanks(const struct display_finder *finder)
{
	return finder->vblanks;
}

/* A compositor that is awake at a flip is not woken, and another thread may be by chance. */
static void fill_in_compositor(const struct display_finder *finder, struct draft *draft)
{
	const struct thread *latest = NULL;

	for (size_t i = 0; i < draft->marks->len; i++) {
		struct frame_mark *mark = draft_mark(draft, i);

		if (mark->thread && display_finder_is_compositor(finder, mark->thread->process)) {
			for (size_t n = 0; !latest && n < i; n++)
				draft_mark(draft, n)->thread = mark->thread;
			latest = mark->thread;
		}
		mark->thread = latest;
	}
}

void display_finder_draft(struct display_finder *finder, GPtrArray *drafts)
{
	flip_tracker_flush(&finder->tracker, UINT64_MAX);
	g_free(g_array_steal(finder->reports, NULL));

	const struct flip_event *driver = flip_tracker_source(&finder->tracker);
	const char *source = driver ? driver->name : "drm_vblank_event_delivered";

	for (size_t i = 0; i < finder->displays->len; i++) {
		const struct found_display *display =
			&g_array_index(finder->displays, struct found_display, i);

		if (!display->marks || display->driver != driver)
			continue;

		struct draft *draft = draft_add(drafts, DRAFT_DISPLAY, NULL, source, "%s", source);

		draft->crtc = display->crtc;
		g_array_unref(TAKE_VALUE(draft->marks, g_array_ref(display->marks)));
		draft->refresh_ns = draft_usual_refresh_ns(draft);
		fill_in_compositor(finder, draft);
	}
}

static void found_display_deinit(void *pointer)
{
	g_clear_pointer(&((struct found_display *)pointer)->marks, g_array_unref);
}

struct display_finder *display_finder_new(struct model *model)
{
	struct display_finder *finder = g_new0(struct display_finder, 1);

	finder->model = model;
	finder->tracker.shown = on_shown;
	finder->tracker.context = finder;
	finder->reports = NEW_ARRAY(struct report);
	finder->displays = g_array_new(false, true, sizeof(struct found_display));
	finder->cpus = g_array_new(false, true, sizeof(struct recent));
	finder->readers = g_hash_table_new(NULL, NULL);
	finder->new_flips = NEW_ARRAY(struct flip);
	g_array_set_clear_func(finder->displays, found_display_deinit);
	model_add_sink(model, &(struct model_sink){ .context = finder,
						    .flip = on_flip,
						    .vblank = on_vblank,
						    .wakeup = on_wakeup });
	return finder;
}

void display_finder_free(struct display_finder *finder)
{
	g_array_unref(finder->reports);
	g_array_unref(finder->displays);
	g_array_unref(finder->cpus);
	g_hash_table_unref(finder->readers);
	g_array_unref(finder->new_flips);
	g_free(finder);
}
