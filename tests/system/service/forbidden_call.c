/* Preloaded into the daemon, it makes calls that the policy lacks when a signal comes. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
	FUTURE_CALL = 999
};

static void make_link(int number)
{
	_exit(symlink("made", "/tmp/forbidden") < 0 ? number : 0);
}

static void try_future_call(int number)
{
	const int saved_errno = errno;

	for (int i = 0; i < 2; i++)
		if (syscall(FUTURE_CALL) != -1 || errno != ENOSYS)
			_exit(number);
	close(open("/tmp/survived", O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
	errno = saved_errno;
}

static __attribute__((constructor)) void install(void)
{
	signal(SIGWINCH, make_link);
	sigaction(SIGURG, &(struct sigaction){ .sa_handler = try_future_call }, NULL);
}
