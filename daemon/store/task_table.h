/*
 * Who each thread is. The store keeps a journal of births, renames and what /proc said; the table
 * is worked out from it when a trace needs it, so recording spends no memory on it. Where a thread
 * id has been used twice, the later thread wins.
 */
#pragma once

#include <uthash.h>

#include "daemon/store/journal.h"

struct store;

enum {
	TASK_COMM_SIZE = 16,
	TASK_CMDLINE_SIZE = 512,
};

/* Stored: the numbers never change. */
enum task_change {
	TASK_SEEN = 1,     /* everything about it, with its command line after the struct */
	TASK_FORKED,       /* by the thread `ppid` */
	TASK_THREAD_BEGAN, /* likewise */
	TASK_RENAMED,
	TASK_CMDLINE, /* which follows the struct */
};

struct task_note {
	uint64_t order;   /* rings are read CPU by CPU, so the journal is not in order */
	uint64_t dead_by; /* on the capture's clock; 0 if it is not known to be dead */
	int32_t tid, tgid, ppid;
	uint32_t was_there_first; /* a process that was alive when the capture began */
	char comm[TASK_COMM_SIZE];
};

struct task {
	struct task_note note;
	const char *cmdline; /* never NULL */
	UT_hash_handle hh;
};

/* Zeroed, it is empty. Follow `hh.next` from `tasks` for all of them. */
struct task_table {
	struct journal_records records;
	struct task *tasks, *pool;
};

void task_note_add(struct journal_records *records, enum task_change change,
		   const struct task_note *note, const char *cmdline);
/* Appends the notes. Now and then it also forgets threads that died before the horizon. */
void task_notes_store(struct store *store, const struct journal_records *records, uint64_t now_ns);

/* For any thread. */
int task_table_load(const struct journal_view *view, struct task_table *table, struct error *err);
struct task *task_table_find(const struct task_table *table, int32_t tid);
void task_table_deinit(struct task_table *table);
