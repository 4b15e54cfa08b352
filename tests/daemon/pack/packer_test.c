#include "daemon/pack/packer.h"

#include <errno.h>

#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
	POOL_MAX = 6000,
	PAYLOAD_MAX = 300,
	SEEN_SLOTS = 1 << 18
};

struct chunk {
	struct page_layout layout;
	uint32_t count;
	uint8_t *pages;
};

/* What a stream's events look like. */
struct style {
	uint32_t payloads;       /* how many there are to choose from */
	uint32_t jump_percent;   /* of events that do not take the next payload in turn */
	uint32_t change_percent; /* of events that first change a byte of their payload */
	uint32_t max_size;
	uint32_t delta_bits;
	uint32_t loss_per_mille;
};

#define COMMON_FIELD_BYTES 8 /* the kind and the thread, which a counter never changes */

static const struct style regular = { .payloads = 4, .max_size = 64, .delta_bits = 12 };

static struct packer *packer;
static struct page_event seen[SEEN_SLOTS];

static size_t raw_size(const struct chunk *chunk)
{
	return (size_t)chunk->count * chunk->layout.size;
}

static uint8_t *page_at(const struct chunk *chunk, uint32_t index)
{
	return chunk->pages + (size_t)index * chunk->layout.size;
}

static struct chunk empty_chunk(struct page_layout layout, uint32_t count)
{
	return (struct chunk){ layout, count, calloc(count, layout.size) };
}

static void set_commit(const struct chunk *chunk, uint32_t index, uint32_t commit)
{
	const int64_t extended = (int32_t)commit; /* as the kernel's loss flag is */

	memcpy(page_at(chunk, index) + 8,
	       chunk->layout.long_size == 8 ? (void *)&extended : &commit, chunk->layout.long_size);
}

static void fill(const struct chunk *chunk, const struct style *style, struct random *random)
{
	static uint8_t pool[POOL_MAX][PAYLOAD_MAX];
	static uint32_t sizes[POOL_MAX];
	struct page_writer writer = { .layout = chunk->layout };
	uint64_t ts = (uint64_t)random_u32(random) << 20;
	uint32_t choice = 0, page = 0;

	for (uint32_t i = 0; i < style->payloads; i++) {
		sizes[i] = random_below(random, style->max_size + 1);
		random_fill(random, pool[i], sizes[i]);
		pool[i][0] = i % 3;
		pool[i][1] = 0;
	}
	page_writer_begin(&writer, chunk->pages);
	for (;;) {
		const bool jumps = random_below(random, 100) < style->jump_percent;
		struct page_event event;

		choice = jumps ? random_below(random, style->payloads)
			       : (choice + 1) % MAX(style->payloads, 1);
		if (random_below(random, 100) < style->change_percent) {
			const uint32_t kept =
				sizes[choice] > COMMON_FIELD_BYTES ? COMMON_FIELD_BYTES : 0;

			pool[choice][kept + random_below(random, sizes[choice] - kept)]++;
		}
		if (random_below(random, 1000) < style->loss_per_mille)
			writer.pending_lost += 1 + random_below(random, 1000);
		ts += random_u32(random) >> (32 - style->delta_bits) >> random_below(random, 4);
		event = (struct page_event){ ts, pool[choice], sizes[choice] };
		while (!page_writer_add(&writer, &event)) {
			if (++page == chunk->count)
				return;
			page_writer_begin(&writer, page_at(chunk, page));
		}
	}
}

static struct chunk random_chunk(struct random *random, uint32_t max_bytes)
{
	static const uint32_t page_sizes[] = { 512, 4096, 16384, 65536 };
	static const uint32_t pool_sizes[] = { 1, 3, 40, 700, POOL_MAX };
	static const uint32_t max_sizes[] = { 4, 20, 112, PAYLOAD_MAX };
	struct page_layout layout = { .long_size = random_below(random, 2) ? 4 : 8 };
	struct style style;
	struct chunk chunk;

	layout.size = MIN(page_sizes[random_below(random, ARRAY_SIZE(page_sizes))], max_bytes / 2);
	style.payloads = pool_sizes[random_below(random, ARRAY_SIZE(pool_sizes))];
	style.jump_percent = random_below(random, 101);
	style.change_percent = random_below(random, 101);
	style.max_size = max_sizes[random_below(random, ARRAY_SIZE(max_sizes))];
	style.delta_bits = 1 + random_below(random, 32);
	style.loss_per_mille = random_below(random, 5);
	chunk = empty_chunk(layout, 1 + random_below(random, max_bytes / layout.size));
	fill(&chunk, &style, random);
	return chunk;
}

/* The slot of the set `seen` where this payload is, or belongs. */
static struct page_event *seen_slot(const uint8_t *data, uint32_t size)
{
	uint32_t hash = size;

