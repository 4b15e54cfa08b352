#include "client/record/perfetto/inspect.h"

#include <string.h>

#include "common/util/macros.h"
#include "tests/support/unit.h"

/* clang-format off */
static const uint8_t trace[] = {
	0x0a, 4, 0x40, 7, 0x5a, 0,                     /* a timestamp and a track event */
	0x0a, 3, 0xa2, 3, 0,                           /* a GPU counter event */
	0x0a, 5, 0xba, 2, 2, 0x12, 0,                  /* a log packet that holds only statistics */
	0x0a, 4, 0x0a, 2, 0x18, 1,                     /* an ftrace bundle after a loss */
	0x0a, 7, 0x9a, 2, 4, 0x0a, 2, 0x18, 1,         /* 1 chunk overwritten so far */
	0x0a, 7, 0x9a, 2, 4, 0x0a, 2, 0x18, 9,         /* 9 in all */
};
/* clang-format on */

TEST(packets_are_counted_by_kind)
{
	struct trace_contents contents = trace_inspect((struct bytes){ trace, sizeof(trace) });

	assert_true(contents.whole);
	assert_int_equal(contents.track_events, 1);
	assert_int_equal(contents.gpu_events, 1);
	assert_int_equal(contents.log_packets, 0);
	assert_int_equal(contents.ftrace_bundles, 1);
	assert_int_equal(contents.gaps, 1);
	assert_int_equal(contents.overwritten_chunks, 9);
}

TEST(a_trace_is_whole_only_if_it_ends_between_packets)
{
	for (size_t size = 1, packet_end = 2 + trace[1]; size < sizeof(trace); size++) {
		/* An exact copy, so that ASan sees any read past its end. */
		CLEANUP(freep) uint8_t *cut = malloc(size);

		memcpy(cut, trace, size);
		assert_int_equal(trace_inspect((struct bytes){ cut, size }).whole,
				 size == packet_end);
		if (size == packet_end)
			packet_end += 2 + trace[size + 1];
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_are_counted_by_kind),
		cmocka_unit_test(a_trace_is_whole_only_if_it_ends_between_packets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
