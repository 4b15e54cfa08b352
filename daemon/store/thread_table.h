/*
 * Who each thread is; a thread is a tid and a lifetime. The store keeps a journal of births,
 * renames and what /proc said. The table is worked out from it when a trace needs it, so recording
 * spends no memory on it.
 */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "daemon/store/journal.h"

struct store;

enum {
	THREAD_COMM_SIZE = 16,
	THREAD_CMDLINE_SIZE = 512,
};

/* Stored: the numbers never change. */
enum thread_change {
	THREAD_SEEN = 1, /* everything about it, with its command line after the struct */
	THREAD_FORKED,   /* by the thread `ppid` */
	THREAD_CLONED,   /* likewise, into the same process */
	THREAD_RENAMED,
	THREAD_CMDLINE, /* which follows the struct */
	THREAD_DATED,   /* /proc told when the tid's holder was born */
};

/* Stored too. */
enum thread_flag {
	THREAD_WAS_THERE_FIRST = 1, /* a process that was alive when the capture began */
	/* `order` is on the capture's clock. Notes without this come first, and tell no lifetimes.
	 */
	THREAD_TIMED = 2,
	THREAD_BORN = 4,         /* the thread was born at `order` */
	THREAD_NO_ARGUMENTS = 8, /* the command line is only a program_name */
};

struct thread_note {
	uint64_t order; /* rings are read CPU by CPU, so the journal is not in order */
	union {
		uint64_t dead_by;    /* on the capture's clock; 0 if it is not known to be dead */
		uint64_t born_after; /* of THREAD_DATED */
	};
	int32_t tid, tgid, ppid;
	uint32_t flags;
	char comm[THREAD_COMM_SIZE];
};

struct thread {
	struct thread_note note; /* its `order` is that of the first note about it */
	const char *cmdline;     /* never NULL */
	uint64_t replaced_ns;    /* when the next holder was born, or UINT64_MAX */
	UT_hash_handle hh;
};

/* 0 if it is older than the capture. */
static inline uint64_t thread_born_ns(const struct thread *thread)
{
	return thread->note.flags & THREAD_BORN ? thread->note.order : 0;
}

/* Zeroed, it is empty. */
struct thread_table {
	struct thread *items; /* the holders of one tid stand in order of birth */
	size_t count;
	struct thread *last_holders; /* a hash table, by tid */
	struct journal_records records;
};

void thread_note_add(struct journal_records *records, enum thread_change change,
		     const struct thread_note *note, const char *cmdline);
/* Appends the notes. Now and then it also forgets threads that died before the horizon. */
void thread_notes_store(struct store *store, const struct journal_records *records,
			uint64_t now_ns);
/* Cuts every command line in the store down to its program_name. */
int thread_notes_drop_arguments(struct store *store, struct error *err);

/* For any thread. */
int thread_table_load(const struct journal_view *view, struct thread_table *table,
		      struct error *err);
void thread_table_deinit(struct thread_table *table);
