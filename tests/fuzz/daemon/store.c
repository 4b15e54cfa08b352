/*
 * Damage to the files of a sound store, which is then loaded and read. Checksums would stop nearly
 * every change at the door, so this program's are constant.
 */
#include "daemon/store/store.h"

#include <fcntl.h>
#include <xxhash.h>

#include "daemon/store/catalog.h"
#include "daemon/store/excerpt.h"
#include "daemon/store/ledger.h"
#include "daemon/store/thread_table.h"
#include "tests/fuzz/fuzz.h"

XXH64_hash_t XXH3_64bits(UNUSED const void *data, UNUSED size_t len)
{
	return 1;
}

XXH64_hash_t XXH3_64bits_withSeed(UNUSED const void *data, UNUSED size_t len,
				  UNUSED XXH64_hash_t seed)
{
	return 1;
}

/* Checksums always match, so that damage reaches the parsers behind them. */
XXH32_hash_t XXH32(UNUSED const void *input, UNUSED size_t length, UNUSED XXH32_hash_t seed)
{
	return 1;
}

static const char *const files[] = { STORE_CATALOG, STORE_LEDGER, STORE_THREADS,
				     "main.0",      "main.1",     STORE_SPARE_CATALOG };

struct tick {
	struct own_header header;
	uint32_t tid;
};

static const struct own_event tick = { OWN_EVENT(OWN_FIRST_ID, "tick", tick, OWN_PID(tick, tid)),
				       .is_state = false };

static void add_chunk(struct store *store, uint32_t cpu, uint64_t ts)
{
	struct page_writer writer = { .layout = store->layout, .pending_lost = cpu };
	uint8_t page[4096];

	page_writer_begin(&writer, page);
	for (uint32_t n = 0; n < 6; n++) {
		const struct tick record = { { .id = tick.id }, n / 2 };

		page_writer_add(&writer,
				&(struct page_event){ ts + 10 * n, (const uint8_t *)&record,
						      sizeof(record) });
	}
	store_append(store, store_stream(store, BUFFER_MAIN, cpu), page, 1);
}

static void create(int dir)
{
	const struct page_layout layout = { 4096, sizeof(long), false };
	CLEANUP(journal_records_deinit) struct journal_records notes = { 0 };
	CLEANUP(store_freep) struct store *store = NULL;
	struct error err;

	REQUIRE(store_create(dup(dir), -1, &layout, 2, &store, &err) == 0);
	REQUIRE(catalog_add_own(store, &tick, &err) == 0);
	for (uint32_t n = 0; n < 6; n++)
		add_chunk(store, n % 2, 100 * (uint64_t)(n + 1));
	ledger_put_gap(store, "markers", "taken", 150, 250);
	thread_note_add(&notes, THREAD_SEEN, &(struct thread_note){ .tid = 1, .tgid = 1 }, "init");
	thread_note_add(&notes, THREAD_FORKED, &(struct thread_note){ 1, .tid = 2, .ppid = 1 }, "");
	thread_notes_store(store, &notes, 100);
}

/* Each edit is a file, an offset, a length, and that many bytes. A length of 0 cuts the file. */
static void damage(int dir, struct fuzz_input input)
{
	while (input.size) {
		CLEANUP(closep)
		int fd = openat(dir, files[fuzz_number(&input, 1) % ARRAY_SIZE(files)], O_WRONLY);
		const off_t offset = fuzz_number(&input, 2) % (lseek(fd, 0, SEEK_END) + 1);
		const size_t length = fuzz_number(&input, 1) % 32;
		const struct fuzz_input bytes = fuzz_take(&input, length);

		REQUIRE(length ? pwrite(fd, bytes.data, bytes.size, offset) >= 0
			       : ftruncate(fd, offset) == 0);
	}
}

static int discard(void *written, UNUSED const void *data, size_t size, UNUSED struct error *err)
{
	*(uint64_t *)written += size;
	return 0;
}

static void read_streams(struct store *store, struct interval interval)
{
	for (size_t i = 0; i < store_stream_count(store); i++) {
		CLEANUP(mention_set_deinit) struct mention_set mentions = { 0 };
		uint64_t written = 0;
		struct stream_excerpt excerpt;
		struct error err;

		if (stream_excerpt_measure(&excerpt, &store->streams[i].view, interval,
					   &store->reader, &err) < 0)
			continue;
		stream_excerpt_collect_mentions(&excerpt, &store->reader, &mentions, &err);
		stream_excerpt_write(&excerpt, &store->reader, discard, &written, &err);
	}
}

static void load(int dir)
{
	CLEANUP(store_freep) struct store *store = NULL;
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	CLEANUP(thread_table_deinit) struct thread_table threads = { 0 };
	CLEANUP(string_list_clear) struct string_list gaps = { 0 };
	struct journal_view view;
	struct error err;

	if (store_load(dup(dir), -1, &(struct inventory){ 0 }, true, &store, &err) < 0)
		return;
	read_streams(store, (struct interval){ 0, UINT64_MAX });
	read_streams(store, (struct interval){ 125, 525 });
	view = journal_borrow_view(&store->ledger);
	if (ledger_load(&view, &ledger, &err) == 0)
		ledger_describe_gaps(&ledger, 0, UINT64_MAX, true, &gaps);
	view = journal_borrow_view(&store->threads);
	thread_table_load(&view, &threads, &err);
	store_set_policy(store, &(struct store_policy){ .limit_bytes = 300, .evicts = true });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char path[] = "store-XXXXXX";
	CLEANUP(closep) int dir = mkdtemp(path) ? open(path, O_DIRECTORY | O_CLOEXEC) : -1;

	REQUIRE(dir >= 0);
	create(dir);
	damage(dir, (struct fuzz_input){ data, size });
	load(dir);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlinkat(dir, files[i], 0);
	REQUIRE(rmdir(path) == 0);
	return 0;
}
