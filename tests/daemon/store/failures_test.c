/*
 * Fails each allocation and each write in the life of a store, one at a time. A step may fail with
 * a message. What does not fail accounts for every event, and the sanitizers see any leak.
 */
#include <errno.h>
#include <sys/uio.h>

#include "common/util/units.h"
#include "daemon/fetch/plan.h"
#include "daemon/fetch/store_copy.h"
#include "daemon/store/catalog.h"
#include "daemon/store/event_writer.h"
#include "daemon/util/files.h"
#include "tests/support/unit.h"

enum {
	CHUNKS = 6,
	EVENTS_OF_CHUNK = 100,
	EVENTS = CHUNKS * EVENTS_OF_CHUNK,
};

static int calls_left; /* until the one that fails */

static bool fails(int code)
{
	if (--calls_left)
		return false;
	errno = code;
	return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define WRAP(type, name, code, failure, parameters, arguments)                                     \
	type __real_##name parameters;                                                             \
	type __wrap_##name parameters;                                                             \
	type __wrap_##name parameters                                                              \
	{                                                                                          \
		return fails(code) ? (failure) : __real_##name arguments;                          \
	}

WRAP(void *, malloc, ENOMEM, NULL, (size_t size), (size))
WRAP(void *, calloc, ENOMEM, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, ENOMEM, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, ENOMEM, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, ENOMEM, NULL, (const char *text), (text))
WRAP(int, openat64, EMFILE, -1, (int dir, const char *path, int flags, mode_t mode),
     (dir, path, flags, mode))
WRAP(ssize_t, pwrite64, ENOSPC, -1, (int fd, const void *data, size_t size, off_t at),
     (fd, data, size, at))
WRAP(ssize_t, pwritev64, ENOSPC, -1, (int fd, const struct iovec *parts, int count, off_t at),
     (fd, parts, count, at))
WRAP(int, posix_fallocate64, ENOSPC, ENOSPC, (int fd, off_t at, off_t size), (fd, at, size))
WRAP(ssize_t, sendfile64, ENOSPC, -1, (int to, int from, off_t *at, size_t size),
     (to, from, at, size))
WRAP(int, fdatasync, EIO, -1, (int fd), (fd))
WRAP(int, renameat, ENOSPC, -1, (int from_dir, const char *from, int dir, const char *to),
     (from_dir, from, dir, to))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

struct tick {
	struct own_header header;
	uint32_t number;
};

static const struct own_event tick = {
	OWN_EVENT(OWN_FIRST_SAMPLER_ID, "tick", tick, OWN_U32(tick, number)), false
};
static const struct subject_facts facts = { .interval = { 1, EVENTS }, .clock = "mono" };

static int record(int dir, bool is_ring, struct inventory *inventory, struct error *err)
{
	CLEANUP(store_freep) struct store *store = NULL;
	CLEANUP(journal_records_deinit) struct journal_records notes = { 0 };
	struct event_writer *writer;

	if (store_create(dup(dir), dup(dir), &(struct page_layout){ .size = 4096, .long_size = 8 },
			 1, &store, err) < 0 ||
	    catalog_add_text(store, CATALOG_HEADER_PAGE, "page", err) < 0 ||
	    catalog_add_text(store, CATALOG_HEADER_EVENT, "event", err) < 0 ||
	    catalog_add_own(store, &tick, err) < 0 ||
	    event_writer_new(store, BUFFER_MAIN, 0, &writer, err) < 0)
		return error_result(err);
	store_set_policy(store, &(struct store_policy){ .limit_bytes = is_ring ? KIB : MIB,
							.evicts = is_ring });
	for (uint32_t n = 1; n <= EVENTS; n++) {
		const struct tick event = { { .id = tick.id }, n * n };

		event_writer_add(writer,
				 &(struct page_event){ n, (const void *)&event, sizeof(event) });
		if (n % EVENTS_OF_CHUNK == 0)
			event_writer_flush(writer);
	}
	event_writer_free(writer);
	thread_note_add(
		&notes, THREAD_SEEN,
		&(struct thread_note){ .tid = 1, .tgid = 1, .flags = THREAD_WAS_THERE_FIRST },
		"init --secret");
	thread_notes_store(store, &notes, EVENTS);
	if (thread_notes_drop_arguments(store, err) < 0)
		return error_result(err);
	ledger_put_gap(store, "markers", "taken", EVENTS - 20, EVENTS - 10);
	store_seal(store, EVENTS);
	return store_take_inventory(store, inventory, err);
}

static int count_bytes(void *sum, const void *data UNUSED, size_t size, struct error *err UNUSED)
{
	*(uint64_t *)sum += size;
	return 0;
}

/* Also copies it, unless `copy_dir` is -1. */
static int fetch(int dir, const struct inventory *inventory, int copy_dir,
		 struct inventory *copy_inventory, struct error *err)
{
	CLEANUP(store_freep) struct store *store = NULL;
	CLEANUP(snapshot_freep) struct snapshot *snapshot = NULL;
	CLEANUP(subject_deinit) struct subject subject = { 0 };
	CLEANUP(plan_deinit) struct plan plan = { 0 };
	const struct tally *tally = &plan.excerpt.tally;
	uint64_t size = 0;

	if (store_load(dup(dir), -1, inventory, true, &store, err) < 0 ||
	    snapshot_take(store, &snapshot, err) < 0 ||
	    subject_load(&subject, snapshot, &facts, facts.interval, err) < 0 ||
	    plan_make(&plan, &subject, 1, err) < 0 ||
	    plan_write(&plan, &subject, false, count_bytes, &size, err) < 0)
		return error_result(err);
	assert_int_equal(size, plan.size);
	assert_int_equal(tally->events + tally->lost + tally->evicted, EVENTS);
	assert_in_range(tally->lost, 0, calls_left > 0 ? 0 : EVENTS_OF_CHUNK);
	assert_true(subject.ledger.count > 0); /* the gap, or one for the ledger that lacks it */
	assert_true(subject.threads.count == 1 || snapshot->threads.is_damaged ||
		    subject.ledger.count > 1);
	return copy_dir < 0 ? 0
			    : store_copy(&subject, &plan.excerpt, EVENTS, "test", copy_dir,
					 copy_inventory, err);
}

/* Returns whether it made so many calls. */
static bool live_with_failure(int turn, bool is_ring)
{
	char path[] = "/tmp/ringtap-store-XXXXXX", copy_path[] = "/tmp/ringtap-copy-XXXXXX";
	CLEANUP(closep) int dir = open(mkdtemp(path), O_DIRECTORY | O_CLOEXEC);
	CLEANUP(closep) int copy_dir = open(mkdtemp(copy_path), O_DIRECTORY | O_CLOEXEC);
	CLEANUP(inventory_deinit) struct inventory inventory = { 0 }, copy_inventory = { 0 };
	struct error err = { 0 };
	bool has_failed;
	int result;

	calls_left = turn;
	result = record(dir, is_ring, &inventory, &err)
			 ?: fetch(dir, &inventory, copy_dir, &copy_inventory, &err)
				    ?: fetch(copy_dir, &copy_inventory, -1, NULL, &err);
	has_failed = TAKE_VALUE(calls_left, -1) <= 0;
	directory_remove(AT_FDCWD, path);
	directory_remove(AT_FDCWD, copy_path);
	assert_true(result == 0 || (has_failed && *err.message));
	return has_failed;
}

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void fail_each_call(bool is_ring)
{
	const int descriptors = count_descriptors();
	int turn = 1;

	while (live_with_failure(turn, is_ring))
		turn++;
	assert_in_range(turn, 100, 10000);
	assert_int_equal(count_descriptors(), descriptors);
}

TEST(a_stream_survives_each_failure)
{
	fail_each_call(false);
}

TEST(a_ring_survives_each_failure)
{
	fail_each_call(true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stream_survives_each_failure),
		cmocka_unit_test(a_ring_survives_each_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
