#include "daemon/sources/kernel/boot_trace.h"

#include "daemon/sources/salvage.h"
#include "daemon/store/catalog.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

#define ARGUMENT "trace_event="

/* Events that the arguments do not name are somebody's own use of the buffer. */
static bool is_from_boot(const struct string_list *enabled)
{
	CLEANUP(freep) char *line = file_read_text(AT_FDCWD, "/proc/cmdline");
	CLEANUP(selection_deinit) struct selection named = { 0 };
	struct error ignored;
	char *rest;

	if (!line || !strstr(line, ARGUMENT) || string_list_assign(&named.available, enabled) < 0)
		return false;
	for (char *word = strtok_r(line, " \n", &rest); word; word = strtok_r(NULL, " \n", &rest)) {
		char *patterns =
			strncmp(word, ARGUMENT, strlen(ARGUMENT)) ? NULL : word + strlen(ARGUMENT);

		for (const char *pattern; (pattern = strsep(&patterns, ",\""));)
			if (*pattern)
				selection_match(&named, pattern, &named.enabled, &ignored);
	}
	string_list_sort_unique(&named.enabled);
	return enabled->count && named.enabled.count == enabled->count;
}

static int catalog_events(struct store *store, const struct instance *top,
			  const struct string_list *events, struct error *err)
{
	for (size_t i = 0; i < events->count; i++)
		if (source_catalog_event(store, top, events->items[i], err) < 0)
			return error_result(err);
	return 0;
}

/* Returns false for a clock that counts no nanoseconds. */
static bool find_offset(const struct instance *top, const struct trace_clock *clock,
			int64_t *offset_ns)
{
	char clocks[256], name[32] = "";

	file_read_short(top->dir, "trace_clock", clocks, sizeof(clocks));
	sscanf(strchrnul(clocks, '['), "[%31[^]]", name);
	*offset_ns = 0;
	if (strcmp(name, clock->name) != 0) {
		const uint64_t before_ns = trace_clock_now(clock), its_ns = instance_now_ns(top);

		*offset_ns = (int64_t)(before_ns / 2 + trace_clock_now(clock) / 2 - its_ns);
	}
	return strcmp(trace_clock_named(name, NULL).name, name) == 0;
}

uint64_t boot_trace_take(const struct source_context *context)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	CLEANUP(string_list_clear) struct string_list events = { 0 };
	struct salvage salvage = { &top, context->store, .until_ns = context->started_ns };
	struct error err;

	if (instance_open(&top, NULL, &err) < 0 ||
	    instance_list_events(&top, "set_event", &events, &err) < 0 || !is_from_boot(&events) ||
	    !find_offset(&top, &context->clock, &salvage.offset_ns))
		return 0;
	if (catalog_events(context->store, &top, &events, &err) < 0 ||
	    instance_write(&top, "events/enable", &err, "0") < 0 ||
	    salvage_rings(&salvage, context->loop, &err) < 0)
		log_warning("taking over the events of the boot: %s", err.message);
	if (salvage.end_ns)
		ledger_put_gap(
			context->store, "other events",
			"until the capture began, the kernel recorded only those of " ARGUMENT,
			salvage.start_ns, context->started_ns);
	return salvage.start_ns;
}
