#include "analysis/export/html/frame_rows.h"

#include <glib.h>
#include <inttypes.h>

#include "analysis/frames/output_causes.h"

/* Less would read as 0.0 ms. */
#define LEAST_SHOWN_NS 50000

struct rows {
	const struct frame_report *report;
	const struct frame_paths *paths;
	struct model *model;
	struct tables *tables;
	/* Their values are 1 more than an index. */
	GHashTable *ranks;    /* by struct frame: its place in the report's list */
	GHashTable *findings; /* by finding_key(): its row */
};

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
	for (char **line = why->evidence; *line; line++)
		tables_add_arg(tables, "Evidence", "%s", *line);
	tables_add_arg(tables, "Next", "%s", why->advice);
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

static int64_t frame_row(const struct rows *rows, struct late_frame late)
{
	int64_t row = late.frame ? late.frame - late.series->frames : NO_ROW;

	for (const struct frame_series *each = rows->report->series;
	     late.frame && each < late.series; each++)
		row += (int64_t)each->count;
	return row;
}

static char *finding_key(const struct frame_explanation *why)
{
	return g_strconcat(frame_cause_name(why->cause), why->culprit, NULL);
}

static void add_cause_finding(struct rows *rows, const struct frame_group *group)
{
	const struct frame *worst = group->worst.frame;
	struct tables *tables = rows->tables;
	const int64_t row =
		TABLES_ADD(tables, TABLE_FINDINGS, worst->start_ns, tables_name(tables, "cause"),
			   group->delay_ns, frame_row(rows, group->worst),
			   tables_name(tables, worst->why->culprit),
			   tables_name(tables, worst->why->advice), 0, 0);

	g_hash_table_insert(rows->findings, finding_key(worst->why), GSIZE_TO_POINTER(row + 1));
}

static void add_budget(struct tables *tables, const struct frame_budget *budget)
{
	for (size_t i = 0; i < budget->count; i++) {
		g_autofree char *time = g_strdup_printf("%.1f ms", in_ms(budget->parts[i].ns));

		tables_add_arg(tables, time, "%s", budget->parts[i].text);
	}
}

/* Of the frames of the median length, the one nearest to the middle of the series. */
static const struct frame *usual_frame(const struct frame_series *series)
{
	const struct frame *middle = series->frames + series->count / 2, *usual = NULL;

	for (const struct frame *each = series->frames; each < series->frames + series->count;
	     each++)
		if (!each->idle && frame_duration_ns(each) == series->figures.p50_ns &&
		    (!usual || ABS(each - middle) < ABS(usual - middle)))
			usual = each;
	return usual ?: middle;
}

static void add_slow_finding(const struct rows *rows, const struct frame_series *series)
{
	struct tables *tables = rows->tables;
	const int64_t first_arg = tables_row_count(tables, TABLE_ARGS);
	const struct frame *usual = usual_frame(series);

	add_budget(tables, series->budget);
	TABLES_ADD(tables, TABLE_FINDINGS, usual->start_ns, tables_name(tables, "slow"),
		   series->slow_ns, frame_row(rows, (struct late_frame){ series, usual }),
		   tables_namef(tables, "%s is steadily slow, at %.1f fps, and bound by %s",
				series->title, series->figures.fps, series->budget->bound),
		   tables_name(tables, series->budget->advice), first_arg,
		   tables_row_count(tables, TABLE_ARGS) - first_arg);
}

/* What the report's first lines say. */
static void add_findings(struct rows *rows)
{
	const struct frame_report *report = rows->report;
	struct tables *tables = rows->tables;

	if (report->trigger.reason)
		TABLES_ADD(
			tables, TABLE_FINDINGS, report->trigger.ts_ns,
			tables_name(tables, "trigger"), 0, frame_row(rows, report->trigger.fired),
			tables_name(tables, report->trigger.reason), tables_name(tables, ""), 0, 0);
	for (size_t i = 0; i < report->group_count; i++)
		add_cause_finding(rows, &report->groups[i]);
	for (const struct frame_series *slow = slowest_series(report, UINT64_MAX); slow;
	     slow = slowest_series(report, slow->slow_ns))
		add_slow_finding(rows, slow);
}

static int64_t row_in(GHashTable *rows, const void *key)
{
	return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(rows, key)) - 1;
}

