/*
 * The kernel's events. With a pid filter the scheduler's go through a second instance, because the
 * filter applies to a whole instance, and vblanks and fences fire in anybody's context.
 */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/sources/kernel/boot_trace.h"
#include "daemon/sources/kernel/change_watch.h"
#include "daemon/sources/kernel/pid_filter.h"
#include "daemon/sources/kernel/switchboard.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/store/ledger.h"
#include "daemon/tracefs/rings.h"

struct lane {
	struct instance instance;
	struct ring_drain *drain;
	uint64_t ring_bytes;
};

struct kernel_source {
	struct source_context *context;
	struct lane lanes[2]; /* by enum buffer_id */
	size_t lane_count;
	struct switchboard board;
	struct change_watch *changes;
	uint64_t drained_ns; /* every event before this time is stored, or counted */
	bool halted;
};

/* The kernel rounds up to whole pages, of which a ring has at least two. */
static bool has_size(const struct instance *instance, const struct instance_settings *settings)
{
	const int64_t bytes = instance_read_number(instance, "buffer_size_kb") * (int64_t)KIB;
	const uint64_t wanted = MAX(settings->ring_bytes, 2 * settings->subbuffer_bytes);

	return (uint64_t)llabs(bytes - (int64_t)wanted) <= settings->subbuffer_bytes;
}

static int open_lane(struct kernel_source *source, enum buffer_id buffer, struct error *err)
{
	struct source_context *context = source->context;
	const struct capture_options *options = context->options;
	const struct instance_settings settings = { context->clock.name, options->cpu_buffer_bytes,
						    .subbuffer_bytes =
							    context->store->layout.size };
	struct lane *lane = &source->lanes[buffer];
	const int is_new =
		source_take_instance(context, buffer == BUFFER_SCHED ? INSTANCE_OF_SCHED : "",
				     &settings, &lane->instance, err);

	if (is_new < 0)
		return is_new;
	source->lane_count++;
	/* The last daemon may have died while it changed the size. */
	lane->ring_bytes = is_new || has_size(&lane->instance, &settings) ? settings.ring_bytes : 0;
	if (is_new && context->adopting)
		return error_set(err, ENOENT, "its trace instance is gone");
	if (is_new && buffer == BUFFER_SCHED &&
	    pid_filter_apply(&lane->instance, &options->pids, err) < 0)
		return error_result(err);
	return 0;
}

/* The time up to which the store has every event of the rings that the kernel has emptied. */
static uint64_t whole_until_ns(const struct kernel_source *source)
{
	struct store *store = source->context->store;
	uint64_t whole_ns = UINT64_MAX;

	for (uint32_t cpu = 0; cpu < store->cpus; cpu++) {
		/* Its counts began anew. If it was read since, its last event tells nothing. */
		if (instance_ring_stats(&source->lanes[BUFFER_MAIN].instance, cpu).read)
			return source->drained_ns;
		if (cpu_is_present(cpu))
			whole_ns =
				MIN(whole_ns, store_stream(store, BUFFER_MAIN, cpu)->view.last_ts);
	}
	return MAX(whole_ns == UINT64_MAX ? 0 : whole_ns, source->drained_ns);
}

/*
 * When an event that an instance has recorded goes, the kernel empties that instance and zeroes its
 * counts, lest the next owner of the id be blamed. Returns whether that has happened.
 */
static bool state_emptying(struct kernel_source *source)
{
	struct source_context *context = source->context;

	if (!switchboard_find_gone(&source->board))
		return false;
	source_note_break(context);
	ledger_put_gap(context->store, "events",
		       "the kernel emptied its rings when a module was unloaded or a probe removed",
		       whole_until_ns(source), trace_clock_now(&context->clock));
	return true;
}

static void account_for_emptying(struct kernel_source *source)
{
	struct error err;

	if (!state_emptying(source))
		return;
	if (ring_drain_rebase(source->lanes[BUFFER_MAIN].drain, &err) < 0)
		store_report(source->context->store, &err);
	switchboard_save(&source->board);
}

/* The second look is for an unloading that comes during the flush. */
static void drain_lanes(struct kernel_source *source)
{
	const uint64_t began_ns = trace_clock_now(&source->context->clock);

	account_for_emptying(source);
	for (size_t i = 0; i < source->lane_count; i++)
		ring_drain_flush(source->lanes[i].drain, source->halted);
	account_for_emptying(source);
	source->drained_ns = MAX(source->drained_ns, began_ns);
}

/* The rings are drained first, since an id in them may be about to mean another event. */
static void look_for_events(void *argument)
{
	struct kernel_source *source = argument;

	if (source->halted)
		return;
	drain_lanes(source);
	switchboard_admit(&source->board);
}

void source_look_for_events(const struct source_context *context)
{
	if (context->kernel)
		look_for_events(context->kernel);
}

void source_follow_probes(const struct source_context *context)
{
	if (context->kernel)
		switchboard_follow_probes(&context->kernel->board);
}

