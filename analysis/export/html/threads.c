#include "analysis/export/html/threads.h"

#include <glib.h>

#include "analysis/model/model.h"
#include "analysis/read/trace.h"

struct entry {
	int32_t tid, pid;
	const struct thread *thread; /* NULL while it is known by its tid alone */
};

/* Both hash tables lead to a row + 1. */
struct thread_rows {
	GArray *entries;
	GHashTable *by_tid;
	GHashTable *by_thread;
};

struct thread_rows *thread_rows_new(void)
{
	struct thread_rows *rows = g_new0(struct thread_rows, 1);

	rows->entries = g_array_new(false, false, sizeof(struct entry));
	rows->by_tid = g_hash_table_new(NULL, NULL);
	rows->by_thread = g_hash_table_new(NULL, NULL);
	return rows;
}

void thread_rows_free(struct thread_rows *rows)
{
	if (!rows)
		return;
	g_array_free(rows->entries, true);
	g_hash_table_destroy(rows->by_tid);
	g_hash_table_destroy(rows->by_thread);
	g_free(rows);
}

static struct entry *entry_at(const struct thread_rows *rows, int64_t row)
{
	return &g_array_index(rows->entries, struct entry, row);
}

static int64_t add_entry(struct thread_rows *rows, int32_t tid)
{
	struct entry entry = { .tid = tid, .pid = tid };

	g_array_append_val(rows->entries, entry);
	return rows->entries->len - 1;
}

static int64_t find_row(GHashTable *table, const void *key)
{
	return (int64_t)GPOINTER_TO_UINT(g_hash_table_lookup(table, key)) - 1;
}

int64_t thread_row_of_tid(struct thread_rows *rows, int32_t tid, int32_t pid)
{
	int64_t row = find_row(rows->by_tid, GINT_TO_POINTER(tid));

	if (row == NO_ROW) {
		row = add_entry(rows, tid);
		g_hash_table_insert(rows->by_tid, GINT_TO_POINTER(tid), GUINT_TO_POINTER(row + 1));
	}
	if (pid)
		entry_at(rows, row)->pid = pid;
	return row;
}

int64_t thread_row(struct thread_rows *rows, const struct thread *thread)
{
	int64_t row = find_row(rows->by_thread, thread);

	if (row != NO_ROW || !thread)
		return row;
	row = thread_row_of_tid(rows, thread->tid, 0);
	/* Chrome's JSON can give one tid to threads of several processes. */
	if (entry_at(rows, row)->thread)
		row = add_entry(rows, thread->tid);
	entry_at(rows, row)->thread = thread;
	g_hash_table_insert(rows->by_thread, (void *)thread, GUINT_TO_POINTER(row + 1));
	return row;
}

/* The model does not know a thread that was only sampled. */
static struct task describe(const struct trace *trace, const struct thread *thread, int32_t tid)
{
	const struct task *listed = trace_find_task(trace, tid);

	if (thread)
		return (struct task){ .tgid = thread->pid,
				      .comm = thread->name,
				      .cmdline = thread->process_name ?: "" };
	return listed ? *listed : (struct task){ .comm = "", .cmdline = "" };
}

void thread_rows_write(const struct thread_rows *rows, const struct trace *trace,
		       const struct model *model, struct tables *tables)
{
	for (guint row = 0; row < rows->entries->len; row++) {
		const struct entry *entry = entry_at(rows, row);
		const struct thread *thread = entry->thread ?: model_find_thread(model, entry->tid);
		const struct task task = describe(trace, thread, entry->tid);
		const int32_t pid = task.tgid ?: entry->pid;
		const struct task leader = describe(trace, model_find_thread(model, pid), pid);
		const char *process = *leader.cmdline ? leader.cmdline : leader.comm;

		TABLES_ADD(tables, TABLE_THREADS, entry->tid, pid, tables_name(tables, task.comm),
			   tables_name(tables, (leader.tgid ?: pid) == pid ? process : ""));
	}
}
