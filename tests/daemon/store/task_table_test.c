#include "daemon/store/task_table.h"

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
		task_note_add(
			&notes, TASK_SEEN,
			&(struct task_note){ .order = i, .tid = FIRST_TID + i, .comm = "brief" },
			"");
	task_notes_store(store, &notes, batch * NS_PER_S);
}

TEST(a_store_that_never_wraps_forgets_the_oldest_threads_and_says_so)
{
	char path[] = "/tmp/ringtap-tasks-XXXXXX";
	CLEANUP(store_freep) struct store *store = NULL;
	CLEANUP(snapshot_freep) struct snapshot *snapshot = NULL;
	CLEANUP(task_table_deinit) struct task_table table = { 0 };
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

	assert_int_equal(task_table_load(&snapshot->tasks, &table, &err), 0);
	assert_in_range(table.records.size, 1, 9 * MIB);
	assert_null(task_table_find(&table, FIRST_TID));
	assert_non_null(task_table_find(&table, FIRST_TID + BATCHES * BATCH - 1));
	assert_int_equal(ledger_load(&snapshot->ledger, &ledger, &err), 0);
	ledger_describe_gaps(&ledger, 1, BATCHES * NS_PER_S, &gaps);
	assert_int_equal(gaps.count, 1);
	assert_non_null(strstr(gaps.items[0], "no names for"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_store_that_never_wraps_forgets_the_oldest_threads_and_says_so),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
