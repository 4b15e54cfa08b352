#include "daemon/sources/hitches/hitches.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/sources/hitches/decoder.h"
#include "daemon/sources/hitches/page_merge.h"
#include "daemon/sources/source.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"

/* Each look stores short chunks, which pack badly, so a still screen is looked at less often. */
#define STILL_AFTER_NS (5 * NS_PER_S)
enum {
	LOOK_MS = 1000,
	STILL_LOOK_MS = 4000,
};

#define MAX_HELD_BYTES (2 * MIB)
/* By then no more is to come of a flip. */
#define FLIP_SETTLES_NS (50 * NS_PER_MS)

struct hitch_source {
	struct source_context *context;
	struct trigger_spec *triggers;
	bool has_slices, is_halted;
	struct instance filtered;
	struct event *look;
	struct page_merge *merge;
	struct decoder decoder;
	struct screen screen;
	struct judge judge;
	uint64_t blind_until_ns;
	uint64_t suspended_ns; /* in all, at the last look */
};

static void on_lost(void *argument, uint64_t until_ns)
{
	struct hitch_source *source = argument;

	source->blind_until_ns = MAX(source->blind_until_ns, until_ns);
	judge_forget(&source->judge);
	screen_reset(&source->screen);
}

static void on_event(void *argument, size_t stream, const struct page_event *event)
{
	struct hitch_source *source = argument;

	if (event->ts >= source->blind_until_ns)
		decoder_feed(&source->decoder, stream % source->context->store->cpus, event);
}

static void on_pages(void *argument, size_t stream, const uint8_t *pages, uint32_t count)
{
	struct hitch_source *source = argument;
	const enum buffer_id buffer = stream / source->context->store->cpus;

	if (buffer > (source->has_slices ? BUFFER_MARKERS : BUFFER_SCHED))
		return;
	if (!page_merge_add(source->merge, stream, pages, count))
		source_note_break(source->context);
	if (page_merge_held_bytes(source->merge) > MAX_HELD_BYTES)
		timer_start(source->look, 0);
}

static bool on_hit(void *argument, const struct hit *hit)
{
	struct source_context *context = ((struct hitch_source *)argument)->context;

	return context->triggered(context, hit);
}

static void on_look(int fd UNUSED, short what UNUSED, void *argument)
{
	struct source_context *context = ((struct hitch_source *)argument)->context;

	context->flush_all(context);
}

/* For a capture that lacks the events of a suspend. */
static bool has_suspended(struct hitch_source *source)
{
	const uint64_t boot_ns = clock_now_ns(CLOCK_BOOTTIME);
	const uint64_t suspended_ns = minus(boot_ns, clock_now_ns(CLOCK_MONOTONIC));

	if (suspended_ns < source->suspended_ns + GAP_FREEZE_NS)
		return false;
	source->suspended_ns = suspended_ns;
	return true;
}

static void hitches_flush(void *argument)
{
	struct hitch_source *source = argument;
	struct source_context *context = source->context;
	struct judge *judge = &source->judge;
	const uint64_t until_ns = context->flushed_ns;

	if (has_suspended(source))
		on_lost(source, until_ns);
	if (context->broken_ns > source->blind_until_ns)
		on_lost(source, context->broken_ns);
	page_merge_run(source->merge, until_ns);
	judge->now_ns = MAX(judge->now_ns, until_ns);
	flip_tracker_flush(&source->screen.tracker,
			   source->is_halted ? UINT64_MAX : minus(until_ns, FLIP_SETTLES_NS));
	judge_open_gaps(judge);
	if (context->store->observer.pages)
		timer_start(source->look,
			    until_ns - judge->latest_ns < STILL_AFTER_NS ? LOOK_MS : STILL_LOOK_MS);
}

static int learn_events(struct hitch_source *source, struct error *err)
{
	const struct instance *instance = source->context->instance;
	CLEANUP(string_list_clear) struct string_list events = { 0 };

	decoder_forget(&source->decoder);
	if (instance_list_events(instance, "set_event", &events, err) < 0 ||
	    (source->filtered.handle &&
	     instance_list_events(&source->filtered, "set_event", &events, err) < 0))
		return error_result(err);
	if (source->has_slices && string_list_add(&events, MARKER_EVENT) < 0)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	for (size_t i = 0; i < events.count; i++) {
		CLEANUP(freep) char *text = NULL;

		if (!decoder_wants(events.items[i]))
			continue;
		/* One that has just gone is followed by another call. */
		text = instance_read_event(instance, events.items[i], "format", err);
		if (text && decoder_learn(&source->decoder, events.items[i], text, err) < 0)
			return error_result(err);
	}
	return 0;
}

