/* Preloaded into the daemon, it makes a call that the policy lacks when SIGWINCH comes. */
#include <signal.h>
#include <unistd.h>

static void make_link(int number)
{
	_exit(symlink("made", "/tmp/forbidden") < 0 ? number : 0);
}

static __attribute__((constructor)) void install(void)
{
	signal(SIGWINCH, make_link);
}
