#include "daemon/capture/save.h"

#include <errno.h>
#include <utlist.h>

#include "common/util/units.h"
#include "daemon/capture/contents.h"
#include "daemon/capture/folder.h"
#include "daemon/capture/quota.h"
#include "daemon/fetch/store_copy.h"
#include "daemon/util/files.h"
#include "daemon/util/job.h"
#include "daemon/util/log.h"

struct save {
	struct registry *registry;
	char name[CAPTURE_NAME_SIZE];
	int dir;
	struct snapshot *snapshot;
	struct subject_facts facts;
	struct manifest manifest;
	uint64_t hit_ns, quota_bytes;
	struct job *job;
	struct save *prev, *next;
};

void save_report_failure(struct capture *capture, const struct error *err)
{
	char *text = capture->trigger.save_error;

	capture->manifest.skipped_hits++;
	if (!*text)
		log_warning("capture %s: a hit was not saved: %s", capture->name, err->message);
	snprintf(text, sizeof(capture->trigger.save_error), "%.255s", err->message);
}

/* An interval too large for the whole quota loses its start, then its end, but never the hit. */
static int take_within_quota(struct save *save, struct subject *subject, struct excerpt *excerpt,
			     struct error *err)
{
	struct interval *interval = &save->manifest.interval;
	const uint64_t hit_ns = MIN(MAX(save->hit_ns, interval->start_ns), interval->end_ns);

	while (excerpt_take(excerpt, subject, *interval, err) == 0) {
		if (store_copy_size(subject, excerpt) <= save->quota_bytes ||
		    interval->end_ns - interval->start_ns <= NS_PER_MS)
			return 0;
		excerpt_deinit(excerpt);
		interval->start_ns += (hit_ns - interval->start_ns) / 4;
		interval->end_ns -= (interval->end_ns - hit_ns) / 2;
	}
	return error_result(err);
}

int save_measure(struct manifest *manifest, int dir, struct error *err)
{
	CLEANUP(store_freep) struct store *store = NULL;

	if (store_load(directory_open(dir, "."), -1, &manifest->inventory, true, &store, err) < 0 ||
	    contents_measure(&manifest->contents, store, manifest->interval, err) < 0)
		return error_result(err);
	manifest->contents.held_bytes = folder_bytes(dir);
	manifest->stamp = folder_stamp(dir);
	return 0;
}

static int write_save(void *context, const atomic_bool *cancelled UNUSED, struct error *err)
{
	struct save *save = context;
	struct manifest *manifest = &save->manifest;
	CLEANUP(subject_deinit) struct subject subject = { 0 };
	CLEANUP(excerpt_deinit) struct excerpt excerpt = { 0 };
	CLEANUP(freep) char *text = NULL;

	if (folder_mark_unwanted(save->dir, err) < 0 ||
	    subject_load(&subject, save->snapshot, &save->facts, manifest->interval, err) < 0 ||
	    take_within_quota(save, &subject, &excerpt, err) < 0 ||
	    store_copy(&subject, &excerpt, save->hit_ns, manifest->reason, save->dir,
		       &manifest->inventory, err) < 0 ||
	    snapshot_check_kept(save->snapshot, err) < 0 || folder_sync(save->dir, err) < 0 ||
	    save_measure(manifest, save->dir, err) < 0 ||
	    !(text = manifest_format(manifest, err)) || manifest_store(text, save->dir, err) < 0)
		return error_result(err);
	unlinkat(save->dir, UNWANTED_FILE, 0);
	return 0;
}

static void arm_parent(struct registry *registry, const char *name, const struct error *failure)
{
	struct capture *parent = registry_find(registry, name);

	if (!parent || parent->trigger.armed_ns != UINT64_MAX)
		return;
	if (failure)
		save_report_failure(parent, failure);
	else
		parent->trigger.save_error[0] = '\0';
	capture_rearm(parent);
	capture_try_writing_manifest(parent);
}

