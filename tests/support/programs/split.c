/*
 * split MILLISECONDS [THREADS]: each thread uses that much CPU time, three quarters of it in
 * hot_three_quarters() and the rest in hot_one_quarter(). Built with frame pointers.
 */
#include <pthread.h>

#include "tests/support/programs/workload.h"

#define OWN_FRAME __attribute__((noinline))

enum {
	MAX_THREADS = 64
};

static uint64_t thread_cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* Goes by CPU time, so the shares hold on a busy machine and under emulation. */
static inline __attribute__((always_inline)) void spin_until(uint64_t cpu_ns)
{
	while (thread_cpu_ns() < cpu_ns)
		for (int i = 0; i < 1000000; i++)
			__asm__ volatile("" : "+r"(i));
}

static OWN_FRAME void hot_three_quarters(uint64_t until_ns)
{
	spin_until(until_ns);
}

static OWN_FRAME void hot_one_quarter(uint64_t until_ns)
{
	spin_until(until_ns);
}

static OWN_FRAME void *split_work(void *milliseconds)
{
	const uint64_t round_ns = 100 * MILLISECOND_NS, start = thread_cpu_ns();
	const uint64_t end = start + *(uint64_t *)milliseconds * MILLISECOND_NS;

	for (uint64_t round = start; round < end; round += round_ns) {
		hot_three_quarters(round + round_ns * 3 / 4);
		hot_one_quarter(round + round_ns);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	uint64_t milliseconds, count;

	if (argc < 2 || argc > 3)
		errx(2, "usage: split MILLISECONDS [THREADS]");
	milliseconds = parse_number(argv[1]);
	count = argc > 2 ? parse_number(argv[2]) : 1;
	if (count > MAX_THREADS)
		errx(2, "at most %d threads", MAX_THREADS);

	for (uint64_t i = 1; i < count; i++) {
		if (pthread_create(&threads[i], NULL, split_work, &milliseconds) != 0)
			errx(1, "cannot create a thread");
		pthread_setname_np(threads[i], "split-worker");
	}
	split_work(&milliseconds);
	for (uint64_t i = 1; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
