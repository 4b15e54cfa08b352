#include "common/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>

#include "common/symbols/elf_symbols.h"
#include "common/util/output_file.h"
#include "common/util/units.h"

#define DEBUG_ROOT "/usr/lib/debug"

struct hunt {
	struct mapped_file *file;
	const struct binary_search *search;
	enum binary_result failure;
};

DEFINE_CLEANUP(Elf *, elf_end)

/* Returns false if it is no ELF file. Longer ids are cut, as the trace has no room for them. */
static bool read_build_id(int fd, char text[2 * MAX_BUILD_ID_BYTES + 1])
{
	CLEANUP(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id = NULL;
	ssize_t size;

	if (!elf || elf_kind(elf) != ELF_K_ELF)
		return false;
	size = dwelf_elf_gnu_build_id(elf, &id);
	build_id_format(text, id, size > 0 ? MIN(size, MAX_BUILD_ID_BYTES) : 0);
	return true;
}

/* A change time in the future comes from a clock that was wrong, not from a write since. */
static bool is_untouched(const struct stat *status, const struct mapped_file *file)
{
	uint64_t changed_ns = status->st_ctim.tv_sec * NS_PER_S + status->st_ctim.tv_nsec;

	return status->st_ino == file->inode &&
	       (changed_ns <= file->seen_realtime_ns || status->st_ctim.tv_sec > time(NULL) + 60);
}

/* Opens the file at that path if it is the one that was mapped, or was split off from it. */
static PRINTF(2) int try_path(struct hunt *hunt, const char *format, ...)
{
	struct mapped_file *file = hunt->file;
	char path[PATH_MAX], build_id[sizeof(file->build_id)];
	CLEANUP(closep) int fd = -1;
	struct stat status;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);

	/* Merely opening a device can have effects. */
	if (length >= (int)sizeof(path) || stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return -1;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) < 0 || !read_build_id(fd, build_id))
		return -1;

	if (*file->build_id) {
		if (strcmp(build_id, file->build_id) == 0)
			return TAKE_FD(fd);
	} else if (!hunt->search->same_boot) {
		hunt->failure = BINARY_UNVERIFIED;
		return -1;
	} else if (is_untouched(&status, file)) {
		memcpy(file->build_id, build_id, sizeof(build_id));
		return TAKE_FD(fd);
	}
	hunt->failure = BINARY_CHANGED;
	return -1;
}

/* The kernel gives every process of one word size the same vDSO. */
static int open_own_vdso(void)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	CLEANUP(closep) int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (!header || fd < 0 ||
	    write_all(fd, header, header->e_shoff + header->e_shnum * header->e_shentsize) < 0)
		return -1;
	return TAKE_FD(fd);
}

static int open_on_this_machine(struct hunt *hunt)
{
	const struct mapped_file *file = hunt->file;
	int fd = try_path(hunt, "%s", file->path);
	enum binary_result failure = hunt->failure;

	/* A living process still leads to a file in its container, and to its replaced program. */
	if (fd < 0 && hunt->search->same_boot)
		fd = try_path(hunt, "/proc/%u/root%s", file->tgid, file->path);
	if (fd < 0 && hunt->search->same_boot)
		fd = try_path(hunt, "/proc/%u/exe", file->tgid);
	hunt->failure = failure;
	return fd;
}

static int open_below_symfs(struct hunt *hunt)
{
	const char *symfs = hunt->search->symfs, *path = hunt->file->path;
	int fd = symfs ? try_path(hunt, "%s%s", symfs, path) : -1;

	return fd < 0 && symfs ? try_path(hunt, "%s%s", symfs, strrchr(path, '/')) : fd;
}

static int open_debug_file_below(struct hunt *hunt, const char *root)
{
	const char *id = hunt->file->build_id, *path = hunt->file->path;
	const char *slash = strrchr(path, '/');
	int fd = try_path(hunt, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", root, id, id + 2);

	if (fd < 0)
		fd = try_path(hunt, "%s" DEBUG_ROOT "%s.debug", root, path);
	if (fd < 0)
		fd = try_path(hunt, "%s%s.debug", root, path);
	if (fd < 0)
		fd = try_path(hunt, "%s%.*s/.debug%s.debug", root, (int)(slash - path), path,
			      slash);
	if (fd < 0 && *root)
		fd = try_path(hunt, "%s/.build-id/%.2s/%s.debug", root, id, id + 2);
	if (fd < 0 && *root)
		fd = try_path(hunt, "%s%s.debug", root, slash);
	return fd;
}

static int open_debug_file(struct hunt *hunt)
{
	const char *symfs = hunt->search->symfs;
	int fd;

	if (strlen(hunt->file->build_id) <= 2)
		return -1;
	fd = symfs ? open_debug_file_below(hunt, symfs) : -1;
	return fd < 0 ? open_debug_file_below(hunt, "") : fd;
}

enum binary_result binary_read_symbols(struct mapped_file *file, const struct binary_search *search,
				       struct symbol_table *table)
{
	struct hunt hunt = { .file = file, .search = search, .failure = BINARY_MISSING };
	CLEANUP(closep) int local = -1, copy = -1, debug = -1;

	elf_version(EV_CURRENT);
	if (strcmp(file->path, MAPPING_VDSO) == 0 && search->same_boot)
		local = open_own_vdso();
	if (*file->path == '/') {
		/* This order lets the local file supply the build id by which the others go. */
		local = open_on_this_machine(&hunt);
		copy = open_below_symfs(&hunt);
		debug = open_debug_file(&hunt);
	}
	if (local < 0 && copy < 0 && debug < 0)
		return *file->path == '/' ? hunt.failure : BINARY_FOUND;

	/* Any of them may be stripped, so each gives what it has. */
	const int layout = local >= 0 ? local : copy >= 0 ? copy : debug;
	const int sources[] = { local, copy, debug };

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (sources[i] >= 0)
			elf_read_symbols(sources[i], layout, table);
	return BINARY_FOUND;
}

const char *binary_result_text(enum binary_result result)
{
	switch (result) {
	case BINARY_MISSING:
		return "was not found";
	case BINARY_CHANGED:
		return "has changed since it was sampled";
	case BINARY_UNVERIFIED:
		return "has no build id in the trace to be recognised by";
	default:
		return NULL;
	}
}

bool is_this_boot(const char *boot_id)
{
	char own[BOOT_ID_LENGTH + 1];

	boot_id_read(own);
	return *own && strcmp(own, boot_id) == 0;
}