/* Where nothing can tell of a frame, it costs nothing. */
static int follow_events(struct hitch_source *source, struct error *err)
{
	const int result = learn_events(source, err);
	const bool can_fire = result == 0 && (source->has_slices || source->decoder.tells_frames);

	source->context->store->observer =
		(struct page_observer){ can_fire ? on_pages : NULL, source };
	if (can_fire)
		timer_start(source->look, LOOK_MS);
	return result;
}

void hitches_follow_events(struct hitch_source *source)
{
	struct error err;

	if (source && follow_events(source, &err) < 0)
		log_warning("%s cannot judge frames: %s", source->context->instance_name,
			    err.message);
}

static int read_triggers(struct hitch_source *source, struct error *err)
{
	const struct string_list *texts = &source->context->options->triggers;

	source->judge.triggers = source->triggers = calloc(texts->count, sizeof(*source->triggers));
	if (!source->triggers)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	for (size_t i = 0; i < texts->count; i++) {
		struct trigger_spec *trigger = &source->triggers[source->judge.trigger_count];

		if (trigger_spec_parse(texts->items[i], trigger, err) < 0)
			return error_result(err);
		source->has_slices |= trigger->kind == TRIGGER_SLICE;
		source->judge.trigger_count += trigger_is_on_frames(trigger);
	}
	return 0;
}

static int begin(struct hitch_source *source, struct error *err)
{
	static const struct merge_handler handler = { on_event, on_lost };
	struct source_context *context = source->context;
	const struct store *store = context->store;
	struct judge *judge = &source->judge;
	char name[INSTANCE_NAME_SIZE];

	snprintf(name, sizeof(name), "%s" INSTANCE_OF_SCHED, context->instance_name);
	if (context->options->pids.count && instance_open(&source->filtered, name, err) < 0)
		return error_result(err);
	judge->idle_gap_ns = context->options->idle_gap_ms * NS_PER_MS;
	judge->hit = on_hit;
	judge->context = source;
	judge->threads.filter_dir = source->filtered.dir;
	judge->threads.running = calloc(store->cpus, sizeof(*judge->threads.running));
	source->screen.judge = judge;
	source->screen.cpus = calloc(store->cpus, sizeof(*source->screen.cpus));
	source->decoder.screen = &source->screen;
	source->decoder.is_monotonic = strcmp(context->clock.name, "mono") == 0;
	source->merge = page_merge_new(&store->layout, store_stream_count(store), &handler, source);
	source->look = evtimer_new(context->loop, on_look, source);
	if (!judge->threads.running || !source->screen.cpus || !source->merge || !source->look)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	has_suspended(source);
	/* Some streams have already been stored further than others. */
	on_lost(source, MAX(store_last_ts(store, BUFFER_MAIN), store_last_ts(store, BUFFER_SCHED)));
	return follow_events(source, err);
}

static void hitches_free(void *argument)
{
	struct hitch_source *source = argument;

	source->context->hitches = NULL;
	source->context->store->observer = (struct page_observer){ 0 };
	timer_free(source->look);
	page_merge_free(source->merge);
	decoder_forget(&source->decoder);
	judge_forget(&source->judge);
	instance_close(&source->filtered);
	free(source->judge.threads.running);
	free(source->screen.cpus);
	free(source->triggers);
	free(source);
}

static int hitches_start(struct source_context *context, void **out, struct error *err)
{
	struct hitch_source *source;
	int result;

	if (context->options->triggers.count == 0)
		return 0;
	source = calloc(1, sizeof(*source));
	if (!source)
		return error_set(err, ENOMEM, "out of memory for the triggers");
	source->context = context;
	source->filtered = INSTANCE_INIT;
	result = read_triggers(source, err);
	if (result == 0 && source->judge.trigger_count && (result = begin(source, err)) == 0)
		*out = context->hitches = source;
	else
		hitches_free(source);
	return result;
}

static void hitches_halt(void *source)
{
	((struct hitch_source *)source)->is_halted = true;
}

const struct source_type hitch_source_type = {
	.start = hitches_start,
	.halt = hitches_halt,
	.flush = hitches_flush,
	.free = hitches_free,
};
