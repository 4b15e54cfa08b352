/*
 * Records that arrive in any order, given back in order of time. Equal times keep their order.
 * Memory is bounded: what does not fit waits in a temporary file.
 */
#pragma once

#include "analysis/read/bytes/spool.h"

/* Its `size` bytes follow it. */
struct sorted_record {
	uint64_t ts_ns;
	uint32_t size;
	uint16_t kind, cpu; /* the caller's */
};

struct sorter;

struct sorter *sorter_new(void);
void sorter_free(struct sorter *sorter);
DEFINE_CLEANUP(struct sorter *, sorter_free)

/* Returns where to put the record's bytes. A failure shows in sorter_finish(). */
void *sorter_add(struct sorter *sorter, struct sorted_record record);
/* After this, only reading. */
int sorter_finish(struct sorter *sorter, struct error *err);

void sorter_rewind(struct sorter *sorter);
/* Returns 1 and points to a record that lasts until the next call, 0 at the end, or an error. */
int sorter_next(struct sorter *sorter, const struct sorted_record **record, struct error *err);
