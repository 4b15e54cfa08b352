#include "common/util/units.h"

#include <string.h>

#include "tests/support/unit.h"

static uint64_t parsed(int (*parse)(const char *, uint64_t *, struct error *), const char *text)
{
	struct error err;
	uint64_t value = 0;

	assert_int_equal(parse(text, &value, &err), 0);
	return value;
}

TEST(times_take_units_and_keep_every_digit)
{
	assert_int_equal(parsed(parse_time_ns, "2"), 2 * NS_PER_S);
	assert_int_equal(parsed(parse_time_ns, "500 MS"), 500 * NS_PER_MS);
	assert_int_equal(parsed(parse_time_ns, ".5min"), 30 * NS_PER_S);
	assert_int_equal(parsed(parse_time_ns, "1798229669.123456789"), 1798229669123456789);
}

TEST(sizes_are_powers_of_1024)
{
	assert_int_equal(parsed(parse_size, "100"), 100);
	assert_int_equal(parsed(parse_size, "64M"), 64 * MIB);
	assert_int_equal(parsed(parse_size, "1.5 GiB"), 1536 * MIB);
}

TEST(bad_quantities_are_named)
{
	static const char *const bad[] = {
		"", "-1", "s", "1x", "1,5", "1.2.3", "99999999999999999999"
	};
	struct error err;
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		assert_true(parse_time_ns(bad[i], &value, &err) < 0);
		assert_non_null(strstr(err.message, bad[i]));
		assert_true(parse_size(bad[i], &value, &err) < 0);
	}
	assert_true(parse_count("1.5", &value, &err) < 0);
}

TEST(quantities_are_shown_in_the_largest_unit)
{
	assert_string_equal(format_size(0).text, "0 B");
	assert_string_equal(format_size(1536).text, "1.5 KiB");
	assert_string_equal(format_time_ns(16700 * NS_PER_US).text, "16.7 ms");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_take_units_and_keep_every_digit),
		cmocka_unit_test(sizes_are_powers_of_1024),
		cmocka_unit_test(bad_quantities_are_named),
		cmocka_unit_test(quantities_are_shown_in_the_largest_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
