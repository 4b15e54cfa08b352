#include "common/symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <utarray.h>

#include "common/symbols/elf_symbols.h"
#include "common/symbols/inlines.h"
#include "common/symbols/perf_map.h"
#include "common/util/output_file.h"
#include "common/util/units.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Any of them may be stripped, so each gives what it has. */
enum source {
	LOCAL,
	COPY,
	DEBUG,
	SOURCES
};

struct binary {
	enum binary_result result;
	Elf *elves[SOURCES];
	struct image layout;
	struct symbol_table *functions, *outlines; /* the second is read when first needed */
	struct inlines *inlines;
	struct symbol inlined;
};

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

static int open_own_vdso(void)
{
	CLEANUP(elf_endp) Elf *vdso = elf_of_own_vdso();
	CLEANUP(closep) int fd = memfd_create("vdso", MFD_CLOEXEC);
	size_t size = 0;
	const char *bytes = elf_rawfile(vdso, &size);

	return bytes && fd >= 0 && write_all(fd, bytes, size) >= 0 ? TAKE_FD(fd) : -1;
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

static void read_source(struct binary *binary, enum source source, int fd)
{
	if (fd < 0)
		return;
	binary->elves[source] = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (!binary->layout.elf)
		image_init(&binary->layout, binary->elves[source]);
	elf_read_symbols(fd, &binary->layout, binary->functions);
	binary->inlines = binary->inlines ?: inlines_new(binary->elves[source]);
	elf_cntl(binary->elves[source], ELF_C_FDDONE);
	close(fd);
}

struct binary *binary_open(struct mapped_file *file, const struct binary_search *search)
{
	struct hunt hunt = { .file = file, .search = search, .failure = BINARY_MISSING };
	struct binary *binary = malloc(sizeof(*binary));

	if (!binary)
		utarray_oom();
	*binary = (struct binary){ BINARY_FOUND, .functions = symbol_table_new() };
	elf_version(EV_CURRENT);
	if (strcmp(file->path, MAPPING_VDSO) == 0 && search->same_boot)
		read_source(binary, LOCAL, open_own_vdso());
	if (strcmp(file->path, MAPPING_ANONYMOUS) == 0)
		perf_map_read(file->tgid, search, binary->functions);
	if (*file->path != '/')
		return binary;
	/* This order lets the local file supply the build id by which the others go. */
	read_source(binary, LOCAL, open_on_this_machine(&hunt));
	read_source(binary, COPY, open_below_symfs(&hunt));
	read_source(binary, DEBUG, open_debug_file(&hunt));
	if (search->asks_servers && !binary->inlines && !binary->elves[DEBUG])
		read_source(binary, DEBUG, elf_ask_servers(file->build_id));
	binary->result = binary->layout.elf ? BINARY_FOUND : hunt.failure;
	return binary;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	inlines_free(binary->inlines);
	for (size_t i = 0; i < SOURCES; i++)
		elf_end(binary->elves[i]);
	symbol_table_free(binary->functions);
	symbol_table_free(binary->outlines);
	free(binary->inlined.name);
	free(binary);
}

enum binary_result binary_result(const struct binary *binary)
{
	return binary->result;
}

static const struct symbol *find_inlined(struct binary *binary, uint64_t offset)
{
	uint64_t address;

	if (!binary->inlines || !image_address_of(&binary->layout, offset, &address))
		return NULL;
	free(binary->inlined.name);
	binary->inlined = (struct symbol){ offset, 1, inlines_at(binary->inlines, address) };
	return binary->inlined.name ? &binary->inlined : NULL;
}

const struct symbol *binary_find(struct binary *binary, enum name_kind kind, uint64_t offset)
{
	if (kind == NAME_INLINED)
		return find_inlined(binary, offset);
	if (kind == NAME_OUTLINE && !binary->outlines)
		elf_read_outlines(&binary->layout, binary->outlines = symbol_table_new());
	return symbol_table_find(kind == NAME_OUTLINE ? binary->outlines : binary->functions,
				 offset);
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
