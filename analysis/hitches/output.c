/* A list of hitches as text, JSON, CSV and a page. */
#include "analysis/frames/causes/cause.h"
#include "analysis/hitches/hitch_list.h"
#include "analysis/report/markup.h"
#include "common/util/cli.h"
#include "common/util/json.h"

static const struct hitch_group *group_at(const struct hitch_list *list, size_t index)
{
	return &g_array_index(list->groups, struct hitch_group, index);
}

static void print_line(FILE *out, const char *label, const char *text)
{
	if (!*text)
		return;
	fputs(label, out);
	cli_print_text(out, text);
	fputc('\n', out);
}

void hitch_list_print_text(FILE *out, const struct hitch_list *list)
{
	if (!list->saves)
		fputs("No saves.\n", out);
	for (size_t i = 0; i < list->groups->len; i++) {
		const struct hitch *worst = group_at(list, i)->worst;
		g_autofree char *title = hitch_group_title(group_at(list, i));
		g_autofree char *example =
			*worst->cause
				? g_strdup_printf("%.1f ms on %s at %s, %s", in_ms(worst->dur_ns),
						  worst->host, worst->time, worst->cause)
				: g_strdup_printf("on %s at %s", worst->host, worst->time);

		print_line(out, i ? "\n" : "", title);
		print_line(out, *worst->cause ? "    worst: " : "    first: ", example);
		print_line(out, "           ", worst->evidence);
		print_line(out, "    next:  ", worst->advice);
		print_line(out, "    open:  ", worst->command);
	}
}

void hitch_list_print_json(FILE *out, const struct hitch_list *list)
{
	CLEANUP(json_object_putp) struct json_object *rows = json_object_new_array();

	for (size_t i = 0; i < list->hitches->len; i++)
		json_object_array_add(
			rows, json_object_get(g_array_index(list->hitches, struct hitch, i).json));
	json_print(out, rows);
}

void hitch_list_print_csv(FILE *out, const struct hitch_list *list)
{
	static const char *const keys[] = { "host",   "kernel",  "time",   "save",    "reason",
					    "series", "ts_ns",   "dur_ns", "lost_ns", "freeze",
					    "cause",  "culprit", "trace" };

	for (size_t key = 0; key < ARRAY_SIZE(keys); key++)
		fprintf(out, "%s,", keys[key]);
	fputs("evidence\n", out);
	for (size_t i = 0; i < list->hitches->len; i++) {
		const struct hitch *hitch = &g_array_index(list->hitches, struct hitch, i);

		for (size_t key = 0; key < ARRAY_SIZE(keys); key++) {
			struct json_object *value = json_object_object_get(hitch->json, keys[key]);

			if (json_object_is_type(value, json_type_boolean))
				fprintf(out, "%d", json_object_get_boolean(value));
			else
				csv_print_text(out, json_object_get_string(value) ?: "");
			fputc(',', out);
		}
		csv_print_text(out, hitch->evidence);
		fputc('\n', out);
	}
}

static void print_page_row(FILE *out, const struct hitch *hitch)
{
	g_autofree char *address = g_uri_escape_string(hitch->page, NULL, false);

	html_print(out, "<tr><td><a href=\"./%s\">%s</a><td>%s<td>%s<td class=figure>%.1f<td>%s\n",
		   address, *hitch->time ? hitch->time : "open", hitch->host, hitch->series,
		   in_ms(hitch->dur_ns), *hitch->cause ? hitch->evidence : hitch->reason);
}

void hitch_list_print_page(FILE *out, const struct hitch_list *list)
{
	html_begin_page(out, "Hitches");
	fprintf(out,
		"<p>Of %zu save%s, with the most time lost first. Each time opens its trace.\n",
		list->saves, list->saves == 1 ? "" : "s");
	for (size_t i = 0; i < list->groups->len; i++) {
		const struct hitch_group *group = group_at(list, i);
		g_autofree char *title = hitch_group_title(group);

		html_print(out, "<h2>%s</h2>\n", title);
		if (*group->worst->advice)
			html_print(out, "<p>Next: %s.\n", group->worst->advice);
		fputs("<table><tr><th>Time<th>Host<th>Frames of<th class=figure>ms<th>What "
		      "happened\n",
		      out);
		for (size_t n = 0; n < group->hitches->len; n++)
			print_page_row(out, group->hitches->pdata[n]);
		fputs("</table>\n", out);
	}
}
