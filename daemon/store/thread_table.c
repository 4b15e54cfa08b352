#include "daemon/store/thread_table.h"

#include <errno.h>

#include "common/util/program_name.h"
#include "common/util/units.h"
#include "daemon/store/ledger.h"
#include "daemon/store/store.h"

void thread_note_add(struct journal_records *records, enum thread_change change,
		     const struct thread_note *note, const char *cmdline)
{
	journal_records_add(records, change, note, sizeof(*note), cmdline, strlen(cmdline) + 1);
}

static bool is_note(const struct journal_record *record)
{
	return record->size > sizeof(struct thread_note) && record->data[record->size - 1] == '\0';
}

static const struct thread_note *note_of(const struct journal_record *record)
{
	return (const struct thread_note *)record->data;
}

static int compare_order(const void *a, const void *b)
{
	const struct thread_note *first = note_of(a), *second = note_of(b);

	return COMPARE(first->flags & THREAD_TIMED, second->flags & THREAD_TIMED) ?: COMPARE(first->order, second->order) ?: COMPARE(first, second);
}

static struct thread *last_holder(const struct thread_table *table, int32_t tid)
{
	struct thread *thread;

	HASH_FIND(hh, table->last_holders, &tid, sizeof(tid), thread);
	return thread;
}

/* `earlier` is the tid's holder until now, or NULL. */
static struct thread *add_holder(struct thread_table *table, struct thread *earlier,
				 struct thread_note note)
{
	struct thread *thread = &table->items[table->count++];

	*thread = (struct thread){ .note = note, .cmdline = "", .replaced_ns = UINT64_MAX };
	if (earlier) {
		earlier->note.dead_by = MIN(earlier->note.dead_by ?: UINT64_MAX, note.order);
		earlier->replaced_ns = note.order;
		HASH_DEL(table->last_holders, earlier);
	}
	HASH_ADD(hh, table->last_holders, note.tid, sizeof(note.tid), thread);
	table->records.failed |= !thread->hh.tbl;
	return thread;
}

/* The holder that the note is about, which may be a new one. */
static struct thread *subject_of(struct thread_table *table, const struct journal_record *record)
{
	const struct thread_note *note = note_of(record);
	struct thread *holder = last_holder(table, note->tid);
	struct thread_note first = { .order = note->order,
				     .tid = note->tid,
				     .tgid = note->tid,
				     .flags = note->flags & (THREAD_TIMED | THREAD_BORN) };

	if (holder && record->type == THREAD_DATED && holder->note.flags & THREAD_TIMED &&
	    note->born_after > holder->note.order) {
		first.order = note->born_after;
		first.flags |= THREAD_BORN;
	}
	return !holder || first.flags & THREAD_BORN ? add_holder(table, holder, first) : holder;
}

static void apply_birth(struct thread_table *table, struct thread *thread, int32_t creator_tid,
			bool is_clone)
{
	const struct thread *creator = last_holder(table, creator_tid);
	const int32_t process = creator ? creator->note.tgid : creator_tid;
	const int32_t parent = creator ? creator->note.ppid : 0;

	thread->note.tgid = is_clone ? process : thread->note.tid;
	thread->note.ppid = is_clone ? parent : process;
	thread->note.flags &= ~THREAD_WAS_THERE_FIRST;
	thread->cmdline = "";
}

static void apply(struct thread_table *table, const struct journal_record *record)
{
	const struct thread_note *note = note_of(record);
	struct thread *thread = subject_of(table, record);
	const uint32_t type = record->type;

	if (type != THREAD_CMDLINE && type != THREAD_DATED) {
		memcpy(thread->note.comm, note->comm, THREAD_COMM_SIZE - 1);
		thread->note.dead_by = note->dead_by;
	}
	if (type == THREAD_FORKED || type == THREAD_CLONED)
		apply_birth(table, thread, note->ppid, type == THREAD_CLONED);
	if (type == THREAD_SEEN) {
		thread->note.tgid = note->tgid;
		thread->note.ppid = note->ppid;
		thread->note.flags |= note->flags & THREAD_WAS_THERE_FIRST;
	}
	if (type == THREAD_SEEN ||
	    (type == THREAD_CMDLINE && thread->note.tid == thread->note.tgid)) {
		thread->cmdline = (const char *)(note + 1);
		thread->note.flags &= ~THREAD_NO_ARGUMENTS;
		thread->note.flags |= note->flags & THREAD_NO_ARGUMENTS;
	}
}

