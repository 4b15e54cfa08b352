/* A marker on each line, as any program on the device may write them, seen by the triggers. */
#include "daemon/sources/triggers/judge.h"
#include "tests/fuzz/fuzz.h"

static void hit(UNUSED void *context, UNUSED uint64_t ts, const char *reason)
{
	REQUIRE(strlen(reason) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const specs[] = { "slice:frame:2ms", "slice:a:2ms", "marker:l*d" };
	struct trigger_spec triggers[ARRAY_SIZE(specs)];
	CLEANUP(trigger_judge_deinit)
	struct trigger_judge judge = { triggers, ARRAY_SIZE(specs), UINT64_MAX, .hit = hit };
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	char *rest = text;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		REQUIRE(trigger_spec_parse(specs[i], &triggers[i], &err) == 0);
	for (uint64_t n = 0; rest; n++) {
		CLEANUP(freep) char *marker = strdup(strsep(&rest, "\n"));

		trigger_judge_add_marker(&judge, n * 1500000, 1 + n / 4 % 2, marker);
	}
	trigger_judge_decide(&judge, UINT64_MAX);
	REQUIRE(judge.queued == 0);
	return 0;
}
