#include "daemon/capture/folder.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "daemon/capture/manifest.h"
#include "daemon/store/store.h"
#include "daemon/util/files.h"

#define OWNER_PREFIX "owner."

static bool begins_with(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int make_empty_file(int dir, const char *name, struct error *err)
{
	CLEANUP(closep) int fd = openat(dir, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? error_errno(err, "writing to the capture's directory") : 0;
}

int folder_set_owner(int dir, uint32_t uid, struct error *err)
{
	char name[32];

	snprintf(name, sizeof(name), OWNER_PREFIX "%" PRIu32, uid);
	return uid == 0 ? 0 : make_empty_file(dir, name, err);
}

uint32_t folder_owner(int dir)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(dir, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		if (begins_with(names.items[i], OWNER_PREFIX))
			return strtoul(names.items[i] + strlen(OWNER_PREFIX), NULL, 10);
	return 0;
}

int folder_mark_unwanted(int dir, struct error *err)
{
	return make_empty_file(dir, UNWANTED_FILE, err);
}

void folder_remove(int parent_dir, const char *name)
{
	CLEANUP(closep) int dir = directory_open(parent_dir, name);
	struct error ignored;

	/* Renaming needs no space. */
	if (dir >= 0 && renameat(dir, MANIFEST_FILE, dir, UNWANTED_FILE) < 0)
		folder_mark_unwanted(dir, &ignored);
	directory_remove(parent_dir, name);
}

int folder_sync(int dir, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	if (directory_list(dir, ".", &names) < 0)
		return error_errno(err, "listing the store");
	for (size_t i = 0; i < names.count; i++) {
		CLEANUP(closep) int fd = openat(dir, names.items[i], O_RDONLY | O_CLOEXEC);

		/* One that has gone was on its way to replace another. */
		if (fd < 0 ? errno != ENOENT : fdatasync(fd) < 0)
			return error_errno(err, "writing %s to the disk", names.items[i]);
	}
	return fsync(dir) < 0 ? error_errno(err, "writing the store to the disk") : 0;
}

uint64_t folder_bytes(int dir)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	struct stat status;
	uint64_t bytes = 0;

	directory_list(dir, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		if (fstatat(dir, names.items[i], &status, 0) == 0)
			bytes += MIN((uint64_t)status.st_size, (uint64_t)status.st_blocks * 512);
	return bytes;
}

uint64_t folder_stamp(int dir)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	struct stat status;
	uint64_t stamp = 0;

	directory_list(dir, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];

		if (begins_with(name, MANIFEST_FILE) || begins_with(name, STORE_SYMBOLS) ||
		    begins_with(name, UNWANTED_FILE) || fstatat(dir, name, &status, 0) < 0)
			continue;
		const uint64_t facts[] = { status.st_size, status.st_ctim.tv_sec,
					   status.st_ctim.tv_nsec };

		stamp = XXH3_64bits_withSeed(facts, sizeof(facts), stamp);
	}
	return stamp >> 16 ?: 1;
}
