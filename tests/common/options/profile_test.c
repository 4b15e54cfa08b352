#include "common/options/profile.h"

#include <errno.h>
#include <string.h>

#include "common/util/units.h"
#include "tests/support/unit.h"

static int parse(const char *text, struct capture_options *options, struct error *err)
{
	return ini_text_parse("p.conf", text, strlen(text), &profile_schema, options, err);
}

TEST(a_profile_reads_the_same_however_it_was_typed)
{
	static const char *const forms[] = {
		"[capture]\nsets = sched, gpu\nbuffer = 16M\ntime = 2s\ntrigger = marker:a b\n",
		"\xef\xbb\xbf[Capture]\r\nSETS=sched gpu\r\n\r\nBuffer: 16 MiB\r\nTime = 2\r\n"
		"trigger = \"marker:a b\"",
		"Our settings: lab 3\n\n[ capture ]\n  set = sched\n  set = gpu ; both\n"
		"buffer_bytes = 16777216\nduration_ms = 2000\ntriggers = marker:a b # why\n",
		"sets = sched,gpu\rbuffer = 16m\rduration = 2000ms\rtrigger = 'marker:a b'\r",
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		CLEANUP(options_deinit) struct capture_options options = { 0 };
		struct error err;

		assert_int_equal(parse(forms[i], &options, &err), 0);
		assert_string_equal(string_list_join(&options.sets).text, "sched, gpu");
		assert_string_equal(string_list_join(&options.triggers).text, "marker:a b");
		assert_int_equal(options.buffer_bytes, 16 * MIB);
		assert_int_equal(options.duration_ms, 2000);
	}
}

TEST(a_value_is_whole_whatever_its_length_and_punctuation)
{
	CLEANUP(options_deinit) struct capture_options options = { 0 };
	char trigger[OPTIONS_MAX_TEXT], text[3 * OPTIONS_MAX_TEXT];
	struct error err;

	snprintf(trigger, sizeof(trigger), "marker:a ; b = [%01000d]", 7);
	snprintf(text, sizeof(text), "# %s\ntrigger = '%s'\n\ttime = 1", trigger, trigger);
	assert_int_equal(parse(text, &options, &err), 0);
	assert_int_equal(options.triggers.count, 1);
	assert_string_equal(options.triggers.items[0], trigger);
	assert_int_equal(options.duration_ms, 1000);
}

TEST(a_fault_is_named_with_its_line)
{
	static const char *const faults[][2] = {
		{ "[capture]\n\nbufer = 1M\n", "p.conf:3: unknown key 'bufer'" },
		{ "[capture]\r\nbuffer = lots\r\n", "p.conf:2: buffer: " },
		{ "mode = ring\nmode = fill\n", "p.conf:2: mode: is set twice" },
		{ "[capture]\nsets\n", "p.conf:2: expected [capture] or KEY = VALUE" },
		{ "[capture]\nsets\nbufer = 1\n", "p.conf:2: expected [capture] or KEY = VALUE" },
		{ "[set]\nsets = a\n", "p.conf:2: the section is [set]" },
		{ "trigger = flip\n", "p.conf:1: trigger: 'flip' is no trigger" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		CLEANUP(options_deinit) struct capture_options options = { 0 };
		struct error err;

		assert_int_equal(parse(faults[i][0], &options, &err), -EINVAL);
		assert_memory_equal(err.message, faults[i][1], strlen(faults[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_profile_reads_the_same_however_it_was_typed),
		cmocka_unit_test(a_value_is_whole_whatever_its_length_and_punctuation),
		cmocka_unit_test(a_fault_is_named_with_its_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
