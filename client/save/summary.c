#include "client/save/summary.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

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
	*summary = (struct summary){ .command_status = SUMMARY_NO_COMMAND };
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
	string_list_clear(&summary->missing);
	string_list_clear(&summary->warnings);
	string_list_clear(&summary->fetched.gaps);
	string_list_clear(&summary->fetched.missing);
	free(summary->name);
	free(summary->reason);
	free(summary->trigger);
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
	string_list_add(&summary->warnings, text);
}

void summary_warn_each(struct summary *summary, const char *prefix, const struct string_list *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		summary_warn(summary, "%s%s", prefix, texts->items[i]);
}

void summary_count_packets(struct summary *summary, const char *kind, uint64_t count,
			   const char *why_none)
{
	assert(summary->packet_kinds < SUMMARY_PACKET_KINDS);
	summary->packets[summary->packet_kinds].kind = kind;
	summary->packets[summary->packet_kinds++].count = count;
	if (count == 0 && why_none)
		summary_warn(summary, "Perfetto gave no %s: %s", kind, why_none);
}

void print_list(FILE *out, const char *label, const struct string_list *texts)
{
	for (size_t i = 0; i < texts->count; i++) {
		fputs(i ? ", " : label, out);
		cli_print_text(out, texts->items[i]);
	}
	if (texts->count)
		fputc('\n', out);
}

/* Events may have appeared since the start. */
static const struct string_list *missing_of(const struct summary *summary)
{
	return summary->fetched.states_missing ? &summary->fetched.missing : &summary->missing;
}

static bool is_redacted(const struct summary *summary, const struct destination *destination)
{
	return summary->fetched.redacted || destination->redact;
}

json_object *summary_json(const struct summary *summary, const struct destination *destination)
{
	json_object *json = json_object_new_object();
	json_object *packets = NULL;

	json_set_text(json, "file", destination->path);
	json_set_text(json, "format", trace_format_name(destination->format));
	json_set_uint(json, "size", destination->size);
	if (summary->name) {
		json_set_text(json, "name", summary->name);
		json_set_uint(json, "start_ns", summary->fetched.start_ns);
		json_set_uint(json, "end_ns", summary->fetched.end_ns);
		json_set_uint(json, "events", summary->fetched.events);
		json_set_uint(json, "lost", summary->fetched.lost);
		json_set_uint(json, "evicted", summary->fetched.evicted);
		json_set(json, "gaps", json_texts(&summary->fetched.gaps));
	}
	json_set_bool(json, "redacted", is_redacted(summary, destination));
	for (size_t i = 0; i < summary->packet_kinds; i++) {
		packets = packets ?: json_set(json, "perfetto", json_object_new_object());
		json_set_uint(packets, summary->packets[i].kind, summary->packets[i].count);
	}
	json_set(json, "missing", json_texts(missing_of(summary)));
	json_set(json, "warnings", json_texts(&summary->warnings));
	if (summary->reason)
		json_set_text(json, "reason", summary->reason);
	if (summary->awaits_trigger)
		json_set_text(json, "trigger", summary->trigger);
	if (summary->command_status != SUMMARY_NO_COMMAND)
		json_set_int(json, "command_status", summary->command_status);
	return json;
}

static void print_coverage(const struct fetch_report *fetched)
{
	const uint64_t start = fetched->start_ns, end = fetched->end_ns;

	fprintf(stderr, "  interval  %s, from %.6f to %.6f\n",
		format_time_ns(end - MIN(start, end)).text, (double)start / NS_PER_S,
		(double)end / NS_PER_S);
	fprintf(stderr, "  events    %" PRIu64 "\n", fetched->events);
	fprintf(stderr, "  lost      %" PRIu64 "%s\n", fetched->lost,
		fetched->lost ? "; a larger --cpu-buffer or fewer events would help" : "");
	if (fetched->evicted)
		fprintf(stderr, "  evicted   %" PRIu64 ", from before that interval\n",
			fetched->evicted);
}

void summary_print(const struct summary *summary, const struct destination *destination)
{
	CLEANUP(json_object_putp)
	json_object *json = summary->json ? summary_json(summary, destination) : NULL;

	if (json)
		json_print(stdout, json);
	if (summary->json || summary->quiet)
		return;
	fputs("Wrote ", stderr);
	cli_print_text(stderr, strcmp(destination->path, "-") ? destination->path : "the trace");
	fputs(is_redacted(summary, destination) ? ", redacted" : "", stderr);
	fprintf(stderr, destination->size ? " (%s)\n" : "\n", format_size(destination->size).text);
	if (summary->name)
		print_coverage(&summary->fetched);
	if (summary->trigger) {
		fputs("  trigger   ", stderr);
		cli_print_text(stderr, summary->trigger);
		fputc('\n', stderr);
	}
	for (size_t i = 0; i < summary->packet_kinds; i++)
		fprintf(stderr, "  perfetto  %s: %" PRIu64 " packets\n", summary->packets[i].kind,
			summary->packets[i].count);
	print_list(stderr, "  missing   ", missing_of(summary));
}
