/* A comparison as text, Markdown, a page and JSON. The first three are the same tables. */
#include <math.h>

#include "analysis/compare/compare.h"
#include "analysis/report/markup.h"
#include "common/util/cli.h"
#include "common/util/json.h"

enum {
	COLUMNS = 3, /* of figures */
	NAME_WIDTH = 34,
	BINS = 60,
	BIN_WIDTH = 12,
	CHART_HEIGHT = 90, /* of each side */
};

static const struct {
	const char *key, *title;
} spendings[SPENDING_KINDS] = {
	[SPENT_ON_CAUSES] = { "causes", "Time lost, ms a frame" },
	[SPENT_BY_THREADS] = { "threads", "Threads that grew, ms a frame" },
	[SPENT_IN_SLICES] = { "slices", "Slices that grew, ms a frame" },
	[SPENT_IN_FUNCTIONS] = { "functions", "Functions that grew, ms a frame" },
};

struct row {
	const char *name;
	char cells[COLUMNS][48];
};

struct style {
	void (*reason)(FILE *out, const char *text);
	void (*row)(FILE *out, const struct row *row, bool is_head);
	void (*end_table)(FILE *out, const struct pair *pair); /* `pair` is NULL after growths */
};

static void set_cell(struct row *row, size_t column, int decimals, double value, double margin)
{
	char *cell = row->cells[column];
	const int length = snprintf(cell, sizeof(*row->cells) / 2,
				    column == SIDES ? "%+.*f" : "%.*f", decimals, value);

	if (isfinite(margin) && length < (int)sizeof(*row->cells) / 2)
		snprintf(cell + length, sizeof(*row->cells) / 2, " ± %.*f", decimals, margin);
}

static struct row row_of(const struct measure *measure)
{
	struct row row = { .name = measure->title };

	for (size_t side = 0; side < SIDES; side++)
		set_cell(&row, side, measure->decimals, measure->values[side],
			 measure->margins[side]);
	set_cell(&row, SIDES, measure->decimals, measure->values[AFTER] - measure->values[BEFORE],
		 measure->margin);
	return row;
}

static void print_head(FILE *out, const struct style *style, const char *title)
{
	style->row(out, &(struct row){ title, { "Before", "After", "Change" } }, true);
}

static void print_tables(FILE *out, const struct comparison *comparison, const struct style *style)
{
	for (size_t i = 0; i < comparison->reasons->len; i++)
		style->reason(out, comparison->reasons->pdata[i]);
	for (size_t i = 0; i < comparison->pairs->len; i++) {
		const struct pair *pair = &g_array_index(comparison->pairs, struct pair, i);
		g_autofree char *title = g_strdup_printf("%s (%s)", pair->pacings[BEFORE]->name,
							 change_name(pair->change));

		print_head(out, style, title);
		for (size_t n = 0; n < MEASURE_COUNT; n++) {
			const struct row row = row_of(&pair->measures[n]);

			style->row(out, &row, false);
		}
		style->end_table(out, pair);
	}
	for (size_t kind = 0; kind < SPENDING_KINDS; kind++) {
		const GArray *growths = comparison->growths[kind];

		if (!growths->len)
			continue;
		print_head(out, style, spendings[kind].title);
		for (size_t n = 0; n < growths->len; n++) {
			const struct growth *growth = &g_array_index(growths, struct growth, n);
			const struct row row =
				row_of(&(struct measure){ NULL,
							  growth->name,
							  2,
							  { growth->ms[BEFORE], growth->ms[AFTER] },
							  { NAN, NAN },
							  NAN });

			style->row(out, &row, false);
		}
		style->end_table(out, NULL);
	}
}

static char *verdict_of(const struct comparison *comparison)
{
	return g_strdup_printf("%s, by %zu run%s before and %zu after",
			       change_name(comparison->change), comparison->runs[BEFORE],
			       comparison->runs[BEFORE] == 1 ? "" : "s", comparison->runs[AFTER]);
}

