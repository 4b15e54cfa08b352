/*
 * The set `apps`: keeps probes in the libraries through which programs present, and has the kernel
 * source record them. Wherever one is missing or late, the capture goes on and states a gap.
 */
#include <errno.h>

#include "daemon/sources/apps/census.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/sources/source.h"
#include "daemon/store/ledger.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"

#define GAP_SOURCE "apps"

enum {
	DISPLAY_WATCH_MS = 2000,
	/* Of reading libraries, while the event loop waits. */
	FIRST_READING_MS = 5000,
	READING_MS = 100,
};

struct apps_source {
	struct source_context *context;
	struct probes probes;
	struct error failure; /* why there are none at all, if `code` is set */
	struct census census;
	uint32_t reading_ms;
	bool awaits_display;
	struct event *timer;
	char trouble[200];   /* the reason of the gap that is open, if any */
	uint64_t trouble_ns; /* its start; 0 for the capture's */
};

static uint64_t now_ns(const struct apps_source *source)
{
	return trace_clock_now(&source->context->clock);
}

static uint32_t events_of(const struct selection *selection)
{
	uint32_t events = 0;

	for (size_t i = 0; i < selection->enabled.count; i++)
		if (event_is_of_apps(selection->enabled.items[i]))
			events |= 1U
				  << app_event_find(strchr(selection->enabled.items[i], ':') + 1);
	return events;
}

/* Starts or lengthens the open gap. */
static void state_trouble(struct apps_source *source)
{
	if (!*source->trouble || !source->context->kernel)
		return;
	source->trouble_ns = source->trouble_ns ?: source->context->started_ns;
	ledger_put_gap(source->context->store, GAP_SOURCE, source->trouble, source->trouble_ns,
		       now_ns(source));
}

static void review_trouble(struct apps_source *source, uint64_t since_ns)
{
	const char *cause =
		source->failure.code ? source->failure.message : source->context->probe_refusal;
	char trouble[sizeof(source->trouble)] = "";

	if (source->census.libraries.events && *cause)
		snprintf(trouble, sizeof(trouble), "%.*s", (int)sizeof(trouble) - 1, cause);
	else
		census_describe_trouble(&source->census, trouble, sizeof(trouble));
	if (strcmp(trouble, source->trouble) == 0)
		return;
	state_trouble(source);
	memcpy(source->trouble, trouble, sizeof(trouble));
	source->trouble_ns = since_ns;
	state_trouble(source);
}

static void state_lateness(const struct apps_source *source)
{
	const struct census *census = &source->census;
	char reason[96];

	snprintf(reason, sizeof(reason),
		 "process %d loaded libraries of its own, which had no probes yet",
		 census->late_pid);
	ledger_put_gap(source->context->store, GAP_SOURCE, reason,
		       MAX(census->late_ns, source->context->started_ns), now_ns(source));
}

static int read_libraries(void *argument, struct error *err UNUSED)
{
	struct apps_source *source = argument;

	census_read(&source->census, source->reading_ms);
	return 0;
}

/* A capture that will end anyway is spared the gap, unless it has no room for new probes. */
static void prune(struct apps_source *source)
{
	const struct source_context *context = source->context;
	const bool has_end = context->options->duration_ms || context->options->stop_with_caller;

	if (!probes_need_pruning(&source->probes, !has_end))
		return;
	source_look_for_events(context);
	probes_prune(&source->probes);
	source_look_for_events(context);
}

static void survey(struct apps_source *source, bool is_first)
{
	struct source_context *context = source->context;
	struct census *census = &source->census;
	const uint64_t since_ns = census->looked_ns;

	census->late_pid = 0;
	source->reading_ms = is_first ? FIRST_READING_MS : READING_MS;
	if (census->libraries.events && !source->failure.code &&
	    census_look(census, now_ns(source)))
		ring_drains_serve_while(read_libraries, source, NULL);
	if (probes_list_used(&source->probes, &context->probes))
		source_follow_probes(context);
	/* At a start there was no last look, and nothing is late. */
	if (census->late_pid && (!is_first || since_ns))
		state_lateness(source);
	review_trouble(source, is_first ? since_ns : now_ns(source));
}

