#include "client/protocol/pulse.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "client/protocol/message.h"
#include "common/util/output_file.h"

/* Periods are counted, not timed, so that our own suspension is not blamed on the other side. */
enum {
	PERIOD_MS = 4000,
	SILENT_PERIODS = 6,
};

void pulse_beat(struct pulse *pulse)
{
	static const uint8_t beat[MESSAGE_HEADER_SIZE] = { MESSAGE_BEAT };

	if (pthread_mutex_trylock(&pulse->sending) != 0)
		return;
	(void)write_all(pulse->out, beat, sizeof(beat));
	pthread_mutex_unlock(&pulse->sending);
}

static void *run(void *argument)
{
	struct pulse *pulse = argument;
	size_t heard = 0;

	for (int silent = 0; silent < SILENT_PERIODS;) {
		const size_t before = heard;
		int unread = 0;

		if (poll(&(struct pollfd){ pulse->stop, POLLIN, 0 }, 1, PERIOD_MS) > 0)
			return NULL;
		ioctl(pulse->in, FIONREAD, &unread);
		heard = pulse->bytes_read + (size_t)unread;
		/* With much unread, it may be we who hold the other side back. */
		silent = pulse->listens && heard == before && unread < PIPE_BUF ? silent + 1 : 0;
		if (pulse->beats)
			pulse_beat(pulse);
	}
	eventfd_write(pulse->silence, 1);
	return NULL;
}

static void pulse_free(struct pulse *pulse)
{
	closep(&pulse->stop);
	closep(&pulse->silence);
	free(pulse);
}

int pulse_start(int in, int out, struct pulse **started, struct error *err)
{
	struct pulse *pulse = malloc(sizeof(*pulse));
	sigset_t all, before;
	int code;

	if (!pulse)
		return error_set(err, ENOMEM, "out of memory");
	*pulse = (struct pulse){ .sending = PTHREAD_MUTEX_INITIALIZER,
				 .silence = eventfd(0, EFD_CLOEXEC),
				 .stop = eventfd(0, EFD_CLOEXEC),
				 .in = in,
				 .out = out };
	/* The thread must take no signal away from a signalfd. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	code = pulse->silence < 0 || pulse->stop < 0 || fcntl(out, F_SETFL, O_NONBLOCK) < 0
		       ? errno
		       : pthread_create(&pulse->thread, NULL, run, pulse);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (code == 0) {
		*started = pulse;
		return 0;
	}
	pulse_free(pulse);
	errno = code;
	return error_errno(err, "watching the connection");
}

void pulse_stop(struct pulse *pulse)
{
	if (!pulse)
		return;
	eventfd_write(pulse->stop, 1);
	pthread_join(pulse->thread, NULL);
	pulse_free(pulse);
}

bool pulse_found_silence(const struct pulse *pulse)
{
	return pulse && poll(&(struct pollfd){ pulse->silence, POLLIN, 0 }, 1, 0) > 0;
}
