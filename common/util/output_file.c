#include "common/util/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/random.h"
#include "common/util/terminal.h"

static char latest_temporary[PATH_MAX];

int write_all(int fd, const void *data, size_t size)
{
	for (const char *next = data; size > 0;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));

		if (written < 0)
			return -1;
		next += written;
		size -= written;
	}
	return 0;
}

static int name_temporary(struct output_file *file)
{
	CLEANUP(freep) char *copy = strdup(file->target);

	if (!copy ||
	    asprintf(&file->temporary, "%s/.ringtap-%08x", dirname(copy), random_suffix()) < 0) {
		file->temporary = NULL;
		return -1;
	}
	snprintf(latest_temporary, sizeof(latest_temporary), "%s", file->temporary);
	return 0;
}

void output_file_discard_latest(void)
{
	if (*latest_temporary)
		unlink(latest_temporary);
}

static int open_unnamed(struct output_file *file)
{
	CLEANUP(freep) char *copy = strdup(file->target);
	int fd = copy ? open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666) : -1;

	/* NFS, FAT and FUSE have no unnamed files. */
	if (fd < 0 && errno == EOPNOTSUPP && name_temporary(file) == 0)
		fd = open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
	return fd;
}

int output_file_open(struct output_file *file, const char *path, struct error *err)
{
	struct stat old;
	int exists = stat(path, &old) == 0;

	*file = OUTPUT_FILE_INIT;
	if (strcmp(path, "-") == 0) {
		file->path = strdup("standard output");
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	} else if (exists && !S_ISREG(old.st_mode)) {
		file->path = strdup(path);
		file->fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	} else if (*path) {
		file->path = strdup(path);
		file->target = exists ? realpath(path, NULL) : strdup(path);
		file->fd = file->target ? open_unnamed(file) : -1;
		/* A trace that its owner had made private stays so. FAT refuses, harmlessly. */
		if (exists && file->fd >= 0)
			(void)fchmod(file->fd, old.st_mode & 0777);
	}
	if (file->fd < 0 || !file->path ||
	    (isatty(file->fd) && !(file->terminal = terminal_stream_open(file->fd))))
		return error_errno(err, "cannot write '%s'", path);
	return 0;
}

int output_file_write(struct output_file *file, const void *data, size_t size, struct error *err)
{
	if (file->terminal ? fwrite(data, 1, size, file->terminal) < size
			   : write_all(file->fd, data, size) < 0)
		return error_errno(err, "cannot write '%s'", file->path);
	return 0;
}

static int give_name(struct output_file *file)
{
	char self[32];

	if (file->temporary)
		return 0;
	if (name_temporary(file) < 0)
		return -1;
	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	return linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW);
}

int output_file_commit(struct output_file *file, struct error *err)
{
	if (!file->target)
		return 0;
	if (fdatasync(file->fd) < 0 || give_name(file) < 0 ||
	    rename(file->temporary, file->target) < 0)
		return error_errno(err, "cannot write '%s'", file->path);
	free(TAKE(file->temporary));
	return 0;
}

void output_file_deinit(struct output_file *file)
{
	if (file->temporary)
		unlink(file->temporary);
	if (file->terminal)
		fclose(file->terminal);
	closep(&file->fd);
	free(file->path);
	free(file->target);
	free(file->temporary);
	*file = OUTPUT_FILE_INIT;
}