static void text_reason(FILE *out, const char *text)
{
	fputs("  ", out);
	cli_print_text(out, text);
	fputc('\n', out);
}

static void text_row(FILE *out, const struct row *row, bool is_head)
{
	fputs(is_head ? "\n" : "  ", out);
	cli_print_text(out, row->name);
	fprintf(out, "%*s", (int)MAX(NAME_WIDTH + 2 * is_head - g_utf8_strlen(row->name, -1), 0),
		"");
	for (size_t i = 0; i < COLUMNS; i++)
		fprintf(out, " %*s", 14 + !!strstr(row->cells[i], "±"), row->cells[i]);
	fputc('\n', out);
}

static void end_plainly(UNUSED FILE *out, UNUSED const struct pair *pair)
{
}

void comparison_print_text(FILE *out, const void *comparison)
{
	g_autofree char *verdict = verdict_of(comparison);

	fprintf(out, "Verdict: %s\n", verdict);
	print_tables(out, comparison, &(struct style){ text_reason, text_row, end_plainly });
}

static void markdown_reason(FILE *out, const char *text)
{
	fputs("- ", out);
	markdown_print_text(out, text);
	fputc('\n', out);
}

static void markdown_row(FILE *out, const struct row *row, bool is_head)
{
	fputs(is_head ? "\n| " : "| ", out);
	markdown_print_text(out, row->name);
	fprintf(out, " | %s | %s | %s |\n%s", row->cells[0], row->cells[1], row->cells[2],
		is_head ? "|---|--:|--:|--:|\n" : "");
}

void comparison_print_markdown(FILE *out, const void *comparison)
{
	g_autofree char *verdict = verdict_of(comparison);

	fprintf(out, "**Frame pacing: %s**\n\n", verdict);
	print_tables(out, comparison,
		     &(struct style){ markdown_reason, markdown_row, end_plainly });
}

static void page_reason(FILE *out, const char *text)
{
	html_print(out, "<p>%s\n", text);
}

static void page_row(FILE *out, const struct row *row, bool is_head)
{
	const char *tag = is_head ? "th" : "td";

	fputs(is_head ? "<table>" : "", out);
	html_print(out, "<tr><%s>%s", tag, row->name);
	for (size_t i = 0; i < COLUMNS; i++)
		html_print(out, "<%s class=figure>%s", tag, row->cells[i]);
	fputc('\n', out);
}

/* Rare long frames are what matters, so the bars' heights are logarithmic, and so is time. */
static void print_distribution(FILE *out, const GArray *times, enum side_index side,
			       double first_ms, double octaves)
{
	const int base = (int)(side + 1) * CHART_HEIGHT;
	size_t counts[BINS] = { 0 };

	for (size_t i = 0; i < times->len; i++)
		counts[(size_t)CLAMP(log2(g_array_index(times, double, i) / first_ms) / octaves *
					     BINS,
				     0, BINS - 1)]++;
	fprintf(out, "<text x=0 y=%d>%s</text>", base - CHART_HEIGHT + 14,
		side == BEFORE ? "Before" : "After");
	for (int bin = 0; bin < BINS; bin++) {
		const int height = (int)ceil((CHART_HEIGHT - 20) * log1p((double)counts[bin]) /
					     log1p(MAX(times->len, 1)));

		if (counts[bin])
			fprintf(out,
				"<rect x=%d y=%d width=%d height=%d fill=%s><title>%zu from %.1f "
				"ms</title></rect>\n",
				bin * BIN_WIDTH, base - height, BIN_WIDTH - 1, height,
				side == BEFORE ? "#4a86c5" : "#d9822b", counts[bin],
				first_ms * exp2(octaves * bin / BINS));
	}
}