static int out_of_memory(struct error *err)
{
	return error_set(err, ENOMEM, "out of memory for the table of threads");
}

int thread_table_load(const struct journal_view *view, struct thread_table *table,
		      struct error *err)
{
	CLEANUP(freep) struct journal_record *notes = NULL;
	struct journal_record record;
	size_t count = 0, offset = 0, most;

	if (journal_load(view, &table->records, err) < 0)
		return error_result(err);
	most = table->records.size / sizeof(struct thread_note) + 1;
	notes = calloc(most, sizeof(*notes));
	table->items = calloc(most, sizeof(*table->items));
	if (!notes || !table->items)
		return out_of_memory(err);
	while (journal_records_next(&table->records, &offset, &record))
		if (is_note(&record))
			notes[count++] = record;
	qsort(notes, count, sizeof(*notes), compare_order);
	for (size_t i = 0; i < count; i++)
		apply(table, &notes[i]);
	return table->records.failed ? out_of_memory(err) : 0;
}

void thread_table_deinit(struct thread_table *table)
{
	HASH_CLEAR(hh, table->last_holders);
	free(TAKE(table->items));
	table->count = 0;
	journal_records_deinit(&table->records);
}

static int compare_deaths(const void *a, const void *b)
{
	const struct thread *first = a, *second = b;

	/* The living, whose 0 wraps round, come last. */
	return COMPARE(first->note.dead_by - 1, second->note.dead_by - 1)
		       ?: COMPARE(first->note.order, second->note.order);
}

/* A ring that hardly fills never ages its threads out, so the table has a limit of its own. */
static int compact(struct store *store, uint64_t now_ns, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records kept = { 0 };
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct journal_view view = journal_borrow_view(&store->threads);
	const uint64_t limit_bytes = store_thread_table_bytes(store->policy.limit_bytes);

	if (thread_table_load(&view, &table, err) < 0)
		return error_result(err);
	/* A thread is still scheduled for a moment after its id is gone. */
	for (struct thread *thread = table.last_holders; thread; thread = thread->hh.next)
		if (!thread->note.dead_by && getpgid(thread->note.tid) < 0 && errno == ESRCH)
			thread->note.dead_by = now_ns + NS_PER_S;
	HASH_CLEAR(hh, table.last_holders);
	qsort(table.items, table.count, sizeof(*table.items), compare_deaths);
	for (size_t i = table.count; i-- > 0;) {
		const struct thread *thread = &table.items[i];
		const uint64_t dead_by = thread->note.dead_by;

		if (dead_by && dead_by <= store->horizon)
			break;
		if (dead_by && kept.size > limit_bytes) {
			ledger_put_gap(store, "names", "too many threads came and went", 1,
				       dead_by);
			break;
		}
		thread_note_add(&kept, THREAD_SEEN, &thread->note, thread->cmdline);
	}
	return journal_rewrite(&store->threads, store->dir, &kept, err);
}

int thread_notes_drop_arguments(struct store *store, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records old = { 0 }, new = { 0 };
	const struct journal_view view = journal_borrow_view(&store->threads);
	struct journal_record record;
	bool has_changed = false;
	size_t offset = 0;

	if (journal_load(&view, &old, err) < 0)
		return error_result(err);
	while (journal_records_next(&old, &offset, &record)) {
		struct thread_note note;
		struct program_name name;
		const char *cmdline;

		if (!is_note(&record))
			continue;
		note = *note_of(&record);
		note.comm[THREAD_COMM_SIZE - 1] = '\0';
		cmdline = (const char *)(note_of(&record) + 1);
		if (*cmdline && !(note.flags & THREAD_NO_ARGUMENTS)) {
			name = program_name_of(cmdline, strlen(cmdline), note.comm);
			cmdline = name.text;
			note.flags |= THREAD_NO_ARGUMENTS;
			has_changed = true;
		}
		thread_note_add(&new, record.type, &note, cmdline);
	}
	return has_changed ? journal_rewrite(&store->threads, store->dir, &new, err) : 0;
}

void thread_notes_store(struct store *store, const struct journal_records *records, uint64_t now_ns)
{
	struct error err;

	if (journal_append(&store->threads, records, &err) < 0 ||
	    (journal_wants_rewrite(&store->threads) && compact(store, now_ns, &err) < 0))
		store_report(store, &err);
}
