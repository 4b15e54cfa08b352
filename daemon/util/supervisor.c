#include "daemon/util/supervisor.h"

#include <fcntl.h>
#include <systemd/sd-daemon.h>

#include "daemon/util/timer.h"

static int ready_pipe = -1;
static struct event *watchdog;

int supervisor_detach(struct error *err)
{
	int ends[2];
	pid_t child;
	char byte;

	if (pipe2(ends, O_CLOEXEC) < 0 || (child = fork()) < 0)
		return error_errno(err, "going to the background");
	if (child > 0) {
		close(ends[1]);
		_exit(read(ends[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	close(ends[0]);
	ready_pipe = ends[1];
	setsid();
	return 0;
}

/* Whoever reads our output, such as ssh, would otherwise wait for us to end. */
static void release_parent(void)
{
	CLEANUP(closep) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	if (write(ready_pipe, "", 1) == 1)
		closep(&ready_pipe);
}

static void on_watchdog(int fd UNUSED, short what UNUSED, void *context UNUSED)
{
	sd_notify(0, "WATCHDOG=1");
}

void supervisor_ready(struct event_base *loop)
{
	uint64_t period_us;

	if (ready_pipe >= 0) {
		release_parent();
		return;
	}
	if (sd_watchdog_enabled(0, &period_us) > 0 &&
	    (watchdog = event_new(loop, -1, EV_PERSIST, on_watchdog, NULL)))
		timer_start(watchdog, period_us / 1000 / 3 + 1);
	sd_notify(0, "READY=1");
}

void supervisor_stopping(void)
{
	timer_free(TAKE(watchdog));
	sd_notify(0, "STOPPING=1");
}
