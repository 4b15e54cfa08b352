#include "daemon/util/files.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "daemon/util/log.h"

ssize_t file_read_short(int dir, const char *path, char *text, size_t capacity)
{
	CLEANUP(closep) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, capacity - 1);

	text[MAX(length, 0)] = '\0';
	return length;
}

char *file_read_text(int dir, const char *path)
{
	CLEANUP(closep) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	CLEANUP(fclosep) FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	CLEANUP(freep) char *text = NULL;
	size_t capacity = 0;

	if (!file)
		return NULL;
	fd = -1;
	if (getdelim(&text, &capacity, '\0', file) < 0)
		return feof(file) ? strdup("") : NULL;
	return TAKE(text);
}

uint64_t number_after(const char *text, const char *label)
{
	const char *at = text ? strstr(text, label) : NULL;

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

int file_replace(int dir, const char *path, const void *data, size_t size, struct error *err)
{
	CLEANUP(closep) int fd = -1;
	char unfinished[PATH_MAX];

	snprintf(unfinished, sizeof(unfinished), "%s.%d", path, gettid());
	fd = openat(dir, unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0 && pwrite_all(fd, data, size, 0) == 0 && fdatasync(fd) == 0 &&
	    renameat(dir, unfinished, dir, path) == 0)
		return 0;
	error_format_errno(err, "writing the %s", path);
	unlinkat(dir, unfinished, 0);
	return error_result(err);
}

int pread_all(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)data + done, size - done, offset + done);

		if (got == 0)
			errno = EBADMSG;
		if (got <= 0)
			return -1;
		done += got;
	}
	return 0;
}

int pwrite_all(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = pwrite(fd, (const char *)data + done, size - done, offset + done);

		if (put < 0)
			return -1;
		done += put;
	}
	return 0;
}

int directory_open(int dir, const char *path)
{
	return openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

int directory_make(int dir, const char *path)
{
	return mkdirat(dir, path, 0700) < 0 && errno != EEXIST ? -1 : directory_open(dir, path);
}

bool file_exists(int dir, const char *path)
{
	struct stat status;

	return fstatat(dir, path, &status, 0) == 0;
}

bool directory_has(int dir, const char *name)
{
	return dir >= 0 && (file_exists(dir, name) || errno != ENOENT);
}

int directory_list(int dir, const char *path, struct string_list *names)
{
	CLEANUP(closep) int fd = directory_open(dir, path);
	CLEANUP(closedirp) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!listing)
		return -1;
	fd = -1;
	while ((entry = readdir(listing)))
		if (entry->d_name[0] != '.' && string_list_add(names, entry->d_name) < 0)
			return -1;
	string_list_sort_unique(names);
	return 0;
}

void directory_empty(int dir)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	if (dir >= 0 && directory_list(dir, ".", &names) == 0)
		for (size_t i = 0; i < names.count; i++)
			unlinkat(dir, names.items[i], 0);
}

void directory_remove(int dir, const char *path)
{
	CLEANUP(closep) int fd = directory_open(dir, path);

	directory_empty(fd);
	if (unlinkat(dir, path, AT_REMOVEDIR) < 0 && errno != ENOENT)
		log_warning("removing the directory %s: %m", path);
}
