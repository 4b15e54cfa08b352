#include "common/trace/page.h"

#include "common/util/macros.h"
#include "tests/support/random.h"
#include "tests/support/unit.h"

enum {
	PAGE_BYTES = 512
};

static const struct page_layout layouts[] = {
	{ PAGE_BYTES, 8, false },
	{ PAGE_BYTES, 4, false },
	{ PAGE_BYTES, 8, true },
	{ PAGE_BYTES, 4, true },
};

#define EACH_LAYOUT(name)                                                                          \
	const struct page_layout *name = layouts;                                                  \
	name < layouts + ARRAY_SIZE(layouts);                                                      \
	name++

/* Builds pages byte by byte, sharing nothing with the writer under test. */
struct builder {
	const struct page_layout *layout;
	uint8_t page[PAGE_BYTES];
	uint32_t at;
};

static void add_number(struct builder *builder, uint64_t value, uint32_t size)
{
	const bool big = page_is_big_endian(builder->layout->swapped);

	for (uint32_t i = 0; i < size; i++)
		builder->page[builder->at++] = value >> 8 * (big ? size - 1 - i : i);
}

static void add_record(struct builder *builder, uint32_t type, uint32_t delta, uint32_t word)
{
	const bool big = page_is_big_endian(builder->layout->swapped);

	add_number(builder, big ? type << 27 | delta : delta << 5 | type, 4);
	add_number(builder, word, 4);
}

static struct builder begin(const struct page_layout *layout, uint64_t ts, uint64_t commit)
{
	struct builder builder = { .layout = layout };

	add_number(&builder, ts, 8);
	add_number(&builder, commit, layout->long_size);
	return builder;
}

static void assert_next(struct page_reader *reader, uint64_t ts, uint32_t size, uint32_t first_word)
{
	struct page_event event = { 0 };

	assert_true(page_reader_next(reader, &event));
	assert_int_equal(event.ts, ts);
	assert_int_equal(event.size, size);
	assert_true(event.data && page_u32(event.data, reader->swapped) == first_word);
}

static void assert_end(struct page_reader *reader, bool corrupt)
{
	struct page_event event;

	assert_false(page_reader_next(reader, &event));
	assert_false(page_reader_next(reader, &event));
	assert_int_equal(reader->corrupt, corrupt);
}

TEST(every_kind_of_record_is_read)
{
	const uint64_t top = UINT64_C(1) << 60;

	for (EACH_LAYOUT(layout)) {
		struct builder builder = begin(layout, top + 1000, 76);
		struct page_reader reader;

		add_record(&builder, 1, 5, 0xa);
		add_record(&builder, RECORD_PADDING, 1, 4);
		add_record(&builder, 0, 4, 8);
		add_number(&builder, 0xb, 4);
		add_record(&builder, RECORD_TIME_EXTEND, 7, 2);
		add_record(&builder, 1, 0, 0xc);
		add_record(&builder, RECORD_TIME_STAMP, 9, 3);
		add_record(&builder, 1, 0, 0xd);
		add_record(&builder, RECORD_PADDING, 0, 0);
		add_record(&builder, 1, 1, 0xe);

		assert_int_equal(page_length(layout, builder.page), 76);
		page_reader_init(&reader, layout, builder.page);
		assert_false(reader.loss);
		assert_next(&reader, top + 1005, 4, 0xa);
		assert_next(&reader, top + 1010, 4, 0xb);
		assert_next(&reader, top + 1017 + (2 << 27), 4, 0xc);
		assert_next(&reader, top + 9 + (3 << 27), 4, 0xd);
		assert_end(&reader, false);
	}
}

TEST(loss_is_read_with_or_without_its_count)
{
	const uint64_t loss = ~UINT64_C(0) << 31; /* the kernel extends the flag's sign */

	for (EACH_LAYOUT(layout)) {
		const uint32_t capacity = PAGE_BYTES - page_header_size(layout);
		const struct {
			uint64_t commit, lost;
		} cases[] = {
			{ loss | PAGE_LOSS_COUNTED | 8, 77 },
			{ loss | 8, 0 },
			{ loss | PAGE_LOSS_COUNTED | capacity, 0 },
		};

		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			struct builder builder = begin(layout, 1, cases[i].commit);
			struct page_reader reader;

			add_record(&builder, 1, 0, 0xa);
			add_number(&builder, 77, layout->long_size);
			page_reader_init(&reader, layout, builder.page);
			assert_true(reader.loss);
			assert_int_equal(reader.lost, cases[i].lost);
			assert_next(&reader, 1, 4, 0xa);
		}
	}
}

