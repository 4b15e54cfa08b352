/* A profile as a table, as JSON and as folded stacks. */
#include <inttypes.h>

#include "analysis/samples/profile.h"
#include "common/util/cli.h"
#include "common/util/json.h"
#include "common/util/units.h"

static guint row_count(const struct profile *profile, uint64_t top)
{
	return top ? MIN(top, profile->rows->len) : profile->rows->len;
}

void profile_print_table(const struct profile *profile, uint64_t top, FILE *out)
{
	const struct samples_summary *summary = samples_summary(profile->samples);
	const guint count = row_count(profile, top);

	fprintf(out, "%" PRIu64 " sample%s in %s", profile->root.total,
		profile->root.total == 1 ? "" : "s",
		format_time_ns(profile->end_ns - profile->start_ns).text);
	if (summary->hz) {
		fprintf(out, ", at %" PRIu32 " Hz of ", summary->hz);
		cli_print_text(out, summary->source);
	}
	if (profile->lost)
		fprintf(out, "; %" PRIu64 " lost", profile->lost);
	if (profile->gaps)
		fprintf(out, "; %" PRIu64 " gap%s", profile->gaps, profile->gaps > 1 ? "s" : "");
	fputs("\n\n  self   total  samples  function\n", out);

	for (guint i = 0; i < count; i++) {
		const struct profile_row *row =
			&g_array_index(profile->rows, struct profile_row, i);
		const struct code_module *module = row->function->module;

		fprintf(out, "%5.1f%%  %5.1f%%  %7" PRIu64 "  ",
			profile_percent(profile, row->self), profile_percent(profile, row->total),
			row->self);
		cli_print_text(out, row->function->name);
		if (row->function->named) {
			fputs(*module->name == '[' ? "  " : "  [", out);
			cli_print_text(out, module->name);
			fputs(*module->name == '[' ? "" : "]", out);
		}
		fputc('\n', out);
	}
	if (count < profile->rows->len)
		fprintf(out, "and %u more; --top 0 shows all\n", profile->rows->len - count);
}

static struct json_object *row_json(const struct profile *profile, const struct profile_row *row)
{
	struct json_object *object = json_object_new_object();

	json_set_text(object, "name", row->function->name);
	json_set_text(object, "module", row->function->module->path);
	json_set_uint(object, "self", row->self);
	json_set_uint(object, "total", row->total);
	json_set(object, "self_percent", json_number(profile_percent(profile, row->self), 2));
	json_set(object, "total_percent", json_number(profile_percent(profile, row->total), 2));
	return object;
}

void profile_print_json(const struct profile *profile, uint64_t top, FILE *out)
{
	const struct samples_summary *summary = samples_summary(profile->samples);
	CLEANUP(json_object_putp) struct json_object *report = json_object_new_object();
	struct json_object *list;

	json_set_uint(report, "samples", profile->root.total);
	json_set_uint(report, "start_ns", profile->start_ns);
	json_set_uint(report, "end_ns", profile->end_ns);
	json_set_uint(report, "hz", summary->hz);
	json_set_text(report, "source", summary->source);
	json_set_uint(report, "lost", profile->lost);
	json_set_uint(report, "gaps", profile->gaps);
	json_set_uint(report, "cut_short", profile->cut_short);
	json_set_uint(report, "not_unwound", profile->not_unwound);
	list = json_set(report, "warnings", json_object_new_array());
	for (guint i = 0; i < profile->warnings->len; i++)
		json_object_array_add(list, json_text(profile->warnings->pdata[i]));
	list = json_set(report, "functions", json_object_new_array());
	for (guint i = 0; i < row_count(profile, top); i++)
		json_object_array_add(
			list,
			row_json(profile, &g_array_index(profile->rows, struct profile_row, i)));
	json_print(out, report);
}

/* The format has no escapes, so its separators give way, as they do in other tools. */
static void print_path(const struct profile_node *node, FILE *out)
{
	g_autofree char *name = g_strdelimit(g_strdup(node->name), ";", ':');

	if (node->parent->parent) {
		print_path(node->parent, out);
		fputc(';', out);
	}
	cli_print_text(out, name);
}

static void print_folded(const struct profile_node *node, FILE *out)
{
	if (node->self) {
		print_path(node, out);
		fprintf(out, " %" PRIu64 "\n", node->self);
	}
	for (guint i = 0; node->children && i < node->children->len; i++)
		print_folded(node->children->pdata[i], out);
}

void profile_print_folded(const struct profile *profile, FILE *out)
{
	print_folded(&profile->root, out);
}
