#include "daemon/sandbox/sandbox.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <string.h>
#include <sys/prctl.h>

#include "daemon/sandbox/policy.h"
#include "daemon/sandbox/refusal.h"

#if defined(__x86_64__) && defined(__LP64__)
#define INCLUDE_POLICY(name) ".incbin \"seccomp/" #name "-seccomp-amd64.policy\"\n"
#elif defined(__aarch64__)
#define INCLUDE_POLICY(name) ".incbin \"seccomp/" #name "-seccomp-arm64.policy\"\n"
#elif defined(__arm__)
#define INCLUDE_POLICY(name) ".incbin \"seccomp/" #name "-seccomp-arm.policy\"\n"
#else
#define INCLUDE_POLICY(name) ""
#endif

#define DEFINE_POLICY(name)                                                                        \
	__asm__(".pushsection .rodata\n" #name                                                     \
		"_policy:\n" INCLUDE_POLICY(name) ".byte 0\n.popsection");                         \
	extern const char name##_policy[] __attribute__((visibility("hidden")))

DEFINE_POLICY(ringtapd);
DEFINE_POLICY(helper);

enum {
	BINARY_TREE = 2 /* for SCMP_FLTATR_CTL_OPTIMIZE */
};

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

static int load_filter(const char *policy, struct error *err)
{
	CLEANUP(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);
	int result;

	if (!filter)
		return error_set(err, ENOMEM, "out of memory");
	if (policy_add_rules(filter, seccomp_arch_native(), policy, err) < 0)
		return error_prefix(err, "the seccomp policy");
	result = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	result = result ?: seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);
	result = result ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	result = result ?: seccomp_load(filter);
	if (result < 0)
		return error_set(err, -result, "loading the seccomp filter: %s", strerror(-result));
	return 0;
}

int sandbox_enter(enum sandbox sandbox, struct error *err)
{
	const char *policy = sandbox == SANDBOX_OF_HELPER ? helper_policy : ringtapd_policy;

	if (!*policy)
		return error_set(err, ENOSYS, "there is no seccomp policy for this architecture");
	/* A kernel that has filters gets as far as the bad address. */
	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL, 0, 0) < 0 && errno == EINVAL)
		return error_set(err, ENOSYS, "this kernel has no seccomp filters");
	if (refusal_install(err) < 0 || load_filter(policy, err) < 0)
		return error_result(err);
#ifdef __GLIBC__
	/* Compiling the filter took more heap than an idle daemon needs. */
	malloc_trim(0);
#endif
	return 0;
}
