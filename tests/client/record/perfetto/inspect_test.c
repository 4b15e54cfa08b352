#include "client/record/perfetto/inspect.h"

#include <string.h>

#include "common/util/macros.h"
#include "tests/support/unit.h"

/* clang-format off */
static const uint8_t trace[] = {
	0x0a, 4, 0x18, 0, 0x5a, 0,                     /* the uid that traced adds, and a track event */
	0x0a, 3, 0xa2, 3, 0,                           /* a GPU counter event */
	0x0a, 5, 0xba, 2, 2, 0x12, 0,                  /* a log packet that holds only statistics */
	0x0a, 4, 0x0a, 2, 0x18, 1,                     /* an ftrace bundle after a loss */
	0x0a, 9, 0x18, 0, 0x9a, 2, 4, 0x0a, 2, 0x18, 1, /* 1 chunk overwritten so far */
	0x0a, 9, 0x18, 0, 0x9a, 2, 4, 0x0a, 2, 0x18, 9, /* 9 in all */
};
/* clang-format on */

enum {
	LAST_PACKET_SIZE = 11
};

/* In pieces, each an exact copy, so that ASan sees any read past its end. */
static int inspect(struct inspection *seen, const uint8_t *data, size_t size, size_t piece)
{
	struct error err;

	for (size_t at = 0; at < size; at += piece) {
		const size_t length = MIN(piece, size - at);
		CLEANUP(freep) uint8_t *copy = malloc(length);

		assert_int_equal(
			inspection_feed(seen, memcpy(copy, data + at, length), length, &err), 0);
	}
	return pftrace_check(&seen->reader, seen->size, &err);
}

static bool is_whole(const uint8_t *data, size_t size)
{
	CLEANUP(inspection_deinit) struct inspection seen = { 0 };

	return inspect(&seen, data, size, 5) == 0;
}

TEST(packets_are_counted_by_kind_however_they_arrive)
{
	for (size_t piece = 1; piece <= sizeof(trace); piece++) {
		CLEANUP(inspection_deinit) struct inspection seen = { 0 };

		assert_int_equal(inspect(&seen, trace, sizeof(trace), piece), 0);
		assert_int_equal(seen.track_events, 1);
		assert_int_equal(seen.gpu_events, 1);
		assert_int_equal(seen.log_packets, 0);
		assert_int_equal(seen.ftrace_bundles, 1);
		assert_int_equal(seen.kernel_gaps, 1);
		assert_int_equal(seen.overwritten_chunks, 9);
	}
}

TEST(a_trace_is_whole_only_if_it_ends_with_statistics)
{
	for (size_t size = 0; size < sizeof(trace); size++)
		assert_int_equal(is_whole(trace, size), size == sizeof(trace) - LAST_PACKET_SIZE);
}

TEST(zeros_are_no_part_of_a_trace)
{
	for (size_t kept = 0; kept <= sizeof(trace); kept++) {
		uint8_t zeroed[sizeof(trace) + 2] = { 0 };

		memcpy(zeroed, trace, kept);
		assert_false(is_whole(zeroed, sizeof(zeroed)));
		/* The last byte is a number, which may well be 0. */
		assert_int_equal(is_whole(zeroed, sizeof(trace)), kept >= sizeof(trace) - 1);
	}
}

TEST(memory_does_not_grow_with_the_trace)
{
	CLEANUP(inspection_deinit) struct inspection seen = { 0 };
	static const uint8_t zeros[sizeof(trace)];

	for (int i = 0; i < 2000; i++)
		inspect(&seen, i < 1000 ? trace : zeros, sizeof(trace), 7);
	assert_int_equal(seen.track_events, 1000);
	assert_in_range(seen.capacity, 1, sizeof(trace));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_are_counted_by_kind_however_they_arrive),
		cmocka_unit_test(a_trace_is_whole_only_if_it_ends_with_statistics),
		cmocka_unit_test(zeros_are_no_part_of_a_trace),
		cmocka_unit_test(memory_does_not_grow_with_the_trace),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