static int open_drains(struct kernel_source *source, bool is_main_new, struct error *err)
{
	for (size_t i = 0; i < source->lane_count; i++) {
		struct lane *lane = &source->lanes[i];
		const bool is_new = i == BUFFER_MAIN ? is_main_new : !source->context->adopting;

		if (ring_drain_new(source->context, &lane->instance, i, is_new, &lane->drain, err) <
		    0)
			return error_result(err);
	}
	return 0;
}

static int adopt(struct kernel_source *source, struct error *err)
{
	if (switchboard_adopt(&source->board, err) < 0)
		return error_result(err);
	source->drained_ns = source->board.roster.since_ns;
	return open_drains(source, state_emptying(source), err);
}

static int start_recording(struct kernel_source *source, struct error *err)
{
	struct source_context *context = source->context;

	if (open_drains(source, true, err) < 0 ||
	    source_catalog_headers(context->store, &source->lanes[BUFFER_MAIN].instance, err) < 0 ||
	    switchboard_apply(&source->board, err) < 0)
		return error_result(err);
	switchboard_follow_probes(&source->board);
	context->started_ns = trace_clock_now(&context->clock);
	source->drained_ns = source->board.roster.since_ns = context->started_ns;
	for (size_t i = 0; i < source->lane_count; i++)
		if (instance_start(&source->lanes[i].instance, i == BUFFER_MAIN, err) < 0)
			return error_result(err);
	if (context->takes_boot_trace && (context->boot_trace_ns = boot_trace_take(context)))
		return ring_drain_rebase(source->lanes[BUFFER_MAIN].drain, err);
	return 0;
}

static int begin(struct kernel_source *source, struct error *err)
{
	struct source_context *context = source->context;

	if (open_lane(source, BUFFER_MAIN, err) < 0 ||
	    (context->options->pids.count && open_lane(source, BUFFER_SCHED, err) < 0))
		return error_result(err);
	source->board.main = &source->lanes[BUFFER_MAIN].instance;
	source->board.sched = source->lane_count > 1 ? &source->lanes[BUFFER_SCHED].instance : NULL;
	if (change_watch_new(context, look_for_events, source, &source->changes, err) < 0 ||
	    (context->adopting ? adopt : start_recording)(source, err) < 0)
		return error_result(err);
	switchboard_save(&source->board);
	/* For what came before the watch, or while there was no daemon. */
	switchboard_admit(&source->board);
	if (context->adopting)
		switchboard_follow_probes(&source->board);
	return 0;
}

static void kernel_free(void *argument)
{
	struct kernel_source *source = argument;

	source->context->instance = NULL;
	source->context->kernel = NULL;
	change_watch_free(source->changes);
	switchboard_deinit(&source->board);
	for (size_t i = 0; i < source->lane_count; i++) {
		ring_drain_free(source->lanes[i].drain);
		source_destroy_instance(&source->lanes[i].instance);
	}
	free(source);
}

static int kernel_start(struct source_context *context, void **out, struct error *err)
{
	struct kernel_source *source = calloc(1, sizeof(*source));

	if (!source)
		return error_set(err, ENOMEM, "out of memory for the rings");
	source->context = source->board.context = context;
	if (begin(source, err) < 0) {
		kernel_free(source);
		return error_result(err);
	}
	context->instance = &source->lanes[BUFFER_MAIN].instance;
	*out = context->kernel = source;
	return 0;
}

/* The kernel records nothing while it resizes a ring, and does not count what it misses. */
static int resize(const struct source_context *context, struct lane *lane, struct error *err)
{
	const uint64_t bytes = context->options->cpu_buffer_bytes;
	uint64_t paused_ns;
	int result;

	if (bytes == lane->ring_bytes)
		return 0;
	/* Shrinking a ring throws away what it holds. */
	ring_drain_flush(lane->drain, false);
	paused_ns = trace_clock_now(&context->clock);
	result = instance_resize(&lane->instance, bytes, err);
	ledger_put_gap(context->store, "events", "the kernel's rings were resized", paused_ns,
		       trace_clock_now(&context->clock));
	if (result < 0)
		return result;
	lane->ring_bytes = bytes;
	ring_drain_retune(lane->drain);
	return 0;
}

static int kernel_update(void *argument, struct error *err)
{
	struct kernel_source *source = argument;

	drain_lanes(source);
	for (size_t i = 0; i < source->lane_count; i++)
		if (resize(source->context, &source->lanes[i], err) < 0)
			return error_result(err);
	if (switchboard_apply(&source->board, err) < 0)
		return error_result(err);
	switchboard_save(&source->board);
	return 0;
}

static void kernel_halt(void *argument)
{
	struct kernel_source *source = argument;

	change_watch_poll(source->changes);
	for (size_t i = 0; i < source->lane_count; i++)
		instance_halt(&source->lanes[i].instance);
	source->halted = true;
}

static void kernel_flush(void *argument)
{
	struct kernel_source *source = argument;

	change_watch_poll(source->changes);
	drain_lanes(source);
}

const struct source_type kernel_source_type = {
	.start = kernel_start,
	.update = kernel_update,
	.halt = kernel_halt,
	.flush = kernel_flush,
	.free = kernel_free,
};
