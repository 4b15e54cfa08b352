/* A marker on each line, as any program on the device may write them, seen by the triggers. */
#include "daemon/sources/hitches/slices.h"
#include "tests/fuzz/fuzz.h"

enum {
	NO_SUCH_TID = 5000000
};

static bool on_hit(UNUSED void *context, const struct hit *hit)
{
	REQUIRE(strlen(hit->reason) > 0 && hit->onset_ns < hit->ts_ns);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const specs[] = { "slice:frame:2ms", "slice:a:2ms" };
	static struct trigger_spec triggers[ARRAY_SIZE(specs)];
	static struct judge judge = { triggers, ARRAY_SIZE(specs), .hit = on_hit,
				      .threads.filter_dir = -1 };
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	char *rest = text;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(specs); i++)
		REQUIRE(trigger_spec_parse(specs[i], &triggers[i], &err) == 0);
	judge.now_ns = judge.hit_ns = 0;
	for (uint64_t n = 0; rest; n++) {
		CLEANUP(freep) char *marker = strdup(strsep(&rest, "\n"));

		judge.now_ns += 1500000;
		slices_marker(&judge, NO_SUCH_TID + n / 4 % 2, marker);
	}
	judge.now_ns *= 10000;
	judge_open_gaps(&judge);
	judge_forget(&judge);
	return 0;
}
