/* The Start call: a new capture, or new options for one that has a history. */
#include <errno.h>
#include <inttypes.h>

#include "common/util/random.h"
#include "common/util/units.h"
#include "daemon/capture/quota.h"
#include "daemon/util/log.h"

void start_report_deinit(struct start_report *report)
{
	selection_deinit(&report->selection);
	string_list_clear(&report->warnings);
}

static void swap_options(struct capture_options *a, struct capture_options *b)
{
	const struct capture_options spare = *a;

	*a = *b;
	*b = spare;
}

static void set_terms(struct manifest *manifest, const struct start_request *request,
		      uint64_t from_ns)
{
	const struct capture_options *options = &manifest->options;

	manifest->interval.end_ns =
		options->duration_ms ? from_ns + options->duration_ms * NS_PER_MS : UINT64_MAX;
	snprintf(manifest->caller, sizeof(manifest->caller), "%s",
		 options->stop_with_caller ? request->caller : "");
}

/* The instance's name is written down before it exists, so a crash cannot leak it. */
static int prepare(struct capture *capture, const struct start_report *report, struct error *err)
{
	struct manifest *manifest = &capture->manifest;

	manifest->statistics = report->selection.statistics;
	manifest->reason[0] = '\0';
	snprintf(manifest->instance, sizeof(manifest->instance), "ringtap-%.*s-%08" PRIx32,
		 OPTIONS_MAX_NAME, capture->name, random_suffix());
	memcpy(manifest->boot_id, capture->registry->boot_id, sizeof(manifest->boot_id));
	return capture_enter(capture, CAPTURE_STARTING, err)
		       ?: leftovers_claim(&capture->registry->leftovers, manifest->instance, err);
}

static int run(struct capture *capture, const struct start_request *request,
	       struct start_report *report, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	const uint64_t paused_ns = TAKE_VALUE(manifest->interval.end_ns, UINT64_MAX);
	uint64_t started_ns;

	if (capture_start_sources(capture, &report->selection, &report->warnings, err) < 0)
		return error_result(err);
	started_ns = capture->sources.context.started_ns;
	if (!manifest->interval.start_ns)
		manifest->interval.start_ns = capture->sources.context.boot_trace_ns ?: started_ns;
	set_terms(manifest, request, started_ns);
	if (capture_begin_checkpoints(capture, err) < 0 ||
	    capture_enter(capture, CAPTURE_RUNNING, err) < 0) {
		capture_end_checkpoints(capture);
		source_group_deinit(&capture->sources);
		return error_result(err);
	}
	if (paused_ns)
		ledger_put_gap(capture->store, "events", "the capture was stopped", paused_ns,
			       started_ns);
	capture_checkpoint(capture, started_ns);
	capture_try_writing_manifest(capture);
	capture_apply_limits(capture);
	return 0;
}

static int create_store(struct capture *capture, struct error *err)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	struct page_layout layout;
	uint32_t cpus;

	if (instance_open(&top, NULL, err) < 0 || instance_shape(&top, &layout, &cpus, err) < 0)
		return error_result(err);
	layout.size = capture->manifest.options.subbuffer_bytes ?: (uint64_t)getpagesize();
	return capture_open_store(capture, &layout, cpus, err);
}

static int start_new(struct registry *registry, struct start_request *request,
		     struct start_report *report, struct error *err)
{
	CLEANUP(closep) int dir = -1;
	char name[CAPTURE_NAME_SIZE];
	struct capture *capture;

	if (request->options.name)
		snprintf(name, sizeof(name), "%s", request->options.name);
	else
		snprintf(name, sizeof(name), "capture-%08" PRIx32, random_suffix());
	dir = registry_make_directory(registry, name, request->uid,
				      options_are_of_stream(&request->options), err);
	if (dir < 0)
		return dir;
	capture = capture_new(registry, name);
	if (!capture)
		return error_set(err, ENOMEM, "out of memory for a capture");
	capture->is_on_disk = options_are_of_stream(&request->options);
	capture->manifest.uid = request->uid;
	swap_options(&capture->manifest.options, &request->options);
	if (prepare(capture, report, err) < 0 || create_store(capture, err) < 0 ||
	    run(capture, request, report, err) < 0) {
		capture_release(capture);
		return error_result(err);
	}
	report->capture = capture;
	return 0;
}

static const char *fixed_option_changed(const struct capture_options *old,
					const struct capture_options *new)
{
	if (strcmp(old->clock, new->clock) != 0)
		return "clock";
	if (options_are_of_stream(old) != options_are_of_stream(new))
		return "mode, to or from stream,";
	if (old->subbuffer_bytes != new->subbuffer_bytes)
		return "sub-buffer size";
	if (old->pids.count != new->pids.count ||
	    memcmp(old->pids.items, new->pids.items, old->pids.count * sizeof(uint32_t)) != 0)
		return "pids";
	return NULL;
}

