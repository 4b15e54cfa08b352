/*
 * Bytes that are put away once and fetched again at will. The first few megabytes stay in memory,
 * and the rest wait in a temporary file. It also lends the memory into which they are unpacked.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

enum {
	SHELF_LARGEST_PUT = 256 << 10
};

struct shelf;

struct shelf *shelf_new(void);
void shelf_free(struct shelf *shelf);

/* Returns where the bytes went. A failure shows in shelf_check(); fetch nothing after one. */
uint64_t shelf_put(struct shelf *shelf, const void *data, size_t size);
int shelf_check(const struct shelf *shelf, struct error *err);
/* Of one whole shelf_put(). The result lasts until the next call on the shelf. */
const void *shelf_fetch(struct shelf *shelf, uint64_t place, size_t size);

/* Memory that lasts until a shelf_tidy() takes it back, which then clears `*holder` if given. */
void *shelf_lend(struct shelf *shelf, size_t size, void **holder);
/* Whether so much is lent that shelf_tidy() would take it all back. */
bool shelf_is_crowded(const struct shelf *shelf);
void shelf_tidy(struct shelf *shelf);
/* One piece of memory for every caller, so each call ends what the last one gave. */
void *shelf_scratch(struct shelf *shelf, size_t size, void **holder);

/* Has `release(object)` called when the shelf is freed. */
void shelf_adopt(struct shelf *shelf, void *object, void (*release)(void *object));

/* Keeps a text, cut to fit. Most equal texts share one place. */
uint64_t shelf_put_text(struct shelf *shelf, const char *text);
/* The result is lent. */
const char *shelf_text(struct shelf *shelf, uint64_t handle);
