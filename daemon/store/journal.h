/*
 * A file of small checksummed records that only grows, until it is rewritten whole. Other threads
 * read it through a view, which later changes do not touch.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

struct journal {
	const char *name;
	int fd;
	uint64_t size;
	uint64_t rewritten_size;
};

struct journal_view {
	int fd;
	uint64_t size;
};

struct journal_record {
	uint32_t type, size;
	const uint8_t *data; /* aligned to 8 bytes */
};

/* Records in memory: a journal's contents, or some that are to be added. Zeroed, it is empty. */
struct journal_records {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed; /* out of memory; reported when they are written */
};

/* The record's data is `head` and then `tail`. */
void journal_records_add(struct journal_records *records, uint32_t type, const void *head,
			 size_t head_size, const void *tail, size_t tail_size);
/* Start with *offset at 0. Returns false at the end, or at a damaged record. */
bool journal_records_next(const struct journal_records *records, size_t *offset,
			  struct journal_record *record);
void journal_records_deinit(struct journal_records *records);

/* Creates the file if it is missing, and cuts off a torn end. */
int journal_open(struct journal *journal, int dir, const char *name, struct error *err);
/* Adds all of the records or none. */
int journal_append(struct journal *journal, const struct journal_records *records,
		   struct error *err);
/* True when it has grown enough to repay a rewrite, which keeps the work linear. */
bool journal_wants_rewrite(const struct journal *journal);
int journal_rewrite(struct journal *journal, int dir, const struct journal_records *records,
		    struct error *err);

static inline struct journal_view journal_borrow_view(const struct journal *journal)
{
	return (struct journal_view){ journal->fd, journal->size };
}

/* The caller closes view->fd. */
int journal_view_open(struct journal_view *view, int dir, const char *name, struct error *err);
int journal_load(const struct journal_view *view, struct journal_records *records,
		 struct error *err);
