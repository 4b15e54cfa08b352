#include "analysis/export/html/frame_rows.h"

#include <glib.h>
#include <inttypes.h>

/* Less would read as 0.0 ms. */
#define LEAST_SHOWN_NS 50000

static const char *frame_state(const struct frame *frame)
{
	if (frame->late)
		return "late";
	if (frame->lost || frame->undecided)
		return "incomplete";
	return frame->idle ? "idle" : "on time";
}

static void add_explanation(struct tables *tables, const struct frame_explanation *why)
{
	for (size_t i = 1; why->evidence[0] && why->evidence[i]; i++) {
		const char *text = why->evidence[i];

		tables_add_arg(tables, "Also", "%s",
			       g_str_has_prefix(text, "also ") ? text + strlen("also ") : text);
	}
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		g_autofree char *key = g_strconcat("Time: ", frame_cause_name(cause), NULL);

		if (MAX(why->spent_ns[cause], why->usual_ns[cause]) >= LEAST_SHOWN_NS)
			tables_add_arg(tables, key, "%.1f ms, usually %.1f ms",
				       in_ms(why->spent_ns[cause]), in_ms(why->usual_ns[cause]));
	}
	if (why->missing[0]) {
		g_autofree char *events = g_strjoinv(", ", (char **)why->missing);

		tables_add_arg(tables, "Would tell more", "%s", events);
	}
}

static int64_t row_of(struct model *model, const struct frame_thread *thread,
		      const struct frame *frame)
{
	return thread->tid ? thread_cell(model_add_thread_at(model, thread->tid, frame->end_ns))
			   : NO_ROW;
}

static void add_frame(struct tables *tables, struct model *model, int64_t series, size_t number,
		      const struct frame *frame)
{
	const struct frame_explanation *why = frame->why;
	int64_t first_arg = tables_row_count(tables, TABLE_ARGS);

	if (frame->late)
		tables_add_arg(tables, "Usual interval", "%.1f ms", in_ms(frame->pace_ns));
	if (frame->freeze)
		tables_add_arg(tables, "Freeze", frame->open ? "to the end of the trace" : "yes");
	if (frame->undecided)
		tables_add_arg(tables, "Undecided", "the trace cannot tell a freeze from idleness");
	if (frame->lost)
		tables_add_arg(tables, "Loss", "events were lost, so this may be several frames");
	if (why)
		add_explanation(tables, why);
	TABLES_ADD(tables, TABLE_FRAMES, frame->start_ns, frame->end_ns, series, number,
		   tables_name(tables, frame_state(frame)), frame->missed_vblanks,
		   tables_name(tables, why ? frame_cause_name(why->cause) : ""),
		   tables_name(tables, why && why->evidence[0] ? why->evidence[0] : ""),
		   why ? row_of(model, &why->thread, frame) : NO_ROW,
		   why ? row_of(model, &why->by, frame) : NO_ROW, first_arg,
		   tables_row_count(tables, TABLE_ARGS) - first_arg);
}

static int64_t add_series(struct tables *tables, const struct frame_series *series)
{
	const struct frame_figures *figures = &series->figures;
	int64_t first_arg = tables_row_count(tables, TABLE_ARGS);

	tables_add_arg(tables, "frames", "%zu", series->drawn);
	tables_add_arg(tables, "fps", "%.1f", figures->fps);
	tables_add_arg(tables, "1% low", "%.1f", figures->low_fps);
	tables_add_arg(tables, "0.1% low", "%.1f", figures->lowest_fps);
	tables_add_arg(tables, "p50", "%.1f ms", in_ms(figures->p50_ns));
	tables_add_arg(tables, "p95", "%.1f ms", in_ms(figures->p95_ns));
	tables_add_arg(tables, "p99", "%.1f ms", in_ms(figures->p99_ns));
	tables_add_arg(tables, "worst", "%.1f ms", in_ms(figures->worst_ns));
	if (series->refresh_ns)
		tables_add_arg(tables, "missed vblanks", "%" PRIu64, figures->missed_vblanks);
	tables_add_arg(tables, "from", "%s", series->origin);
	return TABLES_ADD(tables, TABLE_FRAME_SERIES, tables_name(tables, series->title),
			  figures->p50_ns, first_arg,
			  tables_row_count(tables, TABLE_ARGS) - first_arg);
}

void frame_rows_write(const struct frame_report *report, struct model *model, struct tables *tables)
{
	for (size_t i = 0; i < report->count; i++) {
		const struct frame_series *series = &report->series[i];
		int64_t row = add_series(tables, series);

		for (size_t number = 0; number < series->count; number++)
			add_frame(tables, model, row, number, &series->frames[number]);
	}
}
