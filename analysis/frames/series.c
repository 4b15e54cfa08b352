#include "analysis/frames/series.h"

#include <fnmatch.h>

#include "analysis/frames/adapters/beat.h"
#include "analysis/frames/figures.h"
#include "analysis/frames/gaps.h"

/* An animation under 20 fps hurts, however evenly it goes. */
#define SLOW_FRAME_NS (50 * NS_PER_MS)

enum {
	COMM_LENGTH = 15
};

struct entry {
	struct frame_series series;
	const struct draft *draft;
	struct tape *marks;
	uint64_t hurt_ns;
};

/* The file name of the program, where the trace has it; else the process's name, or "". */
static char *name_of(const struct thread *process)
{
	const char *stated = process->process_name;

	if (!process->tid)
		return g_strdup("interrupts");
	if (!stated || !*stated)
		return g_strdup(process->name);

	g_autofree char *program = g_strndup(stated, strcspn(stated, " "));
	g_autofree char *file = g_path_get_basename(program);

	/* Android keeps the end of a long name, and Chrome names a process apart from its threads.
	 */
	if (g_str_has_prefix(file, process->name) || g_str_has_suffix(file, process->name))
		return TAKE(file);
	return g_strdup(g_str_has_prefix(process->name, "Cr") ? stated : process->name);
}

static bool is_named(const struct thread *process, const char *pattern)
{
	g_autofree char *name = name_of(process);

	return fnmatch(pattern, name, 0) == 0 || strcmp(pattern, name) == 0 ||
	       fnmatch(pattern, process->name, 0) == 0 ||
	       (strlen(process->name) == COMM_LENGTH && (g_str_has_prefix(pattern, process->name) ||
							 g_str_has_suffix(pattern, process->name)));
}

static bool asks_for_process(const struct frame_options *options)
{
	return options->slice || options->pid || options->app;
}

static bool is_wanted(const struct draft *draft, const struct frame_options *options)
{
	if (draft->marks->len < 2)
		return false;
	if (draft->kind == DRAFT_DISPLAY)
		return !options->one_crtc || options->crtc == draft->crtc;
	return draft->kind != DRAFT_WITNESS && (!options->one_crtc || asks_for_process(options)) &&
	       (!options->pid || options->pid == thread_pid(draft->process)) &&
	       (!options->app || is_named(draft->process, options->app));
}

/* `earlier` are the entries before this one. */
static char *title_of(const struct draft *draft, const GArray *earlier)
{
	size_t namesakes = 0;

	for (size_t i = 0; i < earlier->len; i++) {
		const struct draft *other = g_array_index(earlier, struct entry, i).draft;

		namesakes += other->process == draft->process && other->crtc == draft->crtc;
	}
	if (draft->process) {
		g_autofree char *name = name_of(draft->process);
		const char *part = namesakes ? draft->part : NULL;

		return g_strdup_printf("%s (%d)%s%s", *name ? name : "process",
				       thread_pid(draft->process), part ? ", " : "", part ?: "");
	}
	return namesakes ? g_strdup_printf("CRTC %u of card %zu in the trace", draft->crtc,
					   namesakes + 1)
			 : g_strdup_printf("CRTC %u", draft->crtc);
}

static struct frame_series describe(const struct draft *draft, const GArray *earlier,
				    const struct frame_options *options, GStringChunk *strings)
{
	g_autofree char *title = title_of(draft, earlier);
	g_autofree char *name = draft->process ? name_of(draft->process) : NULL;

	return (struct frame_series){
		.kind = draft->process ? FRAMES_PRODUCED : FRAMES_DISPLAYED,
		.title = g_string_chunk_insert(strings, title),
		.name = name ? g_string_chunk_insert(strings, name) : NULL,
		.source = g_string_chunk_insert(strings, draft->source),
		.origin = g_string_chunk_insert(strings, draft->origin),
		.crtc = draft->crtc,
		.pid = draft->process ? thread_pid(draft->process) : 0,
		.selected = draft->process || !asks_for_process(options),
		.inferred = draft->kind == DRAFT_INFERRED,
		.on_demand = draft->on_demand,
		.refresh_ns = draft->refresh_ns,
		.drawn = draft->marks->len,
	};
}

