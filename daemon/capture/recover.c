/* Takes in what an earlier daemon left, in whatever state it died. */
#include <errno.h>

#include "daemon/capture/capture.h"
#include "daemon/files.h"
#include "daemon/log.h"

static bool is_of_this_boot(const struct capture *capture)
{
	return strcmp(capture->manifest.boot_id, capture->registry->boot_id) == 0;
}

static int adopt(struct capture *capture, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list warnings = { 0 };
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;

	if (!is_of_this_boot(capture))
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
	char failure[sizeof(cause->message) + 16];

	for (enum buffer_id buffer = 0; buffer < BUFFER_COUNT; buffer++)
		last_ns = MAX(last_ns, store_last_ts(store, buffer));
	for (uint32_t cpu = 0; cpu < store->cpus; cpu++)
		whole_ns = MIN(whole_ns, store_stream(store, BUFFER_MAIN, cpu)->last_ts);
	whole_ns = MAX(whole_ns, manifest->interval.start_ns);
	if (manifest->state == CAPTURE_RUNNING) {
		snprintf(failure, sizeof(failure), "failed: %s", cause->message);
		manifest_set_reason(manifest, cause->code == ENOENT ? "interrupted" : failure);
		if (whole_ns < last_ns)
			ledger_put_gap(store, "events", "the capture was interrupted", whole_ns,
				       last_ns);
	} else if (manifest->state == CAPTURE_STARTING) {
		manifest_set_reason(manifest, "interrupted");
	}
	if (manifest->interval.end_ns != UINT64_MAX && manifest->state != CAPTURE_RUNNING)
		last_ns = MAX(last_ns, manifest->interval.end_ns);
	capture_seal(capture, last_ns);
}

static int carry_on(struct capture *capture, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	const enum capture_state state = manifest->state;
	const bool has_history = manifest->interval.start_ns != 0;
	struct error cause = { .code = ENOENT };
	const int result = has_history ? capture_open_store(capture, NULL, 0, err) : 0;

	if (has_history && result == 0 && state != CAPTURE_STARTING &&
	    adopt(capture, &cause) == 0) {
		manifest->state = CAPTURE_RUNNING;
		if (state == CAPTURE_STOPPING)
			capture_stop(capture, manifest->reason);
		return 0;
	}
	if (is_of_this_boot(capture))
		leftovers_remove(&capture->registry->leftovers, manifest->instance);
	if (!has_history) {
		capture_release(capture);
	} else if (result == 0) {
		capture->store->policy.evicts = strcmp(manifest->options.mode, "ring") == 0;
		end_without_sources(capture, &cause);
	}
	return result;
}

void capture_recover(struct registry *registry, int parent_dir, const char *name)
{
	CLEANUP(closep) int dir = directory_open(parent_dir, name);
	struct capture *capture;
	struct error err;

	/* A stream has a second directory, in memory, for its staging area. */
	if (dir < 0 || registry_find(registry, name) ||
	    capture_name_check(name, CAPTURE_NAME_SIZE - 1, &err) < 0 ||
	    !(capture = capture_new(registry, name)))
		return;
	if (manifest_read(&capture->manifest, dir, &err) == 0) {
		if (capture->manifest.state >= CAPTURE_STOPPED) {
			capture_apply_limits(capture);
			return;
		}
		if (carry_on(capture, &err) == 0)
			return;
	}
	if (faccessat(dir, MANIFEST_FILE, F_OK, AT_EACCESS) < 0 && errno == ENOENT)
		directory_remove(parent_dir, name);
	else
		log_warning("leaving the capture %s as it is: %s", name, err.message);
	capture_free(capture);
}
