#include "client/agent/kept.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/options/options.h"

#define FOLDER_PREFIX "ringtap-kept-"

DEFINE_CLEANUP(DIR *, closedir)

static const char *const endings[] = {
	[KEPT_NONE] = "",
	[KEPT_BESIDE] = ".beside",
	[KEPT_PERFETTO] = ".pftrace",
	[KEPT_ATRACE] = ".atrace",
};

static const char *root_of(enum output_copy copy)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen == '/' ? chosen : copy == COPY_LASTING ? "/var/tmp" : "/tmp";
}

static char *folder_of(const struct kept *kept, char folder[PATH_MAX])
{
	return dirname(memcpy(folder, kept->path, PATH_MAX));
}

int kept_create(struct kept *kept, enum output_copy copy, struct error *err)
{
	char folder[PATH_MAX - NAME_MAX];

	snprintf(folder, sizeof(folder), "%s/" FOLDER_PREFIX "XXXXXX", root_of(copy));
	if (!mkdtemp(folder))
		return error_errno(err, "cannot write in '%s'", root_of(copy));
	snprintf(kept->path, sizeof(kept->path), "%s/unnamed", folder);
	kept->folder = open(folder, O_RDONLY | O_CLOEXEC);
	if (flock(kept->folder, LOCK_EX) == 0)
		kept->file = open(kept->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (kept->file >= 0 && flock(kept->file, LOCK_EX) == 0)
		return 0;
	error_format_errno(err, "cannot write in '%s'", folder);
	kept_remove(kept);
	kept_close(kept);
	return error_result(err);
}

int kept_rename(struct kept *kept, const char *name, enum kept_kind kind, struct error *err)
{
	CLEANUP(kept_close) struct kept older = KEPT_INIT;
	char folder[PATH_MAX], path[PATH_MAX];

	if (capture_name_check(name, NAME_MAX - sizeof(".pftrace"), err) < 0)
		return error_result(err);
	if (strcmp(name, kept->name) != 0 && kept_find(&older, name).kind)
		kept_remove(&older);
	snprintf(path, sizeof(path), "%s/%s%s", folder_of(kept, folder), name, endings[kind]);
	if (rename(kept->path, path) < 0)
		return error_errno(err, "renaming '%s'", kept->path);
	memcpy(kept->path, path, sizeof(path));
	snprintf(kept->name, sizeof(kept->name), "%s", name);
	kept->kind = kind;
	return 0;
}

/* Anyone can make a folder of such a name, so only one that is ours alone counts. */
static DIR *open_own_folder(DIR *root, const char *name)
{
	struct stat status;

	if (strncmp(name, FOLDER_PREFIX, strlen(FOLDER_PREFIX)) != 0)
		return NULL;

	CLEANUP(closep)
	int fd = openat(dirfd(root), name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0 || fstat(fd, &status) < 0 || status.st_uid != geteuid() || status.st_mode & 077)
		return NULL;
	return fdopendir(TAKE_FD(fd));
}

static void list_root(const char *path, struct string_list *paths)
{
	CLEANUP(closedirp) DIR *root = opendir(path);

	for (const struct dirent *entry; root && (entry = readdir(root));) {
		CLEANUP(closedirp) DIR *folder = open_own_folder(root, entry->d_name);

		for (const struct dirent *file; folder && (file = readdir(folder));)
			if (*file->d_name != '.')
				string_list_addf(paths, "%s/%s/%s", path, entry->d_name,
						 file->d_name);
	}
}

void kept_list(struct string_list *paths)
{
	list_root(root_of(COPY_TEMPORARY), paths);
	if (strcmp(root_of(COPY_LASTING), root_of(COPY_TEMPORARY)) != 0)
		list_root(root_of(COPY_LASTING), paths);
}

bool kept_open(struct kept *kept, const char *path)
{
	const char *file = strrchr(path, '/') + 1, *ending = strrchr(file, '.') ?: file;
	char folder[PATH_MAX];

	kept_close(kept);
	snprintf(kept->path, sizeof(kept->path), "%s", path);
	snprintf(kept->name, sizeof(kept->name), "%.*s", (int)(ending - file), file);
	for (kept->kind = KEPT_ATRACE; kept->kind && strcmp(ending, endings[kept->kind]) != 0;)
		kept->kind--;
	kept->folder = open(folder_of(kept, folder), O_RDONLY | O_CLOEXEC);
	kept->file = open(path, O_RDONLY | O_CLOEXEC);
	return kept->file >= 0;
}

struct kept_status kept_find(struct kept *kept, const char *name)
{
	CLEANUP(string_list_clear) struct string_list paths = { 0 };
	struct stat status;

	kept_list(&paths);
	for (size_t i = 0; *name && i < paths.count; i++) {
		if (!kept_open(kept, paths.items[i]) || strcmp(kept->name, name) != 0)
			continue;

		/* Before the size is read, which is final only then. */
		const bool growing = flock(kept->file, LOCK_SH | LOCK_NB) < 0;

		if (fstat(kept->file, &status) == 0)
			return (struct kept_status){ kept->kind, growing, status.st_size };
	}
	return (struct kept_status){ 0 };
}

void kept_remove(const struct kept *kept)
{
	char folder[PATH_MAX];

	unlink(kept->path);
	rmdir(folder_of(kept, folder));
}

void kept_close(struct kept *kept)
{
	closep(&kept->file);
	closep(&kept->folder);
}
