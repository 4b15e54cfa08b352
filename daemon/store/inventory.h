/*
 * What a store's files held at one moment. It is kept outside them, since a file that has been cut
 * short, emptied or deleted cannot say what is missing from it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

struct inventory_entry {
	char name[24];
	uint64_t size;    /* a journal's bytes, or all the events of a stream, kept or not */
	uint64_t evicted; /* of those events, the ones before its first chunk */
};

/* Zeroed, it is empty. */
struct inventory {
	struct inventory_entry *entries;
	size_t count;
	uint64_t horizon; /* the store's */
};

/* A size of 0 needs no entry. */
int inventory_add(struct inventory *inventory, const char *name, uint64_t size, uint64_t evicted,
		  struct error *err);
/* Zeros for a file that is not listed. */
struct inventory_entry inventory_find(const struct inventory *inventory, const char *name);
void inventory_deinit(struct inventory *inventory);
