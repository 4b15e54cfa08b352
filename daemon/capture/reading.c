/* What a capture holds: as a snapshot to make traces from, and as the figures of its status. */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/capture/capture.h"
#include "daemon/capture/contents.h"
#include "daemon/capture/folder.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

/* Draining makes short chunks, which pack badly, so callers who ask often share one. */
#define REFRESH_NS (250 * NS_PER_MS)
/* There may be thousands of saves. */
#define SAVE_REFRESH_NS (10 * NS_PER_S)
/* Calls wait while a store is opened, so in a larger one only fetches read whole chunks. */
#define MOST_READ_AT_OPENING (64 * MIB)

static uint64_t all_events(const struct tally *tally)
{
	return tally->events + tally->lost + tally->evicted;
}

struct opening {
	const struct manifest *manifest;
	int dir;
	bool is_thorough;
	struct store *store;
};

static int load_store(void *context, struct error *err)
{
	struct opening *opening = context;

	return store_load(directory_open(opening->dir, "."), -1, &opening->manifest->inventory,
			  opening->is_thorough, &opening->store, err);
}

/* The first release took no inventory, so only its status says what a store once held. */
static int measure_stopped(struct capture *capture, int dir, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	struct contents *contents = &manifest->contents;
	const uint64_t due = manifest->inventory.count ? 0 : all_events(&contents->tally);

	if (contents_measure(contents, capture->store, manifest->interval, err) < 0)
		return error_result(err);
	if (all_events(&contents->tally) < due) {
		capture->store->unplaced_lost = due - all_events(&contents->tally);
		if (contents_measure(contents, capture->store, manifest->interval, err) < 0) {
			contents->tally.lost += capture->store->unplaced_lost;
			return error_result(err);
		}
	}
	if (manifest->state == CAPTURE_SAVED)
		contents->held_bytes = folder_bytes(dir);
	return 0;
}

static int open_stopped(struct capture *capture, int dir, bool is_thorough, struct error *err)
{
	struct opening opening = { &capture->manifest, dir, is_thorough, NULL };

	registry_retire_store(capture->registry, capture);
	if (ring_drains_serve_while(load_store, &opening, err) < 0)
		return error_result(err);
	capture->store = opening.store;
	store_close(capture->store);
	if (measure_stopped(capture, dir, err) == 0)
		return 0;
	registry_retire_store(capture->registry, capture);
	return error_result(err);
}

/* Opens a stopped capture's store anew if its files have changed, or a reader met damage. */
static int check_stopped(struct capture *capture, bool needs_store, struct error *err)
{
	CLEANUP(closep) int dir = directory_open(capture_parent_dir(capture), capture->name);
	struct manifest *manifest = &capture->manifest;
	const bool is_suspect = capture->store && capture->store->is_suspect;
	bool has_changed;
	int result;

	if (dir < 0)
		return error_errno(err, "opening its directory");
	has_changed = is_suspect || folder_stamp(dir) != manifest->stamp;
	if (!has_changed && (capture->store || !needs_store))
		return 0;
	result = open_stopped(capture, dir,
			      is_suspect || manifest->contents.held_bytes <= MOST_READ_AT_OPENING,
			      err);
	if (result == -EBADMSG)
		result = open_stopped(capture, dir, true, err);
	if (result == -EBADMSG || result == -ENOTSUP)
		capture_give_up(capture, err);
	if (result < 0 || !has_changed)
		return result;
	manifest->stamp = folder_stamp(dir);
	capture_try_writing_manifest(capture);
	if (!needs_store)
		registry_retire_store(capture->registry, capture);
	return 0;
}

/* Stores all that has happened, and says up to when. */
static int flush_running(struct capture *capture, struct interval *recorded, struct error *err)
{
	*recorded = capture->manifest.interval;
	recorded->end_ns = MIN(recorded->end_ns, trace_clock_now(&capture->sources.context.clock));
	source_group_flush(&capture->sources);
	return capture->store->is_suspect ? store_survey(capture->store, err) : 0;
}

int capture_snapshot(struct capture *capture, struct snapshot **snapshot,
		     struct subject_facts *facts, struct error *err)
{
	const struct manifest *manifest = &capture->manifest;
	struct interval recorded = manifest->interval;
	int result = -EBADMSG;

	if (capture_is_running(capture))
		result = flush_running(capture, &recorded, err);
	else if (manifest->state != CAPTURE_DAMAGED)
		result = check_stopped(capture, true, err);
	if (manifest->state == CAPTURE_DAMAGED)
		return error_set(err, EBADMSG,
				 "the capture '%s' is damaged, and can only be released: %.900s",
				 capture->name, manifest->reason);
	if (result < 0)
		return error_prefix(err, "the capture '%s' cannot be read", capture->name);
	*facts = (struct subject_facts){
		.interval = contents_coverage(capture->store, recorded),
		.clock = trace_clock_named(manifest->options.clock, NULL).name,
		.date = manifest->options.date,
		.same_boot = capture_is_of_this_boot(capture),
	};
	return snapshot_take(capture->store, snapshot, err);
}

void capture_measure_sealed(struct capture *capture)
{
	struct manifest *manifest = &capture->manifest;
	struct store *store = capture->store;
	struct error err;

	/* Without a stamp, whoever next asks has it opened and measured anew. */
	manifest->stamp = 0;
	if (contents_measure(&manifest->contents, store, manifest->interval, &err) < 0)
		log_warning("capture %s: %s", capture->name, err.message);
	else if (!store->is_suspect)
		manifest->stamp = folder_stamp(store->dir);
	capture->measured_ns = 0;
}

static int measure_running(struct capture *capture, struct error *err)
{
	struct contents *contents = &capture->manifest.contents;
	struct interval recorded;
	const int result = flush_running(capture, &recorded, err)
				   ?: contents_measure(contents, capture->store, recorded, err);

	if (result != -EBADMSG)
		return result;
	return store_survey(capture->store, err)
		       ?: contents_measure(contents, capture->store, recorded, err);
}

void capture_refresh(struct capture *capture)
{
	const enum capture_state state = capture->manifest.state;
	const uint64_t period_ns = state == CAPTURE_RUNNING ? REFRESH_NS
				   : state == CAPTURE_SAVED ? SAVE_REFRESH_NS
							    : 0;
	const bool is_due = !capture->measured_ns ||
			    clock_now_ns(CLOCK_MONOTONIC) - capture->measured_ns >= period_ns ||
			    (capture->store && capture->store->is_suspect);
	struct error err;

	if (!is_due || state == CAPTURE_DAMAGED)
		return;
	if ((state == CAPTURE_RUNNING ? measure_running(capture, &err)
				      : check_stopped(capture, false, &err)) < 0 &&
	    capture->manifest.state != CAPTURE_DAMAGED)
		log_warning("capture %s: %s", capture->name, err.message);
	capture->measured_ns = clock_now_ns(CLOCK_MONOTONIC);
}
