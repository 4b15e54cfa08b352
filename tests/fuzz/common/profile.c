/* A profile, and with it every option, time, size and trigger as people type them. */
#include "common/options/profile.h"

#include "common/options/trigger_spec.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(options_deinit) struct capture_options options = { 0 };
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	struct trigger_spec trigger;
	struct error err;

	if (ini_text_parse("profile", (const char *)data, size, &profile_schema, &options, &err) ==
	    0)
		REQUIRE(options_fill_defaults(&options, &err) == 0);
	else
		REQUIRE(strncmp(err.message, "profile", strlen("profile")) == 0);
	trigger_spec_parse(text, &trigger, &err);
	return 0;
}
