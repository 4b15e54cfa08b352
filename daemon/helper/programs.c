#include "daemon/helper/programs.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/util/units.h"

struct worker *program_opener(void)
{
	static struct worker opener = WORKER_INIT;

	return &opener;
}

/* Merely opening a device can have effects, so the type is checked first. */
static int open_regular(int dir, const char *path, int flags)
{
	CLEANUP(closep) int handle = openat(dir, path, O_PATH | O_CLOEXEC | flags);
	struct stat status;
	char link[32];
	int fd;

	if (handle < 0 || fstat(handle, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ESTALE;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static bool is_program(int fd)
{
	Elf32_Ehdr header;

	return pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
	       memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
	       (header.e_type == ET_EXEC || header.e_type == ET_DYN);
}

int program_open_for_helper(const struct parcel *request, struct parcel *answer)
{
	char *path = request->data;

	path[PATH_MAX - 1] = '\0';

	CLEANUP(closep) int fd = open_regular(request->fd, path + strspn(path, "/"), O_NOFOLLOW);

	if (fd < 0 || !is_program(fd))
		return fd < 0 ? fd : -EPERM;
	answer->fd = TAKE_FD(fd);
	return 0;
}

/* Takes over `fd`, which may be an error. An overlay may show /proc other high bits than us. */
static int check_inode(int fd, const struct file_place *place, struct file_version *version)
{
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0 || (uint32_t)status.st_ino != (uint32_t)place->inode) {
		close(fd);
		return -ESTALE;
	}
	*version =
		(struct file_version){ status.st_dev, status.st_ino,
				       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec,
				       status.st_ctim.tv_sec * NS_PER_S + status.st_ctim.tv_nsec };
	return fd;
}

static int open_below_root_of(int32_t pid, struct file_place *place, struct file_version *version)
{
	CLEANUP(closep) int root = -1;
	struct parcel answer = { 0 };
	char path[32] = "/";
	struct error err;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/root", pid);
	root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (root < 0)
		return -errno;
	if (worker_ask(program_opener(), OPERATION_OPEN_LIBRARY,
		       &(struct parcel){ place->path, sizeof(place->path), root }, &answer,
		       &err) < 0)
		return error_result(&err);
	return check_inode(answer.fd, place, version);
}

int program_open(struct file_place *place, struct file_version *version)
{
	char path[32];
	int fd, outside = -1;

	if (!*place->path) {
		snprintf(path, sizeof(path), "/proc/%d/exe", place->pid);
		return check_inode(open_regular(AT_FDCWD, path, 0), place, version);
	}
	fd = open_below_root_of(place->pid, place, version);
	/* A process that has called chroot() has its files by their paths outside. */
	if (place->pid && (fd == -ENOENT || fd == -ESTALE))
		outside = open_below_root_of(1, place, version);
	return outside >= 0 ? outside : fd;
}

int program_open_anyhow(struct file_place *place)
{
	struct file_version version;
	int fd = program_open(place, &version);

	if (fd < 0)
		fd = open_below_root_of(1, place, &version);
	if (fd < 0)
		fd = open_below_root_of(0, place, &version);
	*place->path = '\0';
	return fd < 0 ? program_open(place, &version) : fd;
}
