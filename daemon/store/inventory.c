#include "daemon/store/inventory.h"

#include <errno.h>
#include <string.h>

int inventory_add(struct inventory *inventory, const char *name, uint64_t size, uint64_t evicted,
		  struct error *err)
{
	struct inventory_entry entry = { .size = size, .evicted = evicted }, *entries;

	if (size == 0)
		return 0;
	entries = reallocarray(inventory->entries, inventory->count + 1, sizeof(entry));
	if (!entries)
		return error_set(err, ENOMEM, "out of memory for the list of a store's files");
	snprintf(entry.name, sizeof(entry.name), "%s", name);
	entries[inventory->count++] = entry;
	inventory->entries = entries;
	return 0;
}

struct inventory_entry inventory_find(const struct inventory *inventory, const char *name)
{
	for (size_t i = 0; i < inventory->count; i++)
		if (strcmp(inventory->entries[i].name, name) == 0)
			return inventory->entries[i];
	return (struct inventory_entry){ 0 };
}

void inventory_deinit(struct inventory *inventory)
{
	free(inventory->entries);
	*inventory = (struct inventory){ 0 };
}
