#include "daemon/sources/hitches/page_merge.h"

#include "common/util/macros.h"
#include "tests/support/unit.h"

enum {
	STREAMS = 7,
	PAGE_BYTES = 128,
	EVENTS = 5000,
};

static const struct page_layout layout = { PAGE_BYTES, .long_size = 8 };

struct seen {
	uint64_t last_ns, lost_at_ns, lost_until_ns;
};

static void on_event(void *context, size_t stream, const struct page_event *event)
{
	assert_int_equal(event->ts, ++((struct seen *)context)->last_ns);
	assert_int_equal(event->data[0], stream);
}

static void on_lost(void *context, uint64_t until_ns)
{
	struct seen *seen = context;

	seen->lost_at_ns = seen->last_ns;
	seen->lost_until_ns = until_ns;
}

static const struct merge_handler handler = { on_event, on_lost };

static void hand_in(struct page_merge *merge, struct page_writer *writer, size_t stream)
{
	assert_true(page_merge_add(merge, stream, writer->page, 1));
	page_writer_begin(writer, writer->page);
}

static void write_event(struct page_merge *merge, struct page_writer *writer, uint8_t stream,
			uint64_t ts)
{
	const uint8_t data[8] = { stream };

	while (!page_writer_add(writer, &(struct page_event){ ts, data, sizeof(data) }))
		hand_in(merge, writer, stream);
}

TEST(every_event_comes_once_and_in_order_however_the_runs_fall)
{
	uint8_t pages[STREAMS][PAGE_BYTES];
	struct page_writer writers[STREAMS];
	struct seen seen = { 0 };
	struct page_merge *merge = page_merge_new(&layout, STREAMS, &handler, &seen);
	unsigned int seed = 1;

	for (size_t i = 0; i < STREAMS; i++) {
		writers[i] = (struct page_writer){ .layout = layout };
		page_writer_begin(&writers[i], pages[i]);
	}
	for (uint64_t ts = 1; ts <= EVENTS; ts++) {
		const uint8_t stream = rand_r(&seed) % (1 + rand_r(&seed) % STREAMS);

		write_event(merge, &writers[stream], stream, ts);
		if (ts % 100)
			continue;
		for (size_t i = 0; i < STREAMS; i++)
			hand_in(merge, &writers[i], i);

		const uint64_t until_ns = ts == EVENTS ? ts : ts - rand_r(&seed) % 100;

		page_merge_run(merge, until_ns);
		assert_int_equal(seen.last_ns, until_ns);
	}
	assert_int_equal(page_merge_held_bytes(merge), 0);
	assert_int_equal(seen.lost_until_ns, 0);
	page_merge_free(merge);
}

TEST(a_loss_is_told_before_what_other_streams_saw_during_it)
{
	uint8_t page[PAGE_BYTES];
	struct page_writer writer = { .layout = layout };
	struct seen seen = { 0 };
	struct page_merge *merge = page_merge_new(&layout, 2, &handler, &seen);

	page_writer_begin(&writer, page);
	write_event(merge, &writer, 0, 1);
	writer.pending_lost = 9;
	write_event(merge, &writer, 0, 3);
	hand_in(merge, &writer, 0);
	write_event(merge, &writer, 1, 2);
	hand_in(merge, &writer, 1);
	page_merge_run(merge, 2);
	assert_int_equal(seen.lost_at_ns, 1);
	assert_int_equal(seen.lost_until_ns, 3);
	page_merge_free(merge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_event_comes_once_and_in_order_however_the_runs_fall),
		cmocka_unit_test(a_loss_is_told_before_what_other_streams_saw_during_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
