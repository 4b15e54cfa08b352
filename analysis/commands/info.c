/* `ringtap info`: what a trace holds, what it lost and what it covers. */
#include <glib.h>
#include <inttypes.h>

#include "analysis/commands/command.h"
#include "common/util/json.h"

struct count {
	const struct event_type *type;
	uint64_t events;
};

static int by_events(const void *a, const void *b)
{
	const struct count *left = a, *right = b;

	if (left->events != right->events)
		return left->events > right->events ? -1 : 1;
	return strcmp(left->type->name, right->type->name);
}

/* The types that have events, the commonest first. */
static GArray *sorted_counts(const struct trace *trace, const struct trace_summary *summary)
{
	GArray *counts = g_array_new(FALSE, FALSE, sizeof(struct count));

	for (uint32_t i = 0; i < trace_type_count(trace); i++) {
		struct count count = { trace_type_at(trace, i), summary->counts[i] };

		if (count.events)
			g_array_append_val(counts, count);
	}
	g_array_sort(counts, by_events);
	return counts;
}

/* A sentence for each time in which the daemon says that something was not recorded. */
static GPtrArray *stated_gaps(struct trace *trace, const struct trace_summary *summary)
{
	const struct event_type *type = trace_own_type(trace, RINGTAP_GAP);
	const int64_t offset_ns = trace_info(trace)->offset_ns;
	GPtrArray *sentences = g_ptr_array_new_with_free_func(g_free);
	const struct event *event;
	struct error told; /* when the trace was summed up */

	while (type && sentences->len < summary->counts[type->index] &&
	       trace_next(trace, &event, &told) > 0) {
		char source[64], reason[256];

		if (event->type != type)
			continue;
		g_ptr_array_add(
			sentences,
			g_strdup_printf(
				"no %s from %s to %s s: %s",
				event_copy_string(event, event_type_field(type, "source"), source,
						  sizeof(source)),
				format_seconds(
					event_uint(event, event_type_field(type, "start_ns")) +
					offset_ns)
					.text,
				format_seconds(event_uint(event, event_type_field(type, "end_ns")) +
					       offset_ns)
					.text,
				event_copy_string(event, event_type_field(type, "reason"), reason,
						  sizeof(reason))));
	}
	return sentences;
}

static void print_json(const struct trace *trace, const struct trace_summary *summary,
		       const GArray *counts, const GPtrArray *gaps)
{
	CLEANUP(json_object_putp) struct json_object *root = json_object_new_object();
	const struct trace_info *info = trace_info(trace);
	struct json_object *member;

	json_set_text(root, "format", info->description);
	json_set_text(root, "uname", *info->uname ? info->uname : NULL);
	json_set_text(root, "clock", *info->clock ? info->clock : NULL);
	json_set_uint(root, "cpus", info->cpu_count);
	json_set_uint(root, "events", summary->events - summary->added);
	json_set_uint(root, "added_events", summary->added);
	json_set_uint(root, "start_ns", summary->start_ns);
	json_set_uint(root, "end_ns", summary->end_ns);
	json_set_uint(root, "covered_start_ns", summary->covered_start_ns);
	json_set_uint(root, "covered_end_ns", summary->covered_end_ns);
	json_set_uint(root, "lost", summary->lost);
	json_set_uint(root, "gaps", summary->gaps);
	json_set_uint(root, "evicted", summary->evicted);
	json_set_uint(root, "odd_lines", info->odd_lines);
	member = json_set(root, "lost_per_cpu", json_object_new_array());
	for (uint32_t cpu = 0; cpu < info->cpu_count; cpu++)
		json_object_array_add(member, json_object_new_uint64(summary->lost_per_cpu[cpu]));
	member = json_set(root, "instances", json_object_new_array());
	for (uint32_t i = 1; i < info->buffer_count; i++)
		json_object_array_add(member, json_text(info->buffers[i]));
	member = json_set(root, "warnings", json_object_new_array());
	for (uint32_t i = 0; i < trace_warning_count(trace); i++)
		json_object_array_add(member, json_text(trace_warning_at(trace, i)));
	member = json_set(root, "unrecorded", json_object_new_array());
	for (guint i = 0; i < gaps->len; i++)
		json_object_array_add(member, json_text(gaps->pdata[i]));
	json_set_bool(root, "redacted", trace_dropped(trace)->count);
	member = json_set(root, "dropped", json_object_new_array());
	for (size_t i = 0; i < trace_dropped(trace)->count; i++)
		json_object_array_add(member, json_text(trace_dropped(trace)->items[i]));
	member = json_set(root, "skipped", json_object_new_object());
	for (uint32_t i = 0; i < trace_skipped_count(trace); i++)
		json_set_uint(member, trace_skipped_at(trace, i)->kind,
			      trace_skipped_at(trace, i)->count);
	member = json_set(root, "counts", json_object_new_object());
	for (guint i = 0; i < counts->len; i++) {
		const struct count *count = &g_array_index(counts, struct count, i);
		const char *name = count->type->name;

		/* Two systems may use one name. */
		json_set_uint(member, name,
			      count->events +
				      json_object_get_uint64(json_object_object_get(member, name)));
	}
	json_print(stdout, root);
}

