/*
 * A file of small checksummed records that only grows, until it is rewritten whole. Other threads
 * read it through a view, which later changes do not touch. Damage costs only the records that it
 * hits, and a journal that has had any shows it for good.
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
	uint64_t sound_bytes; /* as far as is known */
	bool is_damaged;
};

struct journal_view {
	int fd;
	uint64_t size;
	bool is_damaged;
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
/* Start with *offset at 0. Passes over damage, and returns false at the end. */
bool journal_records_next(const struct journal_records *records, size_t *offset,
			  struct journal_record *record);
/* Equal to their size if there is no damage. */
size_t journal_records_sound_bytes(const struct journal_records *records);
void journal_records_deinit(struct journal_records *records);

/* Creates the file if it is missing. One of less than `least_size` is damaged. */
int journal_open(struct journal *journal, int dir, const char *name, uint64_t least_size,
		 struct error *err);
/* Adds all of the records, or none and counts as damaged. */
int journal_append(struct journal *journal, const struct journal_records *records,
		   struct error *err);
/* True when it has grown enough to repay a rewrite, which keeps the work linear. */
bool journal_wants_rewrite(const struct journal *journal);
int journal_rewrite(struct journal *journal, int dir, const struct journal_records *records,
		    struct error *err);

/* The least_size with which a later journal_open() finds it as damaged as it is now. */
static inline uint64_t journal_due_size(const struct journal *journal)
{
	return journal->size + journal->is_damaged;
}

static inline struct journal_view journal_borrow_view(const struct journal *journal)
{
	return (struct journal_view){ journal->fd, journal->size, journal->is_damaged };
}

/* The caller closes view->fd. */
int journal_view_open(struct journal_view *view, int dir, const char *name, struct error *err);
int journal_load(const struct journal_view *view, struct journal_records *records,
		 struct error *err);
/* Reads it to bring is_damaged up to date. */
int journal_view_survey(struct journal_view *view, uint64_t *sound_bytes, struct error *err);
