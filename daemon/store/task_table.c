#include "daemon/store/task_table.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/store/ledger.h"
#include "daemon/store/store.h"

void task_note_add(struct journal_records *records, enum task_change change,
		   const struct task_note *note, const char *cmdline)
{
	journal_records_add(records, change, note, sizeof(*note), cmdline, strlen(cmdline) + 1);
}

static const struct task_note *note_of(const struct journal_record *record)
{
	return (const struct task_note *)record->data;
}

static int compare_order(const void *a, const void *b)
{
	const struct task_note *first = note_of(a), *second = note_of(b);

	return COMPARE(first->order, second->order) ?: COMPARE(first, second);
}

struct task *task_table_find(const struct task_table *table, int32_t tid)
{
	struct task *task;

	HASH_FIND(hh, table->tasks, &tid, sizeof(tid), task);
	return task;
}

static void apply_birth(struct task_table *table, struct task *task, const struct task_note *note,
			bool is_thread)
{
	const struct task *creator = task_table_find(table, note->ppid);
	const int32_t process = creator ? creator->note.tgid : note->ppid;
	const int32_t parent = creator ? creator->note.ppid : 0;

	task->note = *note;
	task->note.tgid = is_thread ? process : note->tid;
	task->note.ppid = is_thread ? parent : process;
	task->cmdline = "";
}

static void apply(struct task_table *table, const struct journal_record *record,
		  struct task **spare)
{
	const struct task_note *note = note_of(record);
	const char *cmdline = (const char *)(note + 1);
	struct task *task = task_table_find(table, note->tid);

	if (!task) {
		task = (*spare)++;
		*task = (struct task){ .note = { .tid = note->tid, .tgid = note->tid },
				       .cmdline = "" };
		HASH_ADD(hh, table->tasks, note.tid, sizeof(note->tid), task);
	}
	if (record->type == TASK_SEEN) {
		task->note = *note;
		task->cmdline = cmdline;
	} else if (record->type == TASK_FORKED || record->type == TASK_THREAD_BEGAN) {
		apply_birth(table, task, note, record->type == TASK_THREAD_BEGAN);
	} else if (record->type == TASK_RENAMED) {
		memcpy(task->note.comm, note->comm, sizeof(note->comm));
		task->note.dead_by = 0;
	} else if (record->type == TASK_CMDLINE && task->note.tid == task->note.tgid) {
		task->cmdline = cmdline;
	}
	task->note.order = note->order;
	task->note.comm[TASK_COMM_SIZE - 1] = '\0';
}

int task_table_load(const struct journal_view *view, struct task_table *table, struct error *err)
{
	CLEANUP(freep) struct journal_record *notes = NULL;
	struct journal_record record;
	size_t count = 0, offset = 0, most;
	struct task *spare;

	if (journal_load(view, &table->records, err) < 0)
		return error_result(err);
	most = table->records.size / sizeof(struct task_note) + 1;
	notes = calloc(most, sizeof(*notes));
	spare = table->pool = calloc(most, sizeof(*table->pool));
	if (!notes || !spare)
		return error_set(err, ENOMEM, "out of memory for the table of threads");
	while (journal_records_next(&table->records, &offset, &record))
		if (record.size > sizeof(struct task_note) && record.data[record.size - 1] == '\0')
			notes[count++] = record;
	qsort(notes, count, sizeof(*notes), compare_order);
	for (size_t i = 0; i < count; i++)
		apply(table, &notes[i], &spare);
	return 0;
}

void task_table_deinit(struct task_table *table)
{
	HASH_CLEAR(hh, table->tasks);
	free(TAKE(table->pool));
	journal_records_deinit(&table->records);
}

/* Adds the threads that outlived `after_ns`. Returns the first end among them, or UINT64_MAX. */
static uint64_t keep_after(const struct task_table *table, uint64_t after_ns,
			   struct journal_records *kept)
{
	uint64_t first_end_ns = UINT64_MAX;

	for (const struct task *task = table->tasks; task; task = task->hh.next) {
		if (task->note.dead_by && task->note.dead_by <= after_ns)
			continue;
		first_end_ns = MIN(first_end_ns, task->note.dead_by ?: UINT64_MAX);
		task_note_add(kept, TASK_SEEN, &task->note, task->cmdline);
	}
	return first_end_ns;
}

/* A ring that hardly fills never ages its threads out, so the table has a limit of its own. */
static int compact(struct store *store, uint64_t now_ns, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records kept = { 0 };
	CLEANUP(task_table_deinit) struct task_table table = { 0 };
	const struct journal_view view = journal_borrow_view(&store->tasks);
	const uint64_t limit_bytes = store_thread_table_bytes(store->policy.limit_bytes);
	uint64_t forgotten_ns = store->horizon, next_ns;

	if (task_table_load(&view, &table, err) < 0)
		return error_result(err);
	/* A thread is still scheduled for a moment after its id is gone. */
	for (struct task *task = table.tasks; task; task = task->hh.next)
		if (!task->note.dead_by && getpgid(task->note.tid) < 0 && errno == ESRCH)
			task->note.dead_by = now_ns + NS_PER_S;
	while ((next_ns = keep_after(&table, forgotten_ns, &kept)) != UINT64_MAX &&
	       kept.size > limit_bytes) {
		journal_records_deinit(&kept);
		forgotten_ns = next_ns;
	}
	if (forgotten_ns > store->horizon)
		ledger_put_gap(store, "names", "too many threads came and went", 1, forgotten_ns);
	return journal_rewrite(&store->tasks, store->dir, &kept, err);
}

void task_notes_store(struct store *store, const struct journal_records *records, uint64_t now_ns)
{
	struct error err;

	if (journal_append(&store->tasks, records, &err) < 0 ||
	    (journal_wants_rewrite(&store->tasks) && compact(store, now_ns, &err) < 0))
		store_report(store, &err);
}
