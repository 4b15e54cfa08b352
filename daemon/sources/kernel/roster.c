#include "daemon/sources/kernel/roster.h"

#include <errno.h>
#include <inttypes.h>

#include "daemon/util/files.h"

/* A line with since_ns, then "STANDING GONE_NS NAME" for each event. */
#define ROSTER_FILE "roster"

struct roster_entry *roster_find(const struct roster *roster, const char *name)
{
	struct roster_entry *entry;

	HASH_FIND_STR(roster->entries, name, entry);
	return entry;
}

struct roster_entry *roster_set(struct roster *roster, const char *name,
				enum event_standing standing)
{
	struct roster_entry *entry = roster_find(roster, name);

	if (!entry) {
		entry = calloc(1, sizeof(*entry) + strlen(name) + 1);
		if (!entry)
			return NULL;
		memcpy(entry->name, name, strlen(name) + 1);
		HASH_ADD_STR(roster->entries, name, entry);
	}
	entry->standing = standing;
	return entry;
}

void roster_deinit(struct roster *roster)
{
	struct roster_entry *entry = roster->entries;

	HASH_CLEAR(hh, roster->entries);
	while (entry)
		free(TAKE_VALUE(entry, entry->hh.next));
}

int roster_write(const struct roster *roster, int dir, struct error *err)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out) {
		fprintf(out, "%" PRIu64 "\n", roster->since_ns);
		for (const struct roster_entry *entry = roster->entries; entry;
		     entry = entry->hh.next)
			fprintf(out, "%c %" PRIu64 " %s\n", entry->standing, entry->gone_ns,
				entry->name);
	}
	if (!out || fclose(out) != 0)
		return error_set(err, ENOMEM, "out of memory for the list of events");
	return file_replace(dir, ROSTER_FILE, text, size, err);
}

bool roster_read(struct roster *roster, int dir)
{
	CLEANUP(freep) char *text = file_read_text(dir, ROSTER_FILE);
	char *rest, *name;

	if (!text)
		return false;
	roster->since_ns = strtoull(text, &rest, 10);
	for (char *line = strtok_r(rest, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const uint64_t gone_ns = strtoull(line + 1, &name, 10);
		struct roster_entry *entry = *name ? roster_set(roster, name + 1, line[0]) : NULL;

		if (entry)
			entry->gone_ns = gone_ns;
	}
	return true;
}

void roster_remove(int dir)
{
	unlinkat(dir, ROSTER_FILE, 0);
}
