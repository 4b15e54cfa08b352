/* A capture's files and sources, from the moment it runs until it is deleted. */
#include "daemon/capture/capture.h"

#include <errno.h>
#include <utlist.h>

#include "common/util/units.h"
#include "daemon/capture/folder.h"
#include "daemon/capture/quota.h"
#include "daemon/sources/persistent/mirror.h"
#include "daemon/sources/triggers/watch.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"
#include "dbus/names.h"

static uint64_t now_ns(const struct capture *capture)
{
	return trace_clock_now(&capture->sources.context.clock);
}

static void tell_changed(const struct registry *registry)
{
	registry->observer.changed(registry->observer.context);
}

/* The store asks for a stop from inside a source, so that waits here, with its reason. */
static void on_timer(int fd UNUSED, short what UNUSED, void *argument)
{
	struct capture *capture = argument;

	if (!capture_is_running(capture))
		capture_release(capture);
	else if (*capture->manifest.reason)
		capture_stop(capture, capture->manifest.reason);
	else if (now_ns(capture) >= capture->manifest.interval.end_ns)
		capture_stop(capture, "duration");
	else
		capture_apply_limits(capture);
}

struct capture *capture_new(struct registry *registry, const char *name)
{
	CLEANUP(freep) struct capture *capture = calloc(1, sizeof(*capture));

	if (!capture || !(capture->timer = evtimer_new(registry->loop, on_timer, capture)))
		return NULL;
	capture->registry = registry;
	snprintf(capture->name, sizeof(capture->name), "%s", name);
	DL_APPEND(registry->captures, capture);
	tell_changed(registry);
	return TAKE(capture);
}

void capture_free(struct capture *capture)
{
	DL_DELETE(capture->registry->captures, capture);
	tell_changed(capture->registry);
	timer_free(capture->timer);
	timer_free(capture->trigger.due);
	registry_retire_store(capture->registry, capture);
	string_list_clear(&capture->sources.context.missing);
	manifest_deinit(&capture->manifest);
	free(capture);
}

int capture_open_store(struct capture *capture, const struct page_layout *layout, uint32_t cpus,
		       struct error *err)
{
	CLEANUP(closep) int dir = directory_open(capture_parent_dir(capture), capture->name);
	const struct manifest *manifest = &capture->manifest;
	const struct trace_clock clock =
		trace_clock_named(manifest->options.clock, manifest->instance);
	int stage_dir;

	/* A stream's pages, too, are staged in memory. */
	if (dir < 0 ||
	    (stage_dir = directory_make(capture->registry->memory_dir, capture->name)) < 0)
		return error_errno(err, "opening the capture's directory");
	registry_retire_store(capture->registry, capture);
	if (layout)
		return store_create(TAKE_FD(dir), stage_dir, layout, cpus, &capture->store, err);
	if (store_load(TAKE_FD(dir), stage_dir, &manifest->inventory, false, &capture->store, err) <
	    0)
		return error_result(err);
	store_recover(capture->store,
		      capture_is_of_this_boot(capture) ? trace_clock_now(&clock) : 0);
	return 0;
}

static bool on_triggered(struct source_context *context, const struct hit *hit)
{
	struct capture *capture =
		(struct capture *)((char *)context - offsetof(struct capture, sources.context));
	struct error ignored;

	return capture_hit(capture, hit, &ignored) != -EAGAIN;
}

int capture_start_sources(struct capture *capture, struct selection *selection,
			  struct string_list *warnings, struct error *err)
{
	struct source_context *context = &capture->sources.context;
	const struct manifest *manifest = &capture->manifest;
	const bool is_background = strcmp(capture->name, BACKGROUND_CAPTURE) == 0;
	int result;

	if (is_background && selection)
		last_boot_collect(capture->registry);
	string_list_clear(&context->missing);
	*context = (struct source_context){
		.loop = capture->registry->loop,
		.store = capture->store,
		.options = &manifest->options,
		.instance_name = manifest->instance,
		.sets_dir = capture->registry->settings->sets_dir,
		.clock = trace_clock_named(manifest->options.clock, manifest->instance),
		.relay = capture->registry->relay,
		.statistics = manifest->statistics,
		.mirror_path = is_background ? capture->registry->settings->disk_path : NULL,
		.takes_boot_trace = is_background && !manifest->interval.start_ns,
		.selection = selection,
		.adopting = !selection,
		.warnings = warnings,
		.triggered = on_triggered,
	};
	capture_apply_limits(capture);
	result = source_group_start(&capture->sources, err);
	context->selection = NULL;
	context->adopting = false;
	context->warnings = NULL;
	return result;
}

static void on_must_stop(void *context, const struct error *cause)
{
	struct capture *capture = context;
	char *reason = capture->manifest.reason;

	if (*reason)
		return;
	if (cause->code == EFBIG && !*cause->message)
		reason_set(reason, "", "full");
	else if (cause->code == ENOSPC || cause->code == EDQUOT)
		reason_set(reason, "", "disk full");
	else
		reason_set(reason, "failed: ", cause->message);
	timer_start(capture->timer, 0);
}

