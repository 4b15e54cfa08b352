#include "client/record/perfetto/config.h"

#include <inttypes.h>
#include <string.h>

#include "client/adb/sets.h"
#include "common/util/json.h"
#include "common/util/units.h"

#define MAX_BUFFER_BYTES (2 * GIB)
/* Names that do not begin "org.ch". The service's expressions are POSIX's, which cannot negate. */
#define NOT_CHROME "(.{0,5}|([^o]|.[^r]|..[^g]|...[^.]|....[^c]|.....[^h]).*)"

enum {
	GPU_COUNTER_PERIOD_NS = 100000,
};

static void print_string(FILE *out, const char *indent, const char *field, const char *text)
{
	fprintf(out, "%s%s: \"", indent, field);
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		fprintf(out, *c == '"' || *c == '\\' ? "\\%c" : *c < ' ' ? "\\%03o" : "%c", *c);
	fputs("\"\n", out);
}

static void print_strings(FILE *out, const char *field, const struct string_list *texts)
{
	for (size_t i = 0; i < texts->count; i++)
		print_string(out, "      ", field, texts->items[i]);
}

/* `section` holds the data source's own settings, which follow. */
static void begin_data_source(FILE *out, const char *name, const char *section)
{
	fprintf(out, "data_sources {\n  config {\n    name: \"%s\"\n    %s {\n", name, section);
}

static void end_data_source(FILE *out)
{
	fputs("    }\n  }\n}\n", out);
}

static void print_plain_data_source(FILE *out, const char *name)
{
	fprintf(out, "data_sources {\n  config {\n    name: \"%s\"\n  }\n}\n", name);
}

struct categories {
	struct string_list enabled, disabled;
};

static void categories_deinit(struct categories *categories)
{
	string_list_clear(&categories->enabled);
	string_list_clear(&categories->disabled);
}

static void divide(const struct string_list *all, struct string_list *general,
		   struct string_list *chrome)
{
	for (size_t i = 0; i < all->count; i++) {
		const char *name = all->items[i];
		bool is_chrome = strncmp(name, CHROME_PREFIX, strlen(CHROME_PREFIX)) == 0;

		if (is_chrome)
			string_list_add(chrome, name + strlen(CHROME_PREFIX));
		else
			string_list_add(general, name);
	}
}

/* With `others`, a category that is not named is left to its program's default. */
static void print_track_event(FILE *out, const struct categories *categories, bool others,
			      const char *producers)
{
	begin_data_source(out, "track_event", "track_event_config");
	print_strings(out, "enabled_categories", &categories->enabled);
	print_strings(out, "disabled_categories", &categories->disabled);
	if (!others && !string_list_has(&categories->enabled, "*") &&
	    !string_list_has(&categories->disabled, "*"))
		print_string(out, "      ", "disabled_categories", "*");
	fputs("    }\n  }\n", out);
	if (producers)
		print_string(out, "  ", "producer_name_regex_filter", producers);
	fputs("}\n", out);
}

/* Older versions of Chrome have data sources of their own, which take JSON. */
static void print_chrome_data_sources(FILE *out, const struct categories *categories, bool others)
{
	static const char *const names[] = { "org.chromium.trace_event",
					     "org.chromium.trace_metadata",
					     "org.chromium.trace_metadata2" };
	CLEANUP(json_object_putp) json_object *config = json_object_new_object();

	json_set_text(config, "record_mode", "record-continuously");
	json_set(config, "included_categories", json_texts(&categories->enabled));

	json_object *excluded =
		json_set(config, "excluded_categories", json_texts(&categories->disabled));

	if (!others && !categories->enabled.count)
		json_object_array_add(excluded, json_text("*"));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin_data_source(out, names[i], "chrome_config");
		print_string(out, "      ", "trace_config", json_compact(config));
		fputs("      privacy_filtering_enabled: false\n", out);
		end_data_source(out);
	}
}

static void print_categories(const struct plan *plan, FILE *out)
{
	CLEANUP(categories_deinit) struct categories general = { 0 }, chrome = { 0 };
	bool others = plan->default_categories || !plan->enabled.count;

	divide(&plan->enabled, &general.enabled, &chrome.enabled);
	divide(&plan->disabled, &general.disabled, &chrome.disabled);
	print_chrome_data_sources(out, &chrome, others);
	if (!chrome.enabled.count && !chrome.disabled.count) {
		print_track_event(out, &general, others, NULL);
		return;
	}
	/* Today's Chrome uses track_event too, so only its producers' names tell it apart. */
	print_track_event(out, &general, others, NOT_CHROME);
	string_list_extend(&chrome.enabled, string_list_argv(&general.enabled));
	string_list_extend(&chrome.disabled, string_list_argv(&general.disabled));
	print_track_event(out, &chrome, others, "org[.]ch.*");
}

