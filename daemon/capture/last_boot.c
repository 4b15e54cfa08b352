/* Makes the save `last-boot` of what an earlier boot left in its mirror. */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/capture/folder.h"
#include "daemon/capture/save.h"
#include "daemon/sources/persistent/mirror.h"
#include "daemon/sources/salvage.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"
#include "dbus/names.h"

#define REASON "the device went down while the capture ran"

/* Leaves the interval empty if the ring has nothing, as after a loss of power. */
static int fill(struct registry *registry, int dir, const struct mirror_origin *origin,
		struct manifest *manifest, struct error *err)
{
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;
	CLEANUP(store_freep) struct store *store = NULL;
	struct salvage salvage = { &instance, .until_ns = INT64_MAX };

	if (mirror_support() != MIRROR_READY)
		return 0;
	if (instance_open(&instance, MIRROR_INSTANCE, err) < 0 ||
	    store_load(directory_open(dir, "."), directory_open(dir, "."), &(struct inventory){ 0 },
		       true, &store, err) < 0)
		return error_result(err);
	store_set_policy(store, &(struct store_policy){ .limit_bytes = GIB });
	salvage.store = store;
	if (salvage_rings(&salvage, registry->loop, err) < 0)
		return error_result(err);
	if (!origin->has_markers)
		ledger_put_gap(
			store, "programs' markers",
			"that kernel could keep only those of `ringtap mark` through a reset",
			salvage.start_ns, salvage.end_ns);
	if (salvage.lacks_a_cpu)
		ledger_put_gap(store, "events", "the kernel kept none of one CPU through the reset",
			       salvage.start_ns, salvage.end_ns);
	store_seal(store, salvage.end_ns);
	manifest->interval = (struct interval){ salvage.start_ns, salvage.end_ns };
	return store_take_inventory(store, &manifest->inventory, err);
}

/* An earlier one stays, as an ordinary save. */
static int make_way(struct registry *registry, struct error *err)
{
	struct capture *earlier = registry_find(registry, LAST_BOOT_CAPTURE);
	char name[CAPTURE_NAME_SIZE];
	int dir;

	if (!earlier)
		return 0;
	dir = save_make_directory(registry, LAST_BOOT_CAPTURE, earlier->manifest.uid, name, err);
	if (dir < 0)
		return dir;
	close(dir);
	directory_remove(registry->disk_dir, name);
	if (renameat(capture_parent_dir(earlier), earlier->name, capture_parent_dir(earlier),
		     name) < 0)
		return error_errno(err, "renaming the earlier " LAST_BOOT_CAPTURE);
	memcpy(earlier->name, name, sizeof(name));
	return 0;
}

static int publish(struct registry *registry, int disk, int dir, struct manifest *manifest,
		   struct error *err)
{
	CLEANUP(freep) char *text = NULL;
	CLEANUP(closep) int place = -1;
	struct capture *saved;

	if (folder_set_owner(dir, 0, err) < 0 || folder_sync(dir, err) < 0 ||
	    save_measure(manifest, dir, err) < 0 || !(text = manifest_format(manifest, err)) ||
	    manifest_store(text, dir, err) < 0 || make_way(registry, err) < 0 ||
	    (place = registry_make_directory(registry, LAST_BOOT_CAPTURE, 0, true, err)) < 0)
		return error_result(err);
	directory_remove(registry->disk_dir, LAST_BOOT_CAPTURE);
	if (renameat(disk, MIRROR_FOLDER, registry->disk_dir, LAST_BOOT_CAPTURE) < 0 ||
	    fsync(registry->disk_dir) < 0)
		return error_errno(err, "moving it into place");
	saved = capture_new(registry, LAST_BOOT_CAPTURE);
	if (!saved)
		return error_set(err, ENOMEM, "out of memory for a capture");
	saved->is_on_disk = true;
	saved->manifest = TAKE_VALUE(*manifest, (struct manifest){ 0 });
	log_info("saved " LAST_BOOT_CAPTURE);
	registry->observer.saved(registry->observer.context, BACKGROUND_CAPTURE, saved->name,
				 REASON);
	return 0;
}

void last_boot_collect(struct registry *registry)
{
	CLEANUP(closep) int disk = directory_open(AT_FDCWD, registry->settings->disk_path);
	CLEANUP(closep) int dir = disk < 0 ? -1 : directory_open(disk, MIRROR_FOLDER);
	CLEANUP(manifest_deinit)
	struct manifest manifest = { .state = CAPTURE_SAVED,
				     .parent = BACKGROUND_CAPTURE,
				     .reason = REASON };
	const struct capture *background = registry_find(registry, BACKGROUND_CAPTURE);
	struct mirror_origin origin;
	struct error err = { 0 };

	if (dir < 0 || !mirror_read_origin(dir, &origin) ||
	    (background && background->sources.context.mirror))
		return;
	if (strcmp(origin.boot_id, registry->boot_id) != 0) {
		snprintf(manifest.boot_id, sizeof(manifest.boot_id), "%.*s", BOOT_ID_LENGTH,
			 origin.boot_id);
		manifest.stopped_at_ms = save_next_time_ms(registry);
		/* One that was filled, and not yet moved, is whole. */
		if (directory_has(dir, MANIFEST_FILE)
			    ? manifest_read(&manifest, dir, &err) < 0
			    : options_set_text(&manifest.options, OPTION_CLOCK, MIRROR_CLOCK,
					       &err) < 0 ||
				      options_fill_defaults(&manifest.options, &err) < 0 ||
				      fill(registry, dir, &origin, &manifest, &err) < 0)
			log_warning("the events of the last boot cannot be read: %s", err.message);
		else if (!manifest.interval.end_ns)
			log_info("the kernel's ring has kept nothing of the last boot");
		else if (publish(registry, disk, dir, &manifest, &err) == 0)
			return;
		else
			log_warning("saving " LAST_BOOT_CAPTURE ": %s", err.message);
		if (err.code == ENOSPC || err.code == ENOMEM)
			return;
	}
	mirror_clear();
	directory_remove(disk, MIRROR_FOLDER);
}