/* `since_ns` is 0, or the time from which these events should have been recorded. */
static void choose(struct apps_source *source, const struct selection *selection, uint64_t since_ns)
{
	const struct source_context *context = source->context;
	const uint32_t events = events_of(selection);

	source->awaits_display = selection->awaits_display;
	if (events != source->census.libraries.events) {
		if (source->probes.definitions < 0 &&
		    probes_init(&source->probes, context->instance_name,
				context->store->layout.long_size, &source->failure) == 0)
			source->failure.code = 0;
		census_clear(&source->census);
		source->census.libraries.events = events;
		source->census.looked_ns = since_ns;
		survey(source, true);
	}
	if (*source->trouble && context->warnings)
		string_list_addf(context->warnings, "applications' frames may be missing: %s",
				 source->trouble);
	event_del(source->timer);
	if (events || source->awaits_display)
		timer_start(source->timer, events ? CENSUS_ROUND_MS : DISPLAY_WATCH_MS);
}

static int select_again(const struct source_context *context, struct selection *selection,
			struct error *err)
{
	return selection_list_available(selection, err)
		       ?: selection_rematch(selection, context->sets_dir, context->options, err);
}

static void look_for_display(struct apps_source *source)
{
	CLEANUP(selection_deinit) struct selection selection = { 0 };
	struct error err;

	if (!device_has_display())
		source->census.looked_ns = now_ns(source);
	else if (select_again(source->context, &selection, &err) == 0)
		choose(source, &selection, source->census.looked_ns ?: source->context->started_ns);
	else
		log_warning("adding the set apps: %s", err.message);
}

static void on_timer(int fd UNUSED, short what UNUSED, void *argument)
{
	struct apps_source *source = argument;

	if (source->awaits_display)
		look_for_display(source);
	if (!source->census.libraries.events)
		return;
	/* A round after they went off, which spares a program that restarts. */
	prune(source);
	survey(source, false);
	if (source->census.round % CENSUS_SWEEP_ROUNDS == 1)
		state_trouble(source);
}

static int remove_probes(void *instance_name, struct error *err UNUSED)
{
	uprobes_remove_all(instance_name);
	return 0;
}

static void apps_free(void *argument)
{
	struct apps_source *source = argument;

	timer_free(source->timer);
	census_clear(&source->census);
	if (source->probes.definitions >= 0)
		ring_drains_serve_while(remove_probes, (void *)source->context->instance_name,
					NULL);
	probes_deinit(&source->probes);
	string_list_clear(&source->context->probes);
	free(source);
}

static int apps_start(struct source_context *context, void **out, struct error *err)
{
	CLEANUP(selection_deinit) struct selection adopted = { 0 };
	const struct selection *selection = context->selection ?: &adopted;
	struct apps_source *source;

	if (!context->selection && select_again(context, &adopted, err) < 0)
		return error_result(err);
	if (!events_of(selection) && !selection->awaits_display)
		return 0;
	source = calloc(1, sizeof(*source));
	if (!source ||
	    !(source->timer = event_new(context->loop, -1, EV_PERSIST, on_timer, source))) {
		free(source);
		return error_set(err, ENOMEM, "out of memory for the probes");
	}
	source->context = context;
	source->probes = (struct probes){ .definitions = -1, .definer = WORKER_INIT };
	source->census.libraries = (struct libraries){ &source->probes, .reader = WORKER_INIT };
	choose(source, selection,
	       context->selection ? 0 : store_last_ts(context->store, BUFFER_MAIN));
	*out = source;
	return 0;
}

static int apps_update(void *argument, struct error *err UNUSED)
{
	struct apps_source *source = argument;

	choose(source, source->context->selection, 0);
	return 0;
}

static void apps_halt(void *source)
{
	event_del(((struct apps_source *)source)->timer);
}

static void apps_flush(void *argument)
{
	struct apps_source *source = argument;

	review_trouble(source, 0);
	state_trouble(source);
}

const struct source_type apps_source_type = {
	.start = apps_start,
	.update = apps_update,
	.halt = apps_halt,
	.flush = apps_flush,
	.free = apps_free,
};