static void page_end_table(FILE *out, const struct pair *pair)
{
	fputs("</table>\n", out);
	if (!pair || !pair->times[BEFORE]->len || !pair->times[AFTER]->len)
		return;

	const double *p50 = pair->measures[MEASURE_P50].values,
		     *worst = pair->measures[MEASURE_WORST].values;
	const double first_ms = fmax(fmin(p50[BEFORE], p50[AFTER]) / 2, 0.01);
	const double octaves = fmax(ceil(log2(fmax(worst[BEFORE], worst[AFTER]) / first_ms)), 2);

	fprintf(out,
		"<svg role=img aria-label='Frame times before and after' width=%d height=%d>\n",
		BINS * BIN_WIDTH, SIDES * CHART_HEIGHT + 20);
	for (enum side_index side = 0; side < SIDES; side++)
		print_distribution(out, pair->times[side], side, first_ms, octaves);
	for (int octave = 0; octave < octaves; octave++)
		fprintf(out, "<text x=%.0f y=%d>|%.3g ms</text>",
			octave * BINS * BIN_WIDTH / octaves, SIDES * CHART_HEIGHT + 14,
			first_ms * exp2(octave));
	fputs("</svg>\n<p>Frames by their length. Both axes are logarithmic.\n", out);
}

void comparison_print_page(FILE *out, const void *comparison)
{
	g_autofree char *verdict = verdict_of(comparison);
	g_autofree char *title = g_strconcat("Frame pacing: ", verdict, NULL);

	html_begin_page(out, title);
	print_tables(out, comparison, &(struct style){ page_reason, page_row, page_end_table });
}

static struct json_object *json_pair(const struct pair *pair)
{
	struct json_object *object = json_object_new_object();

	json_set_text(object, "name", pair->pacings[BEFORE]->name);
	json_set_text(object, "verdict", change_name(pair->change));
	for (const struct measure *measure = pair->measures;
	     measure < pair->measures + MEASURE_COUNT; measure++) {
		struct json_object *figures =
			json_set(object, measure->key, json_object_new_object());

		json_set(figures, "before", json_number(measure->values[BEFORE], 6));
		json_set(figures, "after", json_number(measure->values[AFTER], 6));
		json_set(figures, "before_margin", json_number(measure->margins[BEFORE], 6));
		json_set(figures, "after_margin", json_number(measure->margins[AFTER], 6));
		json_set(figures, "change_margin", json_number(measure->margin, 6));
	}
	return object;
}

void comparison_print_json(FILE *out, const void *subject)
{
	const struct comparison *comparison = subject;
	CLEANUP(json_object_putp) struct json_object *root = json_object_new_object();
	struct json_object *array;

	json_set_text(root, "verdict", change_name(comparison->change));
	array = json_set(root, "reasons", json_object_new_array());
	for (size_t i = 0; i < comparison->reasons->len; i++)
		json_object_array_add(array, json_text(comparison->reasons->pdata[i]));
	json_set_uint(root, "runs_before", comparison->runs[BEFORE]);
	json_set_uint(root, "runs_after", comparison->runs[AFTER]);
	array = json_set(root, "series", json_object_new_array());
	for (size_t i = 0; i < comparison->pairs->len; i++)
		json_object_array_add(array,
				      json_pair(&g_array_index(comparison->pairs, struct pair, i)));
	for (size_t kind = 0; kind < SPENDING_KINDS; kind++) {
		array = json_set(root, spendings[kind].key, json_object_new_array());
		for (size_t i = 0; i < comparison->growths[kind]->len; i++) {
			const struct growth *growth =
				&g_array_index(comparison->growths[kind], struct growth, i);
			struct json_object *object = json_object_new_object();

			json_set_text(object, "name", growth->name);
			json_set(object, "before_ms", json_number(growth->ms[BEFORE], 6));
			json_set(object, "after_ms", json_number(growth->ms[AFTER], 6));
			json_object_array_add(array, object);
		}
	}
	json_print(out, root);
}