static void print_gpu_data_sources(FILE *out)
{
	static const char *const names[] = { "gpu.counters.i915", "gpu.counters.msm",
					     "gpu.counters.panfrost" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		begin_data_source(out, names[i], "gpu_counter_config");
		fprintf(out, "      counter_period_ns: %d\n", GPU_COUNTER_PERIOD_NS);
		end_data_source(out);
	}
	print_plain_data_source(out, "gpu.renderstages.msm");
}

static void print_ftrace(const struct plan *plan, FILE *out)
{
	const struct capture_options *capture = plan->capture;
	CLEANUP(string_list_clear) struct string_list events = { 0 }, categories = { 0 };

	for (const struct android_set *set = android_sets; set->name; set++) {
		for (const char *at = set->events; android_set_is_chosen(set, capture) && *at;) {
			int size = (int)strcspn(at, " ");

			string_list_addf(&events, "%.*s", size, at);
			at += size + (at[size] == ' ');
		}
	}
	for (size_t i = 0; i < capture->events.count; i++) {
		const char *event = capture->events.items[i], *colon = strchr(event, ':');

		string_list_addf(&events, "%.*s/%s", (int)(colon - event), event, colon + 1);
	}
	plan_select(plan, &plan->adb->categories, &categories);
	begin_data_source(out, "linux.ftrace", "ftrace_config");
	fprintf(out, "      buffer_size_kb: %" PRIu64 "\n", capture->cpu_buffer_bytes / KIB);
	print_strings(out, "ftrace_events", &events);
	print_strings(out, "atrace_categories", &categories);
	if (categories.count)
		print_string(out, "      ", "atrace_apps", "*");
	end_data_source(out);
}

static void print_statistics(const struct capture_options *capture, FILE *out)
{
	begin_data_source(out, "linux.sys_stats", "sys_stats_config");
	if (capture->memory_period_ms)
		fprintf(out,
			"      meminfo_period_ms: %1$" PRIu64 "\n"
			"      meminfo_counters: MEMINFO_MEM_TOTAL\n"
			"      meminfo_counters: MEMINFO_MEM_FREE\n"
			"      meminfo_counters: MEMINFO_MEM_AVAILABLE\n"
			"      vmstat_period_ms: %1$" PRIu64 "\n"
			"      vmstat_counters: VMSTAT_NR_FREE_PAGES\n"
			"      vmstat_counters: VMSTAT_NR_ALLOC_BATCH\n"
			"      vmstat_counters: VMSTAT_NR_INACTIVE_ANON\n"
			"      vmstat_counters: VMSTAT_NR_ACTIVE_ANON\n",
			capture->memory_period_ms);
	/* traced_probes refuses periods in one data source that are not multiples of each other. */
	end_data_source(out);
	begin_data_source(out, "linux.sys_stats", "sys_stats_config");
	if (capture->cpu_period_ms)
		fprintf(out,
			"      stat_period_ms: %" PRIu64 "\n"
			"      stat_counters: STAT_CPU_TIMES\n"
			"      stat_counters: STAT_FORK_COUNT\n",
			capture->cpu_period_ms);
	end_data_source(out);
}

static void print_android_data_sources(const struct plan *plan, FILE *out)
{
	if (!plan->no_kernel)
		print_ftrace(plan, out);
	begin_data_source(out, "linux.process_stats", "process_stats_config");
	fputs("      scan_all_processes_on_start: true\n", out);
	end_data_source(out);
	if (android_set_is_chosen(&(struct android_set){ "stats", .by_default = true },
				  plan->capture))
		print_statistics(plan->capture, out);
	begin_data_source(out, "android.log", "android_log_config");
	fputs("      log_ids: LID_DEFAULT\n      log_ids: LID_SYSTEM\n      log_ids: LID_EVENTS\n"
	      "      log_ids: LID_CRASH\n      min_prio: PRIO_VERBOSE\n",
	      out);
	end_data_source(out);
	print_plain_data_source(out, "android.surfaceflinger.frametimeline");
}

void perfetto_print_config(const struct plan *plan, const char *session_name, FILE *out)
{
	const struct capture_options *capture = plan->capture;

	print_string(out, "", "unique_session_name", session_name);
	fprintf(out, "buffers {\n  size_kb: %" PRIu64 "\n  fill_policy: %s\n}\n",
		MIN(capture->buffer_bytes, MAX_BUFFER_BYTES) / (4 * KIB) * 4,
		strcmp(capture->mode, "ring") == 0 ? "RING_BUFFER" : "DISCARD");
	if (plan->clear_period_ms)
		fprintf(out, "incremental_state_config {\n  clear_period_ms: %" PRIu64 "\n}\n",
			plan->clear_period_ms);
	/* Beside a capture of ringtapd it is stopped after that one, so as to cover all of it. */
	if (capture->duration_ms && (plan->adb || plan->no_kernel))
		fprintf(out, "duration_ms: %" PRIu64 "\n", MIN(capture->duration_ms, UINT32_MAX));
	if (plan_wants_track_events(plan))
		print_categories(plan, out);
	if (plan->gpu_counters)
		print_gpu_data_sources(out);
	if (plan->adb)
		print_android_data_sources(plan, out);
}
