/* A seccomp policy, which is parsed but never loaded. */
#include "daemon/sandbox/policy.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);
	struct error err;

	if (policy_add_rules(filter, seccomp_arch_native(), text, &err) < 0)
		REQUIRE(*err.message);
	seccomp_release(filter);
	return 0;
}
