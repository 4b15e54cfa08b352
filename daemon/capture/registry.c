/* The list of captures, and the two directories that they live in. */
#include <errno.h>
#include <utlist.h>

#include "daemon/capture/folder.h"
#include "daemon/capture/save.h"
#include "daemon/sources/markers/relay.h"
#include "daemon/util/files.h"

#define CAPTURES_DIR "captures"

static void recover_all(struct registry *registry, int parent_dir)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	if (parent_dir >= 0 && directory_list(parent_dir, ".", &names) == 0)
		for (size_t i = 0; i < names.count; i++)
			capture_recover(registry, parent_dir, names.items[i]);
}

int registry_init(struct registry *registry, struct event_base *loop,
		  const struct settings *settings, int run_dir,
		  const struct registry_observer *observer, struct error *err)
{
	CLEANUP(closep) int disk = directory_open(AT_FDCWD, settings->disk_path);

	*registry = (struct registry){ loop, settings, *observer, .disk_dir = -1 };
	registry->memory_dir = directory_make(run_dir, CAPTURES_DIR);
	if (registry->memory_dir < 0)
		return error_errno(err, "cannot make %s/" CAPTURES_DIR, settings->run_path);
	if (disk >= 0)
		registry->disk_dir = directory_open(disk, CAPTURES_DIR);
	registry->relay = marker_relay_new(loop, run_dir);
	if (!registry->relay)
		return error_set(err, ENOMEM, "out of memory");
	boot_id_read(registry->boot_id);
	if (leftovers_init(&registry->leftovers, loop, run_dir, err) < 0)
		return error_result(err);
	recover_all(registry, registry->disk_dir);
	recover_all(registry, registry->memory_dir);
	last_boot_collect(registry);
	leftovers_remove_unclaimed(&registry->leftovers);
	marker_relay_recover(registry->relay);
	return 0;
}

static void free_retired(struct registry *registry)
{
	for (struct retired_store **link = &registry->retired, *each; (each = *link);) {
		if (each->store->snapshots) {
			link = &each->next;
			continue;
		}
		*link = each->next;
		store_free(each->store);
		free(each);
	}
}

void registry_deinit(struct registry *registry)
{
	for (struct capture *each = registry->captures; each; each = each->next)
		capture_stop(each, "shutdown");
	saves_finish(registry);
	while (registry->captures)
		capture_free(registry->captures);
	free_retired(registry);
	leftovers_deinit(&registry->leftovers);
	marker_relay_free(registry->relay);
	closep(&registry->memory_dir);
	closep(&registry->disk_dir);
}

struct capture *registry_find(const struct registry *registry, const char *name)
{
	struct capture *capture = registry->captures;

	while (capture && strcmp(capture->name, name) != 0)
		capture = capture->next;
	return capture;
}

bool registry_is_idle(const struct registry *registry)
{
	for (const struct capture *each = registry->captures; each; each = each->next)
		if (each->manifest.state < CAPTURE_STOPPED || capture_expires_ms(each) ||
		    capture_is_saving(each))
			return false;
	return !registry->saves;
}

void registry_retire_store(struct registry *registry, struct capture *capture)
{
	struct store *store = TAKE(capture->store);
	struct retired_store *retired = store && store->snapshots ? malloc(sizeof(*retired)) : NULL;

	free_retired(registry);
	if (!retired) {
		store_free(store);
		return;
	}
	store_close(store);
	/* Its files are gone, or another store's. */
	store->unsettled_ns = 0;
	*retired =
		(struct retired_store){ store, capture->manifest.uid, capture->is_on_disk, NULL };
	LL_PREPEND(registry->retired, retired);
}

static int open_disk(struct registry *registry, struct error *err)
{
	CLEANUP(closep) int disk = -1;

	if (registry->disk_dir >= 0)
		return 0;
	disk = directory_make(AT_FDCWD, registry->settings->disk_path);
	if (disk < 0 || (registry->disk_dir = directory_make(disk, CAPTURES_DIR)) < 0)
		return error_set(err, errno == ENOSPC ? ENOSPC : EIO,
				 "cannot make %s/" CAPTURES_DIR ": %m",
				 registry->settings->disk_path);
	return fsync(disk) < 0 ? error_errno(err, "writing %s", registry->settings->disk_path) : 0;
}

int registry_make_directory(struct registry *registry, const char *name, uint32_t uid, bool on_disk,
			    struct error *err)
{
	CLEANUP(closep) int dir = -1;
	int parent_dir;

	if (registry_find(registry, name))
		return error_set(err, EEXIST,
				 "there is a capture named '%s'; release it, replace it or choose "
				 "another name",
				 name);
	if (directory_has(registry->disk_dir, name) || directory_has(registry->memory_dir, name))
		return error_set(
			err, EEXIST,
			"the name '%s' is held by files that this ringtapd cannot read; see "
			"its log, or choose another name",
			name);
	if (on_disk && open_disk(registry, err) < 0)
		return error_result(err);
	parent_dir = on_disk ? registry->disk_dir : registry->memory_dir;
	dir = directory_make(parent_dir, name);
	if (dir < 0)
		return error_errno(err, "making the capture's directory");
	if (folder_set_owner(dir, uid, err) == 0)
		return TAKE_FD(dir);
	directory_remove(parent_dir, name);
	return error_result(err);
}
