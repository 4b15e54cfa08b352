/* Rules are judged by the kernel: a child loads them and makes the call. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/sandbox/policy.h"
#include "tests/support/unit.h"

enum {
	FORBIDDEN = EXDEV
};

/* The errno of getpgid(first, second), which ignores `second`, or 0 if the kernel got the call. */
static int verdict(const char *rule, long first, long second)
{
	int status;
	pid_t child = fork();

	if (child == 0) {
		scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(FORBIDDEN));
		struct error err;
		char text[200];

		snprintf(text, sizeof(text), "# a comment\n\nexit: 1\n%s\n", rule);
		if (policy_add_rules(filter, seccomp_arch_native(), text, &err) < 0 ||
		    seccomp_load(filter) < 0)
			abort();
		syscall(SYS_exit,
			syscall(SYS_getpgid, first, second) >= 0 || errno == ESRCH ? 0 : errno);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

TEST(whole_calls)
{
	assert_int_equal(verdict("getpgid: 1", 0, 0), 0);
	assert_int_equal(verdict("getpid: 1", 0, 0), FORBIDDEN);
	assert_int_equal(verdict("getpgid: return ENOSYS", 0, 0), ENOSYS);
}

TEST(conditions)
{
	const char *either = "getpgid: arg0 == AF_UNIX && arg1 == 0x10 || arg1 & 4";
	const char *not_both = "getpgid: arg1 in ~PROT_EXEC || arg1 in ~PROT_WRITE";

	assert_int_equal(verdict(either, 1, 16), 0);
	assert_int_equal(verdict(either, 2, 16), FORBIDDEN);
	assert_int_equal(verdict(either, 1, 17), FORBIDDEN);
	assert_int_equal(verdict(either, 2, 5), 0);
	for (int protection = 0; protection < 8; protection++)
		assert_int_equal(verdict(not_both, 0, protection), protection >= 6 ? FORBIDDEN : 0);
}

static int read_policy(uint32_t arch, const char *text, struct error *err)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_TRAP);

	assert_int_equal(seccomp_arch_remove(filter, SCMP_ARCH_NATIVE), 0);
	assert_int_equal(seccomp_arch_add(filter, arch), 0);
	int result = policy_add_rules(filter, arch, text, err);

	seccomp_release(filter);
	return result;
}

TEST(other_forms_are_refused)
{
	static const char *const cases[][2] = {
		{ "read: 1\nread", "line 2: no ':'" },
		{ "open: 1", "no call 'open'" },
		{ "read:", "'' is no argument" },
		{ "read: arg6 == 1", "'arg6' is no argument" },
		{ "read: arg0 == O_RDWR", "unknown constant 'O_RDWR'" },
		{ "read: arg0 != 1", "'!=' is not" },
		{ "read: arg0 & 3", "one bit" },
		{ "read: arg0 == 1 ; return 1", "unexpected ';'" },
	};
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(read_policy(SCMP_ARCH_AARCH64, cases[i][0], &err), -EINVAL);
		assert_non_null(strstr(err.message, cases[i][1]));
	}
}

#define SHIPPED(name, file)                                                                        \
	__asm__(".pushsection .rodata\n" #name "_policy:\n"                                        \
		".incbin \"seccomp/" file ".policy\"\n"                                            \
		".byte 0\n.popsection");                                                           \
	extern const char name##_policy[]

SHIPPED(amd64, "ringtapd-seccomp-amd64");
SHIPPED(arm64, "ringtapd-seccomp-arm64");
SHIPPED(arm, "ringtapd-seccomp-arm");
SHIPPED(helper_amd64, "helper-seccomp-amd64");
SHIPPED(helper_arm64, "helper-seccomp-arm64");
SHIPPED(helper_arm, "helper-seccomp-arm");

TEST(shipped_policies_suit_their_architectures)
{
	struct error err;

	if (read_policy(SCMP_ARCH_X86_64, amd64_policy, &err) < 0 ||
	    read_policy(SCMP_ARCH_AARCH64, arm64_policy, &err) < 0 ||
	    read_policy(SCMP_ARCH_ARM, arm_policy, &err) < 0 ||
	    read_policy(SCMP_ARCH_X86_64, helper_amd64_policy, &err) < 0 ||
	    read_policy(SCMP_ARCH_AARCH64, helper_arm64_policy, &err) < 0 ||
	    read_policy(SCMP_ARCH_ARM, helper_arm_policy, &err) < 0)
		fail_msg("%s", err.message);
}

static void assert_is_forbidden_to_helper(const char *policy, long call, long flags)
{
	int status;
	const pid_t child = fork();

	if (child == 0) {
		scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(FORBIDDEN));
		struct error err;

		if (policy_add_rules(filter, seccomp_arch_native(), policy, &err) < 0 ||
		    seccomp_load(filter) < 0)
			abort();
		syscall(SYS_exit_group, syscall(call, -1, 0, flags, 0, 0, 0) < 0 ? errno : 0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, W_EXITCODE(FORBIDDEN, 0));
}

/* The arguments are such that each call would fail anyway, with another errno. */
TEST(the_helper_can_change_no_process_and_no_file)
{
	static const long calls[][2] = {
		{ SYS_ptrace },           { SYS_process_vm_readv }, { SYS_process_vm_writev },
		{ SYS_pidfd_getfd },      { SYS_tgkill },           { SYS_socket },
		{ SYS_execve },           { SYS_unlinkat },         { SYS_openat2 },
		{ SYS_openat, O_WRONLY }, { SYS_openat, O_RDWR },   { SYS_openat, O_CREAT },
		{ SYS_openat, O_TRUNC },
	};
	const uint32_t arch = seccomp_arch_native();
	const char *policy = arch == SCMP_ARCH_X86_64 ? helper_amd64_policy
			     : arch == SCMP_ARCH_ARM  ? helper_arm_policy
						      : helper_arm64_policy;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		assert_is_forbidden_to_helper(policy, calls[i][0], calls[i][1]);
}

/* Most tests run on amd64 alone, so that is where a new call gets noticed. */
static void check_has_amd64_calls(uint32_t arch, const char *policy, const char *model)
{
	for (const char *line = model; (line = strchr(line, '\n')); line++) {
		char name[40], rule[sizeof(name) + 2], wide_rule[sizeof(rule) + 2];

		if (sscanf(line + 1, "%39[a-z0-9_]", name) != 1 ||
		    seccomp_syscall_resolve_name_arch(arch, name) < 0)
			continue;
		snprintf(rule, sizeof(rule), "\n%s:", name);
		snprintf(wide_rule, sizeof(wide_rule), "\n%s64:", name);
		if (!strstr(policy, rule) && !strstr(policy, wide_rule))
			fail_msg("an arm policy lacks %s", name);
	}
}

TEST(arm_policies_keep_up)
{
	check_has_amd64_calls(SCMP_ARCH_AARCH64, arm64_policy, amd64_policy);
	check_has_amd64_calls(SCMP_ARCH_ARM, arm_policy, amd64_policy);
	check_has_amd64_calls(SCMP_ARCH_AARCH64, helper_arm64_policy, helper_amd64_policy);
	check_has_amd64_calls(SCMP_ARCH_ARM, helper_arm_policy, helper_amd64_policy);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(whole_calls),
		cmocka_unit_test(conditions),
		cmocka_unit_test(other_forms_are_refused),
		cmocka_unit_test(shipped_policies_suit_their_architectures),
		cmocka_unit_test(the_helper_can_change_no_process_and_no_file),
		cmocka_unit_test(arm_policies_keep_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