static uint64_t hurt_of(const struct frame *frame)
{
	if (frame->idle || frame->lost)
		return 0;
	if (frame->late)
		return MAX(minus(frame->end_ns, frame->deadline_ns), 1);
	return frame->animating ? minus(frame_duration_ns(frame), SLOW_FRAME_NS + NS_PER_MS) : 0;
}

/*
 * Sums the time that a series lost. What a display shows too is the display's, so an application
 * leads only for what the flips hide. Notes a display's in `shown`, and its freezes in `stills`.
 */
static void weigh(struct entry *entry, GArray *shown, GArray *stills)
{
	const bool displayed = entry->series.kind == FRAMES_DISPLAYED;

	for (size_t i = 0; i < entry->series.count; i++) {
		struct frame *frame = &entry->series.frames[i];
		const struct interval interval = { frame->start_ns, frame->end_ns };

		if (!hurt_of(frame) ||
		    (!displayed && entry->series.selected && !entry->series.on_demand &&
		     intervals_cover(shown, frame->start_ns, frame->end_ns + frame->pace_ns) >
			     hurt_of(frame) / 2))
			continue;
		entry->hurt_ns += hurt_of(frame);
		*(frame->late ? &frame->delay_ns : &entry->series.slow_ns) += hurt_of(frame);
		if (displayed && entry->series.selected)
			g_array_append_val(shown, interval);
		if (displayed && frame->freeze)
			g_array_append_val(stills, interval);
	}
	if (displayed) {
		intervals_merge(shown);
		intervals_merge(stills);
	}
}

bool frame_series_is_slow(const struct frame_series *series)
{
	const struct frame_figures *figures = &series->figures;

	return !series->on_demand && figures->animating > figures->intervals / 2 &&
	       figures->p50_ns > (series->refresh_ns ?: BEAT_60_HZ_NS) / 2 * 3;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a, *right = b;

	return COMPARE(right->series.selected, left->series.selected)
		       ?: COMPARE(right->hurt_ns, left->hurt_ns)
		       ?: COMPARE(left->draft->kind, right->draft->kind)
		       ?: COMPARE(right->series.drawn, left->series.drawn)
		       ?: COMPARE(left->series.crtc, right->series.crtc)
		       ?: COMPARE(left->series.pid, right->series.pid);
}

void series_build(const struct found_frames *found, const struct frame_options *options,
		  struct frame_report *report, GPtrArray *marks)
{
	const struct gap_rules rules = { options->late_ns, options->idle_ns };
	g_autoptr(GArray) entries = NEW_ARRAY(struct entry);
	g_autoptr(GArray) shown = NEW_ARRAY(struct interval);
	g_autoptr(GArray) stills = NEW_ARRAY(struct interval);
	bool any_selected = false;
	size_t last_reader = 0; /* the last draft that is judged by the marks of others */

	for (size_t i = 0; i < found->drafts->len; i++) {
		const struct draft *draft = found->drafts->pdata[i];

		any_selected |=
			is_wanted(draft, options) && (draft->process || !asks_for_process(options));
		if (draft->kind == DRAFT_DISPLAY || draft->kind == DRAFT_COMPOSITOR)
			last_reader = i;
	}
	/* Displays come first among the drafts. */
	for (size_t i = 0; any_selected && i < found->drafts->len; i++) {
		struct entry entry = { .draft = found->drafts->pdata[i] };

		if (!is_wanted(entry.draft, options))
			continue;
		entry.series = describe(entry.draft, entries, options, report->strings);
		entry.marks = gaps_judge(found, entry.draft, stills, &rules, &entry.series);
		if (i >= last_reader || entry.draft->kind == DRAFT_DISPLAY)
			g_free(g_array_steal(entry.draft->marks, NULL));
		entry.series.figures = frames_figures(&entry.series, false);
		weigh(&entry, shown, stills);
		g_array_append_val(entries, entry);
	}
	g_array_sort(entries, compare_entries);
	report->series = g_new(struct frame_series, entries->len);
	for (size_t i = 0; i < entries->len; i++) {
		report->series[report->count++] = g_array_index(entries, struct entry, i).series;
		g_ptr_array_add(marks, g_array_index(entries, struct entry, i).marks);
	}
}