	for (uint32_t at = 0; at < size; at += 4)
		hash = (hash ^ hash >> 15 ^ page_u32(data + at, false)) * 0x9e3779b1;
	for (hash >>= 14;; hash = (hash + 1) % SEEN_SLOTS)
		if (!seen[hash].data ||
		    (seen[hash].size == size && memcmp(seen[hash].data, data, size) == 0))
			return &seen[hash];
}

static void remember(void *context UNUSED, const uint8_t *data, uint32_t size)
{
	*seen_slot(data, size) = (struct page_event){ .data = data, .size = size };
}

static void assert_summary_and_observer(const struct chunk *chunk, const struct packed *packed)
{
	struct packed expected = { 0 };

	for (uint32_t i = 0; i < chunk->count; i++) {
		struct page_reader reader;
		struct page_event event;

		page_reader_init(&reader, &chunk->layout, page_at(chunk, i));
		while (page_reader_next(&reader, &event)) {
			if (expected.events++ == 0)
				expected.first_ts = event.ts;
			expected.last_ts = event.ts;
			assert_non_null(seen_slot(event.data, event.size)->data);
		}
	}
	assert_int_equal(packed->events, expected.events);
	assert_int_equal(packed->first_ts, expected.first_ts);
	assert_int_equal(packed->last_ts, expected.last_ts);
}

/* Unpacks from and to blocks of the exact size, so that ASan sees any stray access. */
static int unpack(const struct chunk *shape, const struct packed *packed, const uint8_t *expected)
{
	CLEANUP(freep) uint8_t *body = malloc(MAX(packed->size, 1));
	CLEANUP(freep) uint8_t *pages = malloc(MAX(raw_size(shape), 1));
	struct error err;
	int result;

	memcpy(body, packed->body, packed->size);
	memset(pages, 0xa5, raw_size(shape));
	result = packer_unpack(packer, packed->method, &shape->layout, body, packed->size, pages,
			       shape->count, &err);
	if (expected)
		assert_true(result == 0 && memcmp(pages, expected, raw_size(shape)) == 0);
	return result;
}

/* The caller frees the body. */
static struct packed pack(const struct chunk *chunk, const struct pack_observer *observer)
{
	struct packed packed;
	struct error err;

	assert_int_equal(packer_pack(packer, &chunk->layout, chunk->pages, chunk->count, observer,
				     &packed, &err),
			 0);
	packed.body = memcpy(malloc(packed.size), packed.body, packed.size);
	return packed;
}

/* Frees the chunk, and returns its packed bytes per event. */
static double round_trip(struct chunk chunk)
{
	const struct pack_observer observer = { .payload = remember };
	struct packed packed;

	memset(seen, 0, sizeof(seen));
	packed = pack(&chunk, &observer);
	assert_true(packed.size < 2 * raw_size(&chunk));
	assert_summary_and_observer(&chunk, &packed);
	unpack(&chunk, &packed, chunk.pages);
	free((void *)packed.body);
	free(chunk.pages);
	return (double)packed.size / MAX(packed.events, 1);
}

static struct chunk styled_chunk(const struct style *style, uint32_t count)
{
	struct chunk chunk = empty_chunk((struct page_layout){ 4096, 8, false }, count);
	struct random random = random_from_seed(1);

	fill(&chunk, style, &random);
	return chunk;
}

TEST(any_events_come_back)
{
	for (uint32_t seed = 0; seed < 120; seed++) {
		struct random random = random_from_seed(seed);

		round_trip(random_chunk(&random, seed % 20 ? 1 << 17 : PACK_MAX_RAW_BYTES));
	}
}

/* Stray bytes make padding, absolute stamps and impossible lengths. */
TEST(pages_with_broken_framing_come_back)
{
	for (uint32_t seed = 0; seed < 120; seed++) {
		struct random random = random_from_seed(seed);
		struct chunk chunk = random_chunk(&random, 1 << 16);

		for (uint32_t i = 0; i < chunk.count; i++) {
			uint8_t *records = page_at(&chunk, i) + page_header_size(&chunk.layout);
			const uint32_t length = page_length(&chunk.layout, page_at(&chunk, i));

			for (int stray = 0; length && stray < 30; stray++)
				records[random_below(&random, length) & ~3] =
					random_below(&random, 32);
		}
		round_trip(chunk);
	}
}

TEST(noise_comes_back)
{
	struct chunk chunk = empty_chunk((struct page_layout){ 4096, 8, false }, 256);
	struct random random = random_from_seed(1);

	random_fill(&random, chunk.pages, raw_size(&chunk));
	for (uint32_t i = 0; i < chunk.count; i += 2)
		set_commit(&chunk, i, 4080 | (random_u32(&random) & ~PAGE_LENGTH_MASK));
	round_trip(chunk);
}

TEST(empty_pages_come_back)
{
	round_trip(empty_chunk((struct page_layout){ 4096, 4, false }, 3));
}