static void add_frame(const struct rows *rows, const struct frame_series *series, size_t number)
{
	struct tables *tables = rows->tables;
	const struct frame *frame = &series->frames[number];
	const struct frame_explanation *why = frame->why;
	const int64_t first_arg = tables_row_count(tables, TABLE_ARGS);
	const int64_t first_step = tables_row_count(tables, TABLE_STEPS);
	const int64_t rank = row_in(rows->ranks, frame);
	g_autofree char *key = rank != NO_ROW && frame->delay_ns ? finding_key(why) : NULL;

	if (frame->undecided)
		tables_add_arg(tables, "Undecided", "the trace cannot tell a freeze from idleness");
	if (frame->lost)
		tables_add_arg(tables, "Loss", "events were lost, so this may be several frames");
	if (why)
		add_explanation(tables, why);
	/* An inferred stall that a display shows has that display's explanation, and its path. */
	if (!(series->inferred && frame->late && rank == NO_ROW))
		frame_paths_write(rows->paths, frame, rows->model, tables);
	TABLES_ADD(tables, TABLE_FRAMES, frame->start_ns, frame->end_ns,
		   series - rows->report->series, number, tables_name(tables, frame_state(frame)),
		   frame->missed_vblanks,
		   tables_name(tables, why ? frame_cause_name(why->cause) : ""),
		   tables_name(tables, why && why->evidence[0] ? why->evidence[0] : ""),
		   tid_cell(rows->model, why ? why->thread.tid : 0, frame->end_ns),
		   tid_cell(rows->model, why ? why->by.tid : 0, frame->end_ns),
		   frame->deadline_ns ?: frame->start_ns, frame->pace_ns, frame->delay_ns,
		   frame->freeze, frame->open, rank, key ? row_in(rows->findings, key) : NO_ROW,
		   first_step, tables_row_count(tables, TABLE_STEPS) - first_step, first_arg,
		   tables_row_count(tables, TABLE_ARGS) - first_arg);
}

static void add_rates(struct tables *tables, const struct frame_figures *figures)
{
	tables_add_arg(tables, "fps", "%.1f", figures->fps);
	tables_add_arg(tables, "1% low", "%.1f", figures->low_fps);
	tables_add_arg(tables, "0.1% low", "%.1f", figures->lowest_fps);
	tables_add_arg(tables, "p50", "%.1f ms", in_ms(figures->p50_ns));
	tables_add_arg(tables, "p95", "%.1f ms", in_ms(figures->p95_ns));
	tables_add_arg(tables, "p99", "%.1f ms", in_ms(figures->p99_ns));
	tables_add_arg(tables, "worst", "%.1f ms", in_ms(figures->worst_ns));
}

static void add_series(struct tables *tables, const struct frame_series *series)
{
	const struct frame_figures *figures = &series->figures;
	int64_t first_arg = tables_row_count(tables, TABLE_ARGS);

	tables_add_arg(tables, "frames", "%zu", series->drawn);
	if (figures->intervals)
		add_rates(tables, figures);
	if (series->refresh_ns)
		tables_add_arg(tables, "missed vblanks", "%" PRIu64, figures->missed_vblanks);
	tables_add_arg(tables, "from", "%s", series->origin);
	TABLES_ADD(tables, TABLE_FRAME_SERIES, tables_name(tables, series->title), figures->p50_ns,
		   real_cell(figures->fps), series->kind == FRAMES_DISPLAYED, series->selected,
		   first_arg, tables_row_count(tables, TABLE_ARGS) - first_arg);
}

void frame_rows_write(const struct frame_report *report, const struct frame_paths *paths,
		      struct model *model, struct tables *tables)
{
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) findings =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct rows rows = { report, paths, model, tables, ranks, findings };

	/* One that lost no time of its own repeats a display's. */
	for (size_t i = 0; i < report->worst_count; i++)
		if (report->worst[i].frame->delay_ns || report->worst[i].frame->lost)
			g_hash_table_insert(ranks, (void *)report->worst[i].frame,
					    GSIZE_TO_POINTER(i + 1));
	add_findings(&rows);
	for (size_t i = 0; i < report->count; i++) {
		const struct frame_series *series = &report->series[i];

		add_series(tables, series);
		for (size_t number = 0; number < series->count; number++)
			add_frame(&rows, series, number);
	}
}
