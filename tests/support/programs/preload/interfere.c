/* Preloaded into a program, it stalls the thread that gets a signal of interference.h. */
#include <errno.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/support/programs/interference.h"
#include "tests/support/programs/workload.h"

static int hold(void *end_ns)
{
	prctl(PR_SET_NAME, "holder");
	sleep_until(*(uint64_t *)end_ns);
	return 0;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	static max_align_t stack[4096];
	uint64_t end_ns = monotonic_ns() + info->si_value.sival_int * MILLISECOND_NS;
	const int saved = errno;

	(void)context;
	if (number == SIGNAL_BLOCK)
		waitpid(clone(hold, stack + sizeof(stack) / sizeof(*stack), CLONE_VM | CLONE_VFORK,
			      &end_ns),
			NULL, __WCLONE | WNOHANG);
	while (monotonic_ns() < end_ns)
		continue;
	errno = saved;
}

static __attribute__((constructor)) void listen_for_signals(void)
{
	const struct sigaction action = { .sa_sigaction = on_signal,
					  .sa_flags = SA_SIGINFO | SA_RESTART };

	sigaction(SIGNAL_SPIN, &action, NULL);
	sigaction(SIGNAL_BLOCK, &action, NULL);
}
