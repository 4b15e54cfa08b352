#include "daemon/store/thread_table.h"

#include "common/util/units.h"
#include "daemon/store/ledger.h"
#include "daemon/store/snapshot.h"
#include "daemon/util/files.h"
#include "tests/support/unit.h"

enum {
	FIRST_TID = 5000000, /* above any real one, so all these threads have ended */
	BATCHES = 300,
	BATCH = 1000,
};

static void add_batch(struct store *store, int32_t batch)
{
	CLEANUP(journal_records_deinit) struct journal_records notes = { 0 };

	for (int32_t i = batch * BATCH; i < (batch + 1) * BATCH; i++)
		thread_note_add(
			&notes, THREAD_SEEN,
			&(struct thread_note){ .order = i, .tid = FIRST_TID + i, .comm = "brief" },
			"");
	thread_notes_store(store, &notes, batch * NS_PER_S);
}

TEST(a_store_that_never_wraps_forgets_the_oldest_threads_and_says_so)
{
	char path[] = "/tmp/ringtap-threads-XXXXXX";
	CLEANUP(store_freep) struct store *store = NULL;
	CLEANUP(snapshot_freep) struct snapshot *snapshot = NULL;
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	CLEANUP(string_list_clear) struct string_list gaps = { 0 };
	struct error err;

	assert_non_null(mkdtemp(path));
	assert_int_equal(store_create(directory_open(AT_FDCWD, path), -1,
				      &(struct page_layout){ .size = 4096, .long_size = 8 }, 1,
				      &store, &err),
			 0);
	store_set_policy(store, &(struct store_policy){ .limit_bytes = MIB, .evicts = true });
	for (int32_t batch = 0; batch < BATCHES; batch++)
		add_batch(store, batch);
	assert_int_equal(snapshot_take(store, &snapshot, &err), 0);
	directory_remove(AT_FDCWD, path);

	assert_int_equal(thread_table_load(&snapshot->threads, &table, &err), 0);
	assert_in_range(table.records.size, 1, 9 * MIB);
	assert_true(table.items[0].note.tid > FIRST_TID);
	assert_int_equal(table.items[table.count - 1].note.tid, FIRST_TID + BATCHES * BATCH - 1);
	assert_int_equal(ledger_load(&snapshot->ledger, &ledger, &err), 0);
	ledger_describe_gaps(&ledger, 1, BATCHES * NS_PER_S, true, &gaps);
	assert_int_equal(gaps.count, 1);
	assert_non_null(strstr(gaps.items[0], "no names for"));
}

TEST(each_holder_of_a_tid_is_a_thread)
{
	const uint32_t timed = THREAD_TIMED, born = THREAD_TIMED | THREAD_BORN;
	const struct {
		enum thread_change change;
		struct thread_note note;
		const char *cmdline;
	} notes[] = {
		{ THREAD_FORKED,
		  { 300, .tid = 7, .ppid = 1, .flags = born, .comm = "second" },
		  "" },
		{ THREAD_SEEN, { 100, .tid = 7, .tgid = 5, .flags = timed, .comm = "first" }, "" },
		{ THREAD_CMDLINE, { 310, .tid = 7, .flags = timed }, "/bin/second" },
		{ THREAD_DATED, { 400, .born_after = 290, .tid = 7, .flags = timed }, "" },
		{ THREAD_DATED, { 600, .born_after = 500, .tid = 7, .flags = timed }, "" },
		{ THREAD_SEEN, { 600, .tid = 7, .tgid = 7, .flags = timed, .comm = "third" }, "x" },
	};
	char path[] = "/tmp/ringtap-threads-XXXXXX";
	CLEANUP(closep) int fd = mkstemp(path);
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };
	CLEANUP(thread_table_deinit) struct thread_table table = { 0 };
	const struct thread *third, *second, *first;
	struct error err;

	unlink(path);
	for (size_t i = 0; i < ARRAY_SIZE(notes); i++)
		thread_note_add(&records, notes[i].change, &notes[i].note, notes[i].cmdline);
	assert_int_equal(pwrite_all(fd, records.bytes, records.size, 0), 0);
	assert_int_equal(thread_table_load(&(struct journal_view){ .fd = fd, .size = records.size },
					   &table, &err),
			 0);

	assert_int_equal(table.count, 3);
	first = &table.items[0];
	second = &table.items[1];
	third = &table.items[2];
	assert_string_equal(first->note.comm, "first");
	assert_int_equal(first->note.tgid, 5);
	assert_int_equal(thread_born_ns(first), 0);
	assert_int_equal(first->note.dead_by, 300);
	assert_string_equal(second->cmdline, "/bin/second");
	assert_int_equal(thread_born_ns(second), 300);
	assert_string_equal(third->note.comm, "third");
	assert_int_equal(thread_born_ns(third), 500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_holder_of_a_tid_is_a_thread),
		cmocka_unit_test(a_store_that_never_wraps_forgets_the_oldest_threads_and_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