TEST(the_loss_count_is_kept_and_stale_bytes_are_not)
{
	struct chunk chunk = empty_chunk((struct page_layout){ 4096, 8, false }, 2);
	struct packed packed;

	memset(chunk.pages, 0x21, raw_size(&chunk));
	set_commit(&chunk, 0, 8 | PAGE_LOSS | PAGE_LOSS_COUNTED);
	set_commit(&chunk, 1, 11 | PAGE_LOSS);
	packed = pack(&chunk, NULL);
	memset(page_at(&chunk, 0) + 32, 0, 4096 - 32);
	memset(page_at(&chunk, 1) + 27, 0, 4096 - 27);
	unpack(&chunk, &packed, chunk.pages);
	free((void *)packed.body);
	free(chunk.pages);
}

TEST(repeats_cost_little_more_than_their_times)
{
	struct style shuffled = regular, counting = regular;

	shuffled.payloads = 40;
	shuffled.jump_percent = 100;
	counting.change_percent = 100;
	assert_true(round_trip(styled_chunk(&regular, 64)) < 2.4);
	assert_true(round_trip(styled_chunk(&shuffled, 64)) < 4.5);
	assert_true(round_trip(styled_chunk(&counting, 64)) < 9);
}

TEST(sparse_events_are_packed_harder)
{
	struct style sparse = regular;

	sparse.payloads = 40;
	sparse.jump_percent = 100;
	sparse.delta_bits = 18;
	/* About 15 bits of each delta are noise, and the choice of payload is over 5. */
	assert_true(round_trip(styled_chunk(&sparse, 64)) < 3.6);
}

TEST(a_body_does_not_depend_on_earlier_chunks)
{
	struct random random = random_from_seed(7);
	struct chunk chunk = styled_chunk(&regular, 8);
	struct packed before = pack(&chunk, NULL), after;

	round_trip(random_chunk(&random, 1 << 18));
	after = pack(&chunk, NULL);
	assert_int_equal(before.size, after.size);
	assert_memory_equal(before.body, after.body, before.size);
	free((void *)before.body);
	free((void *)after.body);
	free(chunk.pages);
}

TEST(a_body_of_the_wrong_length_count_or_method_is_refused)
{
	struct chunk chunk = styled_chunk(&regular, 3), other = chunk;
	const struct packed packed = pack(&chunk, NULL);
	struct packed wrong = packed;
	CLEANUP(freep) uint8_t *longer = calloc(1, packed.size + 1);

	for (wrong.size = 0; wrong.size < packed.size; wrong.size++)
		assert_int_equal(unpack(&chunk, &wrong, NULL), -EBADMSG);
	wrong.body = memcpy(longer, packed.body, wrong.size++);
	assert_int_equal(unpack(&chunk, &wrong, NULL), -EBADMSG);
	for (other.count = 2; other.count <= 4; other.count += 2)
		assert_int_equal(unpack(&other, &packed, NULL), -EBADMSG);
	wrong = packed;
	wrong.method = 99;
	assert_int_equal(unpack(&chunk, &wrong, NULL), -EBADMSG);
	free((void *)packed.body);
	free(chunk.pages);
}

TEST(a_damaged_body_stays_in_bounds_and_harms_no_later_one)
{
	uint32_t refused = 0;

	for (uint32_t seed = 0; seed < 60; seed++) {
		struct random random = random_from_seed(seed);
		struct chunk chunk = random_chunk(&random, seed % 2 ? 1024 : 8192);
		struct packed packed = pack(&chunk, NULL);

		for (int attempt = 0; attempt < 200; attempt++) {
			uint8_t *byte = (uint8_t *)packed.body + random_below(&random, packed.size);
			const uint8_t flips = 1 + random_below(&random, 255);
			int result;

			*byte ^= flips;
			result = unpack(&chunk, &packed, NULL);
			assert_true(result == 0 || result == -EBADMSG);
			refused += result < 0;
			*byte ^= flips;
		}
		unpack(&chunk, &packed, chunk.pages);
		free((void *)packed.body);
		free(chunk.pages);
	}
	assert_true(refused > 1000);
}

TEST(too_many_pages_are_refused)
{
	const struct page_layout layout = { 4096, 8, false };
	struct packed packed;
	struct error err;

	assert_int_equal(packer_pack(packer, &layout, NULL, 257, NULL, &packed, &err), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_events_come_back),
		cmocka_unit_test(pages_with_broken_framing_come_back),
		cmocka_unit_test(noise_comes_back),
		cmocka_unit_test(empty_pages_come_back),
		cmocka_unit_test(the_loss_count_is_kept_and_stale_bytes_are_not),
		cmocka_unit_test(repeats_cost_little_more_than_their_times),
		cmocka_unit_test(sparse_events_are_packed_harder),
		cmocka_unit_test(a_body_does_not_depend_on_earlier_chunks),
		cmocka_unit_test(a_body_of_the_wrong_length_count_or_method_is_refused),
		cmocka_unit_test(a_damaged_body_stays_in_bounds_and_harms_no_later_one),
		cmocka_unit_test(too_many_pages_are_refused),
	};
	CLEANUP(packer_freep) struct packer *shared = packer_new();

	packer = shared;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
