/*
 * A game with no display, for `make demo`: it marks 60 frames a second in MARKER_FILE. Once, its
 * loader holds a lock that each frame needs; and once, another process stops it.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "tests/support/programs/workload.h"

#define FRAME_NS (SECOND_NS / 60)

static pthread_mutex_t assets = PTHREAD_MUTEX_INITIALIZER;
static int marker;

static void work(const char *slice, uint64_t ms)
{
	const uint64_t end_ns = monotonic_ns() + ms * MILLISECOND_NS;

	dprintf(marker, "B|%d|%s", getpid(), slice);
	while (monotonic_ns() < end_ns)
		continue;
	dprintf(marker, "E|%d", getpid());
}

static void *load(void *unused)
{
	prctl(PR_SET_NAME, "loader");
	sleep_until(monotonic_ns() + SECOND_NS);
	pthread_mutex_lock(&assets);
	work("decode textures", 250);
	pthread_mutex_unlock(&assets);
	return unused;
}

static void __attribute__((noreturn)) meddle(pid_t game)
{
	prctl(PR_SET_NAME, "meddler");
	sleep_until(monotonic_ns() + 2 * SECOND_NS);
	kill(game, SIGSTOP);
	sleep_until(monotonic_ns() + 150 * MILLISECOND_NS);
	kill(game, SIGCONT);
	_exit(0);
}

int main(int argc, char **argv)
{
	const uint64_t start_ns = monotonic_ns();
	pthread_t loader;

	if (argc != 2)
		errx(2, "usage: stutter MARKER_FILE");
	if ((marker = open(argv[1], O_WRONLY)) < 0)
		err(1, "%s", argv[1]);
	if (fork() == 0)
		meddle(getppid());
	pthread_create(&loader, NULL, load, NULL);
	for (uint64_t age_ns = 0; age_ns < 3 * SECOND_NS; age_ns = monotonic_ns() - start_ns) {
		sleep_until(start_ns + (age_ns / FRAME_NS + 1) * FRAME_NS);
		dprintf(marker, "B|%d|frame", getpid());
		pthread_mutex_lock(&assets);
		work("draw", 3);
		pthread_mutex_unlock(&assets);
		dprintf(marker, "E|%d", getpid());
	}
	pthread_join(loader, NULL);
	wait(NULL);
	return 0;
}