static bool allows_pins(void *capture)
{
	return quota_allows_pins(capture);
}

void capture_apply_limits(struct capture *capture)
{
	const struct manifest *manifest = &capture->manifest;
	const uint64_t deadline_ns = manifest->interval.end_ns;
	uint64_t limit_bytes = manifest->options.buffer_bytes;

	if (manifest->state >= CAPTURE_STOPPED) {
		event_del(capture->timer);
		if (capture_expires_ms(capture))
			timer_start(capture->timer, capture_expires_ms(capture));
		return;
	}
	if (*manifest->reason)
		timer_start(capture->timer, 0);
	else if (deadline_ns == UINT64_MAX)
		event_del(capture->timer);
	else
		timer_start(capture->timer,
			    (deadline_ns - MIN(deadline_ns, now_ns(capture))) / NS_PER_MS + 1);
	/* A resumption may yet be refused, and must have evicted nothing by then. */
	if (manifest->state == CAPTURE_STARTING)
		limit_bytes += capture->store->held_bytes;
	store_set_policy(capture->store, &(struct store_policy){
						 .limit_bytes = limit_bytes,
						 .evicts = options_are_of_ring(&manifest->options),
						 .must_stop = on_must_stop,
						 .allows_pins = allows_pins,
						 .context = capture,
					 });
}

void capture_seal(struct capture *capture, uint64_t sealed_ns)
{
	struct manifest *manifest = &capture->manifest;
	struct registry *registry = capture->registry;

	manifest->interval.end_ns = MIN(manifest->interval.end_ns, sealed_ns);
	if (!capture->store->policy.evicts)
		manifest->interval.end_ns =
			store_trim_to_limit(capture->store, manifest->interval.end_ns);
	store_seal(capture->store, sealed_ns);
	capture_checkpoint(capture, sealed_ns);
	if (capture->is_on_disk)
		directory_remove(registry->memory_dir, capture->name);
	manifest->stopped_at_ms = clock_now_ns(CLOCK_REALTIME) / NS_PER_MS;
	capture_measure_sealed(capture);
	capture_enter(capture, CAPTURE_STOPPED, NULL);
	capture_apply_limits(capture);
	capture_save_now(capture);
	log_info("capture %s stopped: %s", capture->name, manifest->reason);
	registry->observer.stopped(registry->observer.context, capture->name, manifest->reason);
	tell_changed(registry);
}

void capture_stop(struct capture *capture, const char *reason)
{
	struct manifest *manifest = &capture->manifest;
	uint64_t halted_ns;

	if (!capture_is_running(capture))
		return;
	if (!*manifest->reason)
		reason_set(manifest->reason, "", reason);
	/* Sources halt one after another, so only until the first does is everything covered. */
	manifest->interval.end_ns = MIN(manifest->interval.end_ns, now_ns(capture));
	capture_enter(capture, CAPTURE_STOPPING, NULL);
	source_group_halt(&capture->sources);
	source_group_flush(&capture->sources);
	halted_ns = now_ns(capture);
	string_list_assign(&manifest->contents.missing, &capture->sources.context.missing);
	capture_end_checkpoints(capture);
	source_group_deinit(&capture->sources);
	leftovers_remove(&capture->registry->leftovers, manifest->instance);
	capture_seal(capture, halted_ns);
}

uint64_t capture_lifetime_ms(const struct capture *capture)
{
	return capture->is_on_disk ? 0 : capture->registry->settings->lifetime_ms;
}

uint64_t capture_expires_ms(const struct capture *capture)
{
	const uint64_t lifetime_ms = capture_lifetime_ms(capture);
	const uint64_t now_ms = clock_now_ns(CLOCK_REALTIME) / NS_PER_MS;
	const uint64_t age_ms = now_ms - MIN(now_ms, capture->manifest.stopped_at_ms);

	if (capture->manifest.state != CAPTURE_STOPPED || !lifetime_ms)
		return 0;
	return age_ms < lifetime_ms ? lifetime_ms - age_ms : 1;
}

void capture_release(struct capture *capture)
{
	capture_stop(capture, "released");
	if (capture->manifest.state == CAPTURE_STARTING && capture_is_of_this_boot(capture))
		leftovers_remove(&capture->registry->leftovers, capture->manifest.instance);
	folder_remove(capture_parent_dir(capture), capture->name);
	if (capture->is_on_disk)
		directory_remove(capture->registry->memory_dir, capture->name);
	capture_free(capture);
}

int capture_mark(struct capture *capture, const char *text, struct error *err)
{
	const struct source_context *context = &capture->sources.context;

	if (!capture_is_running(capture))
		return error_set(err, EAGAIN, "the capture '%s' is not running", capture->name);
	if (!*text || strlen(text) > MAX_MARK_BYTES)
		return error_set(err, EINVAL, "a marker must have from 1 to %d bytes",
				 MAX_MARK_BYTES);
	if (instance_write(context->instance, "trace_marker", err, "%s", text) < 0)
		return error_result(err);
	mirror_mark(context->mirror, text);
	watch_marker(context->watch, now_ns(capture), text);
	return 0;
}
