/* Takes in what an earlier daemon left, in whatever state it died. */
#include <errno.h>

#include "daemon/capture/folder.h"
#include "daemon/capture/save.h"
#include "daemon/tracefs/rings.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

static int adopt(struct capture *capture, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list warnings = { 0 };
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;

	if (!capture_is_of_this_boot(capture))
		return error_set(err, ENOENT, "the device has restarted");
	if (instance_open(&instance, capture->manifest.instance, err) < 0)
		return error_result(err);
	instance_close(&instance);
	if (leftovers_claim(&capture->registry->leftovers, capture->manifest.instance, err) < 0 ||
	    capture_begin_checkpoints(capture, err) < 0 ||
	    capture_start_sources(capture, NULL, &warnings, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < warnings.count; i++)
		log_warning("capture %s: %s", capture->name, warnings.items[i]);
	log_info("capture %s adopted", capture->name);
	return 0;
}

/* Up to when nothing can be missing, if all that was still in the kernel is gone. */
static uint64_t whole_until_ns(const struct capture *capture)
{
	const struct store *store = capture->store;
	uint64_t whole_ns = UINT64_MAX;

	if (capture->manifest.synced_ns)
		return capture->manifest.synced_ns;
	for (uint32_t cpu = 0; cpu < store->cpus; cpu++)
		if (cpu_is_present(cpu))
			whole_ns =
				MIN(whole_ns, store_stream(store, BUFFER_MAIN, cpu)->view.last_ts);
	return MAX(whole_ns, capture->manifest.interval.start_ns);
}

static void end_without_sources(struct capture *capture, const struct error *cause)
{
	struct manifest *manifest = &capture->manifest;
	const uint64_t whole_ns = whole_until_ns(capture);
	uint64_t last_ns = MAX(manifest->interval.start_ns, manifest->synced_ns);

	for (enum buffer_id buffer = 0; buffer < BUFFER_COUNT; buffer++)
		last_ns = MAX(last_ns, store_last_ts(capture->store, buffer));
	if (manifest->state != CAPTURE_RUNNING && manifest->interval.end_ns != UINT64_MAX)
		last_ns = MAX(last_ns, manifest->interval.end_ns);
	if (!*manifest->reason && cause->code == ENOENT)
		reason_set(manifest->reason, "", "interrupted");
	else if (!*manifest->reason)
		reason_set(manifest->reason, "failed: ", cause->message);
	if (manifest->state != CAPTURE_STARTING && whole_ns < last_ns)
		ledger_put_gap(capture->store, "events", "the capture was interrupted", whole_ns,
			       last_ns);
	capture_seal(capture, last_ns);
}

static void undo_update(struct capture *capture)
{
	const uint64_t since_ns = capture->manifest.updating_ns;

	capture_restore_options(capture);
	ledger_put_gap(capture->store, "events", "a change of options was cut short", since_ns,
		       trace_clock_now(&capture->sources.context.clock));
}

static int carry_on(struct capture *capture, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	const enum capture_state state = manifest->state;
	struct error cause = { .code = ENOENT };
	const int result = capture_open_store(capture, NULL, 0, err);

	if (result == 0 && state != CAPTURE_STARTING && adopt(capture, &cause) == 0) {
		/* One that was stopping has its reason, and stops once all captures are adopted. */
		capture_enter(capture, CAPTURE_RUNNING, NULL);
		if (manifest->updating_ns)
			undo_update(capture);
		return 0;
	}
	capture_end_checkpoints(capture);
	if (capture_is_of_this_boot(capture))
		leftovers_remove(&capture->registry->leftovers, manifest->instance);
	if (result == 0) {
		capture->store->policy.evicts = options_are_of_ring(&manifest->options);
		end_without_sources(capture, &cause);
	}
	return result;
}

static int take_in(struct capture *capture, struct error *err)
{
	const struct manifest *manifest = &capture->manifest;

	if (manifest->state == CAPTURE_STARTING && !manifest->interval.start_ns) {
		capture_release(capture);
		return 0;
	}
	if (manifest->state >= CAPTURE_STOPPED)
		capture_apply_limits(capture);
	else if (carry_on(capture, err) < 0)
		return error_result(err);
	if (manifest->hit_ns && capture_await_save(capture, err) < 0)
		save_report_failure(capture, err);
	return 0;
}

void capture_recover(struct registry *registry, int parent_dir, const char *name)
{
	CLEANUP(closep) int dir = directory_open(parent_dir, name);
	struct capture *capture;
	struct error err;

	/* A stream has a second directory, in memory, for its staging area. */
	if (dir < 0 ||
	    (parent_dir == registry->memory_dir && directory_has(registry->disk_dir, name)) ||
	    capture_name_check(name, CAPTURE_NAME_SIZE - 1, &err) < 0)
		return;
	/* The manifest is made before the catalog, so one that has only the latter was a capture.
	 */
	if (!directory_has(dir, MANIFEST_FILE) &&
	    (directory_has(dir, UNWANTED_FILE) || !directory_has(dir, STORE_CATALOG))) {
		directory_remove(parent_dir, name);
		return;
	}
	unlinkat(dir, UNWANTED_FILE, 0);
	capture = capture_new(registry, name);
	if (!capture)
		return;
	capture->is_on_disk = parent_dir == registry->disk_dir;
	if (manifest_read(&capture->manifest, dir, &err) < 0) {
		manifest_deinit(&capture->manifest);
		capture->manifest = (struct manifest){ .uid = folder_owner(dir) };
		capture_give_up(capture, &err);
	} else if (take_in(capture, &err) < 0) {
		capture_give_up(capture, &err);
	}
}