static void print_text_row(const char *label, const char *text)
{
	if (!*text)
		return;
	printf("%-10s", label);
	cli_print_text(stdout, text);
	putchar('\n');
}

static void print_interval(const char *label, uint64_t start_ns, uint64_t end_ns)
{
	printf("%-10s%s to %s s (%s)\n", label, format_seconds(start_ns).text,
	       format_seconds(end_ns).text, format_time_ns(end_ns - start_ns).text);
}

static void print_loss(const struct trace_info *info, const struct trace_summary *summary)
{
	if (summary->gaps == 0)
		print_text_row("Lost", "none");
	else if (summary->lost == 0)
		printf("Lost      an unknown number of events");
	else
		printf("Lost      %" PRIu64 " events", summary->lost);
	if (summary->gaps)
		printf(" in %" PRIu64 " gap%s\n", summary->gaps, summary->gaps == 1 ? "" : "s");
	for (uint32_t cpu = 0; cpu < info->cpu_count; cpu++)
		if (summary->lost_per_cpu[cpu])
			printf("%10s%" PRIu64 " on CPU %u\n", "", summary->lost_per_cpu[cpu], cpu);
	if (summary->evicted)
		printf("Evicted   %" PRIu64 " older events, which a ring dropped for age\n",
		       summary->evicted);
}

static void print_table(const struct trace *trace, const struct trace_summary *summary,
			const GArray *counts, const GPtrArray *gaps)
{
	const struct trace_info *info = trace_info(trace);
	const uint64_t added = summary->added;

	print_text_row("Format", info->description);
	print_text_row("Kernel", info->uname);
	print_text_row("Clock", info->clock);
	printf("CPUs      %u\n", info->cpu_count);
	for (uint32_t i = 1; i < info->buffer_count; i++)
		print_text_row(i == 1 ? "Instances" : "", info->buffers[i]);
	printf("Events    %" PRIu64 "\n", summary->events - added);
	if (added)
		printf("Added     %" PRIu64 " rows of ringtap's own tables and counters\n", added);
	if (summary->events) {
		print_interval("Times", summary->start_ns, summary->end_ns);
		print_interval("Covered", summary->covered_start_ns, summary->covered_end_ns);
	}
	print_loss(info, summary);
	for (guint i = 0; i < gaps->len; i++)
		print_text_row(i ? "" : "Gaps", gaps->pdata[i]);
	for (size_t i = 0; i < trace_dropped(trace)->count; i++)
		print_text_row(i ? "" : "Redacted", trace_dropped(trace)->items[i]);
	for (uint32_t i = 0; i < trace_skipped_count(trace); i++)
		printf("%-10s%" PRIu64 " %s\n", i ? "" : "Skipped",
		       trace_skipped_at(trace, i)->count, trace_skipped_at(trace, i)->kind);
	for (guint i = 0; i < counts->len; i++) {
		const struct count *count = &g_array_index(counts, struct count, i);

		printf("%s%9" PRIu64 " ", i ? "" : "\n", count->events);
		cli_print_text(stdout, count->type->system);
		fputs(*count->type->system ? ":" : "", stdout);
		cli_print_text(stdout, count->type->name);
		putchar('\n');
	}
}

int command_info(int argc, const char **argv)
{
	int json = 0;
	const struct poptOption options[] = {
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print JSON", NULL },
		POPT_TABLEEND,
	};
	const struct cli_syntax syntax = {
		"[OPTION...] FILE", "Says what a trace holds, what it lost and what it covers.",
		options, .min_arguments = 1, .max_arguments = 1
	};
	CLEANUP(cli_deinit) struct cli cli = { 0 };
	CLEANUP(trace_closep) struct trace *trace = NULL;
	g_autoptr(GArray) counts = NULL;
	g_autoptr(GPtrArray) gaps = NULL;
	const struct trace_summary *summary;
	struct error err;

	cli_parse(&cli, &syntax, argc, argv);
	if (trace_open(cli.arguments[0], TRACE_USE_EVENTS, &trace, &err) < 0 ||
	    trace_summarize(trace, &summary, &err) < 0)
		return cli_fail(&err);
	counts = sorted_counts(trace, summary);
	gaps = stated_gaps(trace, summary);
	report_warnings(trace);
	report_short_stacks(trace);
	(json ? print_json : print_table)(trace, summary, counts, gaps);
	return EXIT_SUCCESS;
}
