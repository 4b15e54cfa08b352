/* Whatever an adapter takes for a sign of frames must outlast redaction. */
#include "analysis/frames/adapters/adapter.h"
#include "common/redact/redactor.h"
#include "tests/support/unit.h"

static void check_name(struct redactor *redactor, const char *pattern)
{
	g_auto(GStrv) parts = g_strsplit(pattern, "*", 2);
	g_autofree char *name = g_strjoinv("Private", parts);
	g_autofree char *left = g_malloc0(strlen(name) + 1);

	redactor_write_text(redactor, TREAT_SLICE, 0, span_of(name), left);
	assert_null(strstr(left, "Private"));
	if (!parts[1])
		assert_string_equal(left, name);
	else if (!g_str_has_prefix(left, parts[0]) || !g_str_has_suffix(left, parts[1]))
		fail_msg("'%s' became '%s'", name, left);
}

static void every_sign_is_kept(UNUSED void **state)
{
	CLEANUP(redaction_policy_deinit) struct redaction_policy policy = { 0 };
	CLEANUP(redactor_freep) struct redactor *redactor = NULL;
	struct error err;

	assert_int_equal(redaction_policy_load(&policy, NULL, &err), 0);
	redactor = redactor_new(REDACT_ALL, &policy, (struct page_layout){ 0 }, span_of(""),
				span_of(""));
	for (const struct adapter *const *adapter = adapters; *adapter; adapter++) {
		for (const struct sign *sign = (*adapter)->signs; sign->kind != SIGN_END; sign++) {
			g_auto(GStrv) names = g_strsplit(sign->name ?: "", "|", 0);

			for (char **name = names; *name; name++)
				if (sign->kind == SIGN_EVENT)
					assert_true(redaction_policy_keeps(&policy, "", *name));
				else
					check_name(redactor, *name);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(every_sign_is_kept) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
