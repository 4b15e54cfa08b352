/* Takes in what an earlier daemon left, in whatever state it died. */
#include <errno.h>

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
	if (capture_start_sources(capture, NULL, &warnings, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < warnings.count; i++)
		log_warning("capture %s: %s", capture->name, warnings.items[i]);
	log_info("capture %s adopted", capture->name);
	return 0;
}

/* What was in the kernel's rings is gone uncounted, so the end that only some CPUs have is a gap.
 */
static void end_without_sources(struct capture *capture, const struct error *cause)
{
	struct manifest *manifest = &capture->manifest;
	struct store *store = capture->store;
	uint64_t last_ns = manifest->interval.start_ns, whole_ns = UINT64_MAX;

	for (enum buffer_id buffer = 0; buffer < BUFFER_COUNT; buffer++)
		last_ns = MAX(last_ns, store_last_ts(store, buffer));
	for (uint32_t cpu = 0; cpu < store->cpus; cpu++)
		if (cpu_is_present(cpu))
			whole_ns = MIN(whole_ns, store_stream(store, BUFFER_MAIN, cpu)->last_ts);
	whole_ns = MAX(whole_ns, manifest->interval.start_ns);
	if (!*manifest->reason && cause->code == ENOENT)
		reason_set(manifest->reason, "", "interrupted");
	else if (!*manifest->reason)
		reason_set(manifest->reason, "failed: ", cause->message);
	if (manifest->state == CAPTURE_RUNNING) {
		if (whole_ns < last_ns)
			ledger_put_gap(store, "events", "the capture was interrupted", whole_ns,
				       last_ns);
	} else if (manifest->interval.end_ns != UINT64_MAX) {
		last_ns = MAX(last_ns, manifest->interval.end_ns);
	}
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
		manifest->state = CAPTURE_RUNNING;
		if (manifest->updating_ns)
			undo_update(capture);
		return 0;
	}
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
	if (!directory_has(dir, MANIFEST_FILE)) {
		directory_remove(parent_dir, name);
		return;
	}
	capture = capture_new(registry, name);
	if (capture &&
	    (manifest_read(&capture->manifest, dir, &err) < 0 || take_in(capture, &err) < 0)) {
		log_warning("leaving the capture %s as it is: %s", name, err.message);
		capture_free(capture);
	}
}