TEST(lengths_that_leave_the_page_end_the_reading)
{
	static const uint32_t records[][2] = {
		{ 2, 0 }, { 0, 0 }, { 0, 5 }, { 0, UINT32_MAX }, { RECORD_PADDING, UINT32_MAX - 3 },
	};

	for (EACH_LAYOUT(layout)) {
		struct builder builder =
			begin(layout, 1, PAGE_BYTES - page_header_size(layout) + 1);
		struct page_reader reader;

		page_reader_init(&reader, layout, builder.page);
		assert_end(&reader, true);
		for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
			builder = begin(layout, 1, 16);
			add_record(&builder, 1, 0, 0xa);
			add_record(&builder, records[i][0], 1, records[i][1]);
			page_reader_init(&reader, layout, builder.page);
			assert_next(&reader, 1, 4, 0xa);
			assert_end(&reader, true);
		}
	}
}

TEST(events_in_noise_lie_inside_the_page)
{
	struct random random = random_from_seed(1);
	uint32_t events = 0;

	for (int round = 0; round < 4000; round++) {
		const struct page_layout *layout = &layouts[round % ARRAY_SIZE(layouts)];
		struct builder builder = begin(layout, 1, random_u32(&random) & 0xc00001ff);
		struct page_reader reader;
		struct page_event event;

		random_fill(&random, builder.page + builder.at, PAGE_BYTES - builder.at);
		page_reader_init(&reader, layout, builder.page);
		for (; page_reader_next(&reader, &event); events++)
			assert_true(event.data > builder.page + builder.at &&
				    event.data + event.size <= builder.page + PAGE_BYTES);
	}
	assert_true(events > 4000);
}

TEST(the_writer_makes_the_kernels_records)
{
	for (EACH_LAYOUT(layout)) {
		static const uint8_t zeros[113];
		struct builder builder = begin(layout, 50, 140 | PAGE_LOSS | PAGE_LOSS_COUNTED);
		struct page_writer writer = { .layout = *layout, .pending_lost = 3 };
		uint8_t page[PAGE_BYTES];

		add_record(&builder, 1, 0, 0);
		add_record(&builder, RECORD_TIME_EXTEND, 6, 1);
		add_record(&builder, 0, 0, 120);
		builder.at += 116;
		add_number(&builder, 3, layout->long_size);

		page_writer_begin(&writer, page);
		assert_true(page_writer_add(&writer, &(struct page_event){ 50, zeros, 3 }));
		assert_true(page_writer_add(&writer,
					    &(struct page_event){ 56 + (1 << 27), zeros, 113 }));
		assert_memory_equal(page, builder.page, PAGE_BYTES);
	}
}

TEST(what_is_written_is_read_back_with_its_losses)
{
	for (EACH_LAYOUT(layout)) {
		struct random random = random_from_seed(2);
		struct page_writer writer = { .layout = *layout };
		uint8_t page[PAGE_BYTES], data[PAGE_BYTES];
		uint64_t ts = 0, lost = 0, lost_on_earlier_pages = 0;
		struct page_reader reader;

		page_writer_begin(&writer, page);
		for (int i = 0; i < 3000; i++) {
			const uint32_t most = page_max_event_size(layout);
			struct page_event event = { 0 }, written = { .data = data };

			written.ts = ts += random_u32(&random) >> random_below(&random, 32);
			written.size = i % 50 == 0 ? most : random_below(&random, 130);
			random_fill(&random, data, written.size);
			if (i % 20 == 0) {
				writer.pending_lost += i;
				lost += i;
			}
			if (!page_writer_add(&writer, &written)) {
				page_reader_init(&reader, layout, page);
				lost_on_earlier_pages += reader.lost;
				page_writer_begin(&writer, page);
				assert_true(page_writer_add(&writer, &written));
			}

			page_reader_init(&reader, layout, page);
			while (page_reader_next(&reader, &event))
				;
			assert_false(reader.corrupt);
			assert_int_equal(event.ts, ts);
			assert_int_equal(event.size, roundup(written.size, 4));
			assert_memory_equal(event.data, data, written.size);
			assert_int_equal(lost_on_earlier_pages + reader.lost + writer.pending_lost,
					 lost);
		}
	}
}

TEST(time_never_goes_back)
{
	struct page_writer writer = { .layout = layouts[0] };
	const uint32_t word = 0xa;
	uint8_t page[PAGE_BYTES];
	struct page_reader reader;

	for (uint64_t ts = 100; ts > 80; ts -= 10) {
		struct page_event event = { ts, (const uint8_t *)&word, sizeof(word) };

		page_writer_begin(&writer, page);
		assert_true(page_writer_add(&writer, &event));
		event.ts--;
		assert_true(page_writer_add(&writer, &event));
		page_reader_init(&reader, &layouts[0], page);
		assert_next(&reader, 100, 4, word);
		assert_next(&reader, 100, 4, word);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_record_is_read),
		cmocka_unit_test(loss_is_read_with_or_without_its_count),
		cmocka_unit_test(lengths_that_leave_the_page_end_the_reading),
		cmocka_unit_test(events_in_noise_lie_inside_the_page),
		cmocka_unit_test(the_writer_makes_the_kernels_records),
		cmocka_unit_test(what_is_written_is_read_back_with_its_losses),
		cmocka_unit_test(time_never_goes_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