static int check_replaceable(const struct capture *capture, const struct capture_options *options,
			     struct error *err)
{
	const uint64_t held_bytes =
		capture->store ? capture->store->held_bytes : capture->manifest.contents.held_bytes;
	const char *changed;

	if (capture->manifest.state == CAPTURE_DAMAGED)
		return error_set(err, EEXIST, "'%s' is damaged; release it or choose another name",
				 capture->name);
	if (capture->manifest.state == CAPTURE_SAVED || !capture_is_of_this_boot(capture))
		return error_set(
			err, EEXIST,
			"'%s' is a save, or from before a reboot, and cannot go on; release "
			"it or choose another name",
			capture->name);
	changed = fixed_option_changed(&capture->manifest.options, options);
	if (changed)
		return error_set(err, EINVAL,
				 "the %s of '%s' cannot change while it keeps its history; release "
				 "it first",
				 changed, capture->name);
	if (!options_are_of_ring(options) && options->buffer_bytes < held_bytes)
		return error_set(err, EINVAL,
				 "'%s' holds %s, which a buffer of %s would cut short; ask for a "
				 "larger one, or release it first",
				 capture->name, format_size(held_bytes).text,
				 format_size(options->buffer_bytes).text);
	if (!capture_is_running(capture) && capture->store && capture->store->snapshots)
		return error_set(err, EAGAIN, "'%s' is being fetched; try again when that is done",
				 capture->name);
	return 0;
}

static int resume(struct capture *capture, struct start_request *request,
		  struct start_report *report, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	struct manifest before = *manifest;

	swap_options(&manifest->options, &request->options);
	if (prepare(capture, report, err) == 0 && capture_open_store(capture, NULL, 0, err) == 0 &&
	    run(capture, request, report, err) == 0)
		return 0;
	leftovers_remove(&capture->registry->leftovers, manifest->instance);
	request->options = manifest->options;
	before.state = manifest->state;
	*manifest = before;
	registry_retire_store(capture->registry, capture);
	if (manifest->state == CAPTURE_STARTING)
		capture_enter(capture, CAPTURE_STOPPED, NULL);
	else
		capture_try_writing_manifest(capture);
	capture_apply_limits(capture);
	return error_result(err);
}

static int update_sources(struct capture *capture, struct start_report *report, struct error *err)
{
	struct source_context *context = &capture->sources.context;
	int result;

	context->statistics = capture->manifest.statistics = report->selection.statistics;
	context->selection = &report->selection;
	context->warnings = &report->warnings;
	result = source_group_update(&capture->sources, err);
	context->selection = NULL;
	context->warnings = NULL;
	return result;
}

void capture_restore_options(struct capture *capture)
{
	CLEANUP(start_report_deinit) struct start_report report = { 0 };
	struct error err;

	if (selection_resolve(&report.selection, capture->registry->settings->sets_dir,
			      &capture->manifest.options, &err) < 0 ||
	    update_sources(capture, &report, &err) < 0) {
		reason_set(capture->manifest.reason,
			   "failed: restoring its options: ", err.message);
		capture_apply_limits(capture);
	}
	capture->manifest.updating_ns = 0;
	capture_try_writing_manifest(capture);
}

static int update(struct capture *capture, struct start_request *request,
		  struct start_report *report, struct error *err)
{
	struct manifest *manifest = &capture->manifest;
	const uint64_t now_ns = trace_clock_now(&capture->sources.context.clock);
	int result;

	manifest->updating_ns = now_ns;
	result = capture_write_manifest(capture, err);
	manifest->updating_ns = 0;
	if (result < 0)
		return result;
	swap_options(&manifest->options, &request->options);
	if (update_sources(capture, report, err) < 0) {
		swap_options(&manifest->options, &request->options);
		capture_restore_options(capture);
		return error_result(err);
	}
	set_terms(manifest, request, now_ns);
	capture_try_writing_manifest(capture);
	capture_apply_limits(capture);
	return 0;
}

static int replace(struct capture *capture, struct start_request *request,
		   struct start_report *report, struct error *err)
{
	if (check_replaceable(capture, &request->options, err) < 0 ||
	    (capture_is_running(capture) ? update : resume)(capture, request, report, err) < 0)
		return error_result(err);
	report->capture = capture;
	return 0;
}

int capture_start(struct registry *registry, struct start_request *request,
		  struct start_report *report, struct error *err)
{
	struct capture_options *options = &request->options;
	struct capture *old =
		options->name && options->replace ? registry_find(registry, options->name) : NULL;

	if (options_fill_defaults(options, err) < 0 ||
	    selection_resolve(&report->selection, registry->settings->sets_dir, options, err) < 0 ||
	    quota_check_start(registry, old ? old->manifest.uid : request->uid, options, old, err) <
		    0 ||
	    (old ? replace(old, request, report, err) : start_new(registry, request, report, err)) <
		    0)
		return error_result(err);
	log_info("capture %s %s by uid %" PRIu32, report->capture->name,
		 old ? "given new options" : "started", request->uid);
	registry->observer.changed(registry->observer.context);
	return 0;
}
