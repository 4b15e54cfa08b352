#include "daemon/sandbox/refusal.h"

#include <errno.h>
#include <seccomp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
	LOGGED_SLOTS = 1024
};

/* Where the policy allows one of these, it is trapped only for the arguments that are dangerous. */
static const char *const dangerous_names[] = {
	/* Other programs and processes */
	"execve",
	"execveat",
	"fork",
	"vfork",
	"clone",
	"kill",
	"tkill",
	"ptrace",
	"process_vm_readv",
	"process_vm_writev",
	"pidfd_getfd",
	"pidfd_send_signal",
	/* Identity and confinement */
	"setuid",
	"setuid32",
	"setreuid",
	"setreuid32",
	"setresuid",
	"setresuid32",
	"setgid",
	"setgid32",
	"setresgid",
	"setresgid32",
	"capset",
	"setns",
	"unshare",
	"chroot",
	"pivot_root",
	/* The file systems */
	"mount",
	"umount2",
	"fsopen",
	"fsmount",
	"move_mount",
	"open_tree",
	"open_by_handle_at",
	"openat",
	"symlink",
	"symlinkat",
	"mknod",
	"mknodat",
	"chmod",
	"fchmod",
	"fchmodat",
	"chown",
	"fchown",
	"fchownat",
	"lchown",
	/* The network, and new code */
	"socket",
	"socketpair",
	"bind",
	"listen",
	"mmap",
	"mmap2",
	"mprotect",
	"pkey_mprotect",
	/* The kernel */
	"bpf",
	"init_module",
	"finit_module",
	"delete_module",
	"kexec_load",
	"kexec_file_load",
	"reboot",
	"iopl",
	"ioperm",
	"userfaultfd",
	"io_uring_setup",
	"keyctl",
	"swapon",
};

static int dangerous[ARRAY_SIZE(dangerous_names)];
static atomic_bool logged[LOGGED_SLOTS];

static bool is_dangerous(int call)
{
	for (size_t i = 0; i < ARRAY_SIZE(dangerous); i++)
		if (dangerous[i] == call)
			return true;
	return false;
}

static void set_result(ucontext_t *context UNUSED, long result UNUSED)
{
#if defined(__x86_64__)
	context->uc_mcontext.gregs[REG_RAX] = result;
#elif defined(__aarch64__)
	context->uc_mcontext.regs[0] = result;
#elif defined(__arm__)
	context->uc_mcontext.arm_r0 = result;
#endif
}

/* The call may come from inside stdio or malloc, so this uses neither. */
static void say(const char *verb, int call, const char *outcome)
{
	char message[160];
	const int length =
		snprintf(message, sizeof(message), "ringtapd: the sandbox %s system call %d%s\n",
			 verb, call, outcome);

	while (write(STDERR_FILENO, message, length) < 0 && errno == EINTR)
		continue;
}

static void on_trap(int number UNUSED, siginfo_t *info, void *context)
{
	const int call = info->si_syscall, saved_errno = errno;

	if (is_dangerous(call)) {
		say("stopped", call, "; allow it in seccomp/, or run with --no-sandbox");
		/* SIGSYS is blocked here, so the kernel answers a second trap by killing us. */
		syscall(SYS_execve, NULL, NULL, NULL);
	}
	if (!atomic_exchange(&logged[(unsigned int)call % LOGGED_SLOTS], true))
		say("does not know", call, ", which fails with ENOSYS");
	set_result(context, -ENOSYS);
	errno = saved_errno;
}

int refusal_install(struct error *err)
{
	const struct sigaction action = { .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO };

	for (size_t i = 0; i < ARRAY_SIZE(dangerous); i++)
		dangerous[i] = seccomp_syscall_resolve_name(dangerous_names[i]);
	return sigaction(SIGSYS, &action, NULL) < 0 ? error_errno(err, "catching SIGSYS") : 0;
}