static void on_written(void *context, const struct error *failure)
{
	struct save *save = context;
	struct registry *registry = save->registry;
	const struct registry_observer *observer = &registry->observer;
	struct capture *saved = failure ? NULL : capture_new(registry, save->name);
	struct error revoked;

	if (failure && save->snapshot && snapshot_check_kept(save->snapshot, &revoked) < 0)
		failure = &revoked;
	if (saved) {
		saved->is_on_disk = true;
		saved->manifest = TAKE_VALUE(save->manifest, (struct manifest){ 0 });
		quota_drop_mildest_saves(saved, save->quota_bytes);
	}
	arm_parent(save->registry, (saved ? &saved->manifest : &save->manifest)->parent, failure);
	if (saved) {
		log_info("saved %s", saved->name); /* its reason is not for all who read logs */
		observer->saved(observer->context, saved->manifest.parent, saved->name,
				saved->manifest.reason);
	} else if (save->dir >= 0) {
		folder_remove(registry->disk_dir, save->name);
	}
	DL_DELETE(registry->saves, save);
	snapshot_free(save->snapshot);
	manifest_deinit(&save->manifest);
	closep(&save->dir);
	free(save);
	observer->changed(observer->context);
}

int save_make_directory(struct registry *registry, const char *stem, uint32_t uid,
			char name[CAPTURE_NAME_SIZE], struct error *err)
{
	const time_t now = time(NULL);
	char date[20];
	struct tm local;
	int dir = -EEXIST;

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&now, &local));
	for (uint16_t copy = 1; dir == -EEXIST && copy; copy++) {
		const int length =
			snprintf(name, CAPTURE_NAME_SIZE, "%.*s-%s", OPTIONS_MAX_NAME, stem, date);

		if (copy > 1)
			snprintf(name + length, CAPTURE_NAME_SIZE - length, "-%u", copy);
		dir = registry_make_directory(registry, name, uid, true, err);
	}
	return dir;
}

uint64_t save_next_time_ms(const struct registry *registry)
{
	uint64_t ms = clock_now_ns(CLOCK_REALTIME) / NS_PER_MS;

	for (const struct capture *each = registry->captures; each; each = each->next)
		if (each->manifest.state == CAPTURE_SAVED)
			ms = MAX(ms, each->manifest.stopped_at_ms + 1);
	return ms;
}

static int describe(struct manifest *manifest, const struct capture *parent, struct error *err)
{
	const struct capture_options *options = &parent->manifest.options;

	*manifest = (struct manifest){ .state = CAPTURE_SAVED, .uid = parent->manifest.uid };
	manifest->stopped_at_ms = save_next_time_ms(parent->registry);
	memcpy(manifest->parent, parent->name, sizeof(manifest->parent));
	memcpy(manifest->boot_id, parent->manifest.boot_id, sizeof(manifest->boot_id));
	reason_set(manifest->reason, "", parent->manifest.hit);
	manifest->hit_length_ns = parent->manifest.hit_length_ns;
	string_list_assign(&manifest->contents.missing, capture_missing(parent));
	if (options_set_text(&manifest->options, OPTION_MODE, options->mode, err) < 0 ||
	    options_set_text(&manifest->options, OPTION_CLOCK, options->clock, err) < 0 ||
	    options_set_number(&manifest->options, OPTION_DATE, options->date, err) < 0)
		return error_result(err);
	return options_fill_defaults(&manifest->options, err);
}

static int begin(struct save *save, struct capture *capture, struct interval wanted,
		 struct error *err)
{
	const struct interval *held = &save->facts.interval;
	struct interval *interval = &save->manifest.interval;

	if (describe(&save->manifest, capture, err) < 0 ||
	    capture_snapshot(capture, &save->snapshot, &save->facts, err) < 0)
		return error_result(err);
	interval->start_ns = MAX(wanted.start_ns, held->start_ns);
	interval->end_ns = MIN(wanted.end_ns, held->end_ns);
	if (interval->start_ns > interval->end_ns)
		return error_set(err, ENOENT,
				 "its interval has left the buffer; ask for a larger one");
	save->dir = save_make_directory(save->registry, capture->name, save->manifest.uid,
					save->name, err);
	return MIN(save->dir, 0)
		       ?: job_start(save->registry->loop, write_save, on_written, save, &save->job,
				    err);
}

void save_start(struct capture *capture, struct interval wanted)
{
	struct save *save = calloc(1, sizeof(*save));
	struct error err;

	if (!save) {
		capture->trigger.armed_ns = 0;
		save_report_failure(capture, &(struct error){ ENOMEM, "out of memory" });
		return;
	}
	save->registry = capture->registry;
	save->dir = -1;
	save->hit_ns = capture->manifest.hit_ns;
	save->quota_bytes = capture->trigger.quota_bytes;
	DL_APPEND(capture->registry->saves, save);
	if (begin(save, capture, wanted, &err) < 0)
		on_written(save, &err);
}

void saves_finish(struct registry *registry)
{
	while (registry->saves)
		job_finish(registry->saves->job, false);
}
