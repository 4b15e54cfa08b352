#include "common/trace/event_format.h"

#include "tests/support/unit.h"

static const char text[] = "name: demo\nID: 7\nformat:\n"
			   "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
			   "\tfield:char comm[4];\toffset:8;\tsize:4;\tsigned:0;\n"
			   "\tfield:__data_loc char[] path;\toffset:12;\tsize:4;\tsigned:0;\n"
			   "\tfield:__rel_loc char[] near;\toffset:16;\tsize:4;\n"
			   "\tfield:u32 broken;\tsize:4;\n"
			   "\tfield:u64 beyond;\toffset:24;\tsize:8;\tsigned:0;\n"
			   "\tfield:char buf[];\toffset:20;\tsize:0;\tsigned:0;\n\n"
			   "print fmt: \"%zu\nfield:int fake; offset:8; size:4;\", sizeof(int)\n";

TEST(reads_each_kind_of_field)
{
	const struct {
		char head[8], comm[4];
		uint32_t path, near;
		char tail[8];
	} record = { "", { 'a', 'b', 'c', 'd' }, 2 << 16 | 20, 0xffffU << 16 | 2, "xyz\n" };
	const struct page_event event = { 0, (const uint8_t *)&record, sizeof(record) };
	const char *const expected[][2] = {
		{ "comm", "abcd" }, { "path", "xy" }, { "near", "z" }, { "buf", "xyz" },
		{ "broken", "" },   { "beyond", "" }, { "fake", "" },  { "common_pid", "" },
	};
	struct event_format format;
	struct error err;
	char value[16];

	assert_int_equal(event_format_parse(&format, span_of(text), &err), 0);
	assert_int_equal(format.id, 7);
	assert_true(span_is(format.name, "demo"));
	assert_true(span_starts_with(format.print, "\"%zu\n"));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_string_equal(event_field_text(event_format_field(&format, expected[i][0]),
						     &event, value, sizeof(value)),
				    expected[i][1]);
}

TEST(refuses_a_format_without_name_or_id)
{
	const char *const texts[] = { "", "name:\nID: 1\n", "name: a\nformat:\n",
				      "name: a\nID: 65536\n" };
	struct event_format format;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		assert_true(event_format_parse(&format, span_of(texts[i]), &err) < 0);
}

TEST(finds_the_size_of_the_commit_word)
{
	assert_int_equal(header_page_long_size(
				 span_of("\tfield: u64 timestamp;\toffset:0;\tsize:8;\n\tfield: "
					 "local_t commit;\toffset:8;\tsize:4;\n")),
			 4);
	assert_int_equal(
		header_page_long_size(span_of("\tfield: local_t commit;\toffset:8;\tsize:2;\n")),
		0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_each_kind_of_field),
		cmocka_unit_test(refuses_a_format_without_name_or_id),
		cmocka_unit_test(finds_the_size_of_the_commit_word),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
