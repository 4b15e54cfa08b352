#include "client/save/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "client/link/tracer.h"
#include "client/save/live_line.h"
#include "common/util/cli.h"
#include "common/util/units.h"

void summary_init(struct summary *summary, struct poptOption table[SUMMARY_OPTION_ROWS])
{
	const struct poptOption rows[SUMMARY_OPTION_ROWS] = {
		{ "json", 0, POPT_ARG_NONE, &summary->json, 0, "Print the summary as JSON", NULL },
		{ "quiet", 'q', POPT_ARG_NONE, &summary->quiet, 0, "Print only warnings and errors",
		  NULL },
		POPT_TABLEEND
	};

	memcpy(table, rows, sizeof(rows));
	*summary = (struct summary){ .fields = json_object_new_object() };
	json_set(summary->fields, "missing", json_object_new_array());
	json_set(summary->fields, "warnings", json_object_new_array());
}

int summary_check(const struct summary *summary, const struct destination *destination,
		  struct error *err)
{
	if (summary->json && destination_is_standard_output(destination))
		return error_set(err, EINVAL, "--json and -o - both need standard output");
	return 0;
}

void summary_deinit(struct summary *summary)
{
	json_object_put(TAKE(summary->fields));
}

void summary_warn(struct summary *summary, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	live_line_clear();
	cli_warn("%s", text);
	json_object_array_add(json_object_object_get(summary->fields, "warnings"), json_text(text));
}

void summary_warn_each(struct summary *summary, const char *prefix, json_object *texts)
{
	for (size_t i = 0; i < list_length(texts); i++)
		summary_warn(summary, "%s%s", prefix, list_text(texts, i));
}

void summary_copy(struct summary *summary, json_object *from, const char *key)
{
	json_object *value = json_object_object_get(from, key);

	if (value)
		json_set(summary->fields, key, json_object_get(value));
}

void print_list(FILE *out, const char *label, json_object *texts)
{
	for (size_t i = 0; i < list_length(texts); i++) {
		fputs(i ? ", " : label, out);
		cli_print_text(out, list_text(texts, i));
	}
	if (list_length(texts))
		fputc('\n', out);
}

static void print_coverage(json_object *fields)
{
	uint64_t start = field_number(fields, "start_ns"), end = field_number(fields, "end_ns");
	uint64_t lost = field_number(fields, "lost"), evicted = field_number(fields, "evicted");

	fprintf(stderr, "  interval  %s, from %.6f to %.6f\n",
		format_time_ns(end - MIN(start, end)).text, (double)start / NS_PER_S,
		(double)end / NS_PER_S);
	fprintf(stderr, "  events    %" PRIu64 "\n", field_number(fields, "events"));
	fprintf(stderr, "  lost      %" PRIu64 "%s\n", lost,
		lost ? "; a larger --cpu-buffer or fewer events would help" : "");
	if (evicted)
		fprintf(stderr, "  evicted   %" PRIu64 ", from before that interval\n", evicted);
}

void summary_print(struct summary *summary, const struct destination *destination)
{
	json_object *fields = summary->fields;

	json_set_text(fields, "file", destination->path);
	json_set_text(fields, "format", trace_format_name(destination->format));
	json_set_uint(fields, "size", destination->size);
	if (summary->json)
		json_print(stdout, fields);
	if (summary->json || summary->quiet)
		return;
	fputs("Wrote ", stderr);
	cli_print_text(stderr, strcmp(destination->path, "-") ? destination->path : "the trace");
	fprintf(stderr, destination->size ? " (%s)\n" : "\n", format_size(destination->size).text);
	if (json_object_object_get(fields, "end_ns"))
		print_coverage(fields);
	if (*field_text(fields, "trigger")) {
		fputs("  trigger   ", stderr);
		cli_print_text(stderr, field_text(fields, "trigger"));
		fputc('\n', stderr);
	}

	json_object *sources = json_object_object_get(fields, "perfetto");

	if (sources) {
		json_object_object_foreach(sources, source, count)
			fprintf(stderr, "  perfetto  %s: %" PRIu64 " packets\n", source,
				json_object_get_uint64(count));
	}
	print_list(stderr, "  missing   ", json_object_object_get(fields, "missing"));
}
