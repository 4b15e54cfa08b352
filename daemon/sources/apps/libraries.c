#include "daemon/sources/apps/libraries.h"

#include <errno.h>
#include <glob.h>
#include <sys/stat.h>

#include "common/util/units.h"

#define SYSTEM_FOLDERS "{,/usr,/usr/local}/lib{,32,64,/*-linux-*}"

enum {
	MAX_TRIES = 3,
	MAX_HOLDINGS = 256,
};

static bool has_function(const struct found_calls *found, const char *function)
{
	for (size_t i = 0; function && i < PRESENT_CALL_COUNT; i++)
		if (found->offsets[i] && strcmp(present_calls[i].function, function) == 0)
			return true;
	return false;
}

static bool is_wanted(const struct libraries *libraries, const struct found_calls *found,
		      size_t index)
{
	const struct present_call *call = &present_calls[index];

	/* A function that two libraries have needs one probe. */
	for (size_t i = 0; i < index; i++)
		if (found->offsets[i] == found->offsets[index] &&
		    present_calls[i].event == call->event)
			return false;
	return libraries->events >> call->event & 1 && found->offsets[index] &&
	       !has_function(found, call->unless);
}

static int probe_file(struct libraries *libraries, struct library *library,
		      const struct file_place *place, struct error *err)
{
	struct found_calls found;
	struct parcel answer = { &found, sizeof(found), -1 };

	if (worker_ask(&libraries->reader, OPERATION_FIND_CALLS,
		       &(struct parcel){ (void *)place, sizeof(*place), -1 }, &answer, err) < 0)
		/* Hardly any program has the calls itself. */
		return *place->path || err->code == EAGAIN ? error_result(err) : 0;
	closep(&answer.fd);
	for (size_t i = 0; i < PRESENT_CALL_COUNT; i++) {
		if (library->probes[i] || !is_wanted(libraries, &found, i))
			continue;
		if (probes_use(libraries->probes, place, &found, i, &library->probes[i], err) < 0)
			return error_result(err);
		if (!library->probes[i]->is_on)
			libraries->late_pid = place->pid;
	}
	return 0;
}

static void try_probing(struct libraries *libraries, struct library *library,
			const struct file_place *place)
{
	const char *name = *place->path ? basename(place->path) : "the program";
	struct error err;

	free(TAKE(library->trouble));
	if (probe_file(libraries, library, place, &err) == 0) {
		library->tries_left = 0;
		return;
	}
	library->tries_left--;
	if (place->pid && asprintf(&library->trouble, "%.*s of process %d cannot be probed: %s",
				   (int)MIN(strcspn(name, " "), 64), name, place->pid,
				   err.code == ENOENT || err.code == ESTALE
					   ? "it has been removed or replaced since it was loaded"
					   : err.message) < 0)
		library->trouble = NULL;
}

static struct library *find_or_add(struct libraries *libraries, const struct library_key *key)
{
	struct library *library;

	HASH_FIND(hh, libraries->table, key, sizeof(*key), library);
	if (library || !(library = calloc(1, sizeof(*library))))
		return library;
	library->key = *key;
	library->tries_left = MAX_TRIES;
	HASH_ADD(hh, libraries->table, key, sizeof(*key), library);
	return library;
}

void holdings_add(struct holdings *holdings, struct libraries *libraries,
		  const struct library_key *key, const struct file_place *place)
{
	struct library **items, *library = NULL;

	for (size_t i = 0; i < holdings->count; i++)
		if (memcmp(&holdings->items[i]->key, key, sizeof(*key)) == 0)
			return;
	if (holdings->count == MAX_HOLDINGS)
		return;
	items = reallocarray(holdings->items, holdings->count + 1, sizeof(struct library *));
	if (items) {
		holdings->items = items;
		library = find_or_add(libraries, key);
	}
	if (library) {
		items[holdings->count++] = library;
		library->holders++;
		if (library->tries_left)
			try_probing(libraries, library, place);
	}
	holdings->is_unsettled |= !library || library->tries_left;
}

void holdings_clear(struct holdings *holdings, struct libraries *libraries)
{
	while (holdings->count) {
		struct library *library = holdings->items[--holdings->count];

		if (--library->holders)
			continue;
		for (size_t i = 0; i < PRESENT_CALL_COUNT; i++)
			if (library->probes[i])
				library->probes[i]->users--;
		HASH_DEL(libraries->table, library); /* NOLINT(clang-analyzer-unix.Malloc) */
		free(library->trouble);
		free(library);
	}
	free(holdings->items);
	*holdings = (struct holdings){ 0 };
}

static void add_system_file(struct holdings *holdings, struct libraries *libraries,
			    const char *folder, const char *soname)
{
	struct file_place place = { 0 };
	char link[PATH_MAX];
	struct stat status;

	snprintf(link, sizeof(link), "%s/%s", folder, soname);
	if (stat(link, &status) < 0 || !realpath(link, place.path))
		return;
	place.inode = status.st_ino;
	holdings_add(
		holdings, libraries,
		&(struct library_key){ status.st_dev, status.st_ino,
				       status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec },
		&place);
}

void holdings_add_system(struct holdings *holdings, struct libraries *libraries)
{
	CLEANUP(globfree) glob_t folders = { 0 };

	glob(SYSTEM_FOLDERS, GLOB_BRACE | GLOB_ONLYDIR | GLOB_NOSORT, NULL, &folders);
	for (size_t call = 0; call < PRESENT_CALL_COUNT; call++) {
		const char *soname = present_calls[call].soname;

		if (call && strcmp(soname, present_calls[call - 1].soname) == 0)
			continue;
		for (size_t i = 0; i < folders.gl_pathc; i++)
			add_system_file(holdings, libraries, folders.gl_pathv[i], soname);
	}
}
