/* A selector of `query`, matched against a small tree. */
#include "analysis/query/selector.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct thread thread = { .tid = 2, .pid = 1, .name = "main" };
	static struct node nodes[] = {
		{ 0, 9, &thread, "android", "frame", .on_thread = true },
		{ 1, 8, &thread, "android", "a::b/c(d)",
		  .args = "{\"layer\":2,\"s\":\"x\",\"o\":{}}", .parent = &nodes[0], .depth = 1,
		  .on_thread = true },
		{ 2, 7, &thread, "", "", .parent = &nodes[1], .depth = 2, .on_thread = true },
		{ 0, 5, NULL, "gpu", "gfx", "7", "{\"seqno\":1.5,\"b\":true,\"n\":null}",
		  .depth = 0 },
	};
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(selector_freep) struct selector *selector = NULL;
	struct error err;

	if (selector_parse(text, &selector, &err) < 0) {
		REQUIRE(*err.message);
		return 0;
	}
	REQUIRE(strlen(selector_category(selector)) <= size);
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		REQUIRE(selector_matches(selector, &nodes[i], true) ||
			!selector_matches(selector, &nodes[i], false));
	return 0;
}
