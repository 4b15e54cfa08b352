/*
 * Stands in for the kgsl driver. `adreno probes` prints lines for uprobe_events that make a real
 * events/kgsl, and `adreno JOBS` fires them. The field names are the driver's; the layout is not.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/programs/workload.h"

#define CONTEXT 7
#define JOB_NS (2 * MILLISECOND_NS)

/* The first loaded byte, from which a function's distance is its offset in the file. */
extern const char __executable_start[];

#define PROBE_POINT(name)                                                                          \
	static __attribute__((noinline, used)) void name(unsigned id, unsigned timestamp,          \
							 uint64_t first, uint64_t second)          \
	{                                                                                          \
		__asm__ volatile("nop # " #name ::"r"(id), "r"(timestamp), "r"(first),             \
				 "r"(second));                                                     \
	}

PROBE_POINT(queued)
PROBE_POINT(submitted)
PROBE_POINT(retired)

/* Called through these, so that the compiler keeps the calling convention that the probes read. */
static void (*volatile const points[])(unsigned, unsigned, uint64_t, uint64_t) = {
	queued,
	submitted,
	retired,
};

static void print_probes(void)
{
	static const char *const events[][2] = {
		{ "queued", "" },
		{ "submitted", "ticks=%dx:u64" },
		{ "retired", "start=%dx:u64 retire=%cx:u64" },
	};
	char path[PATH_MAX];

	if (!realpath("/proc/self/exe", path))
		err(1, "finding this program");
	for (int i = 0; i < 3; i++)
		printf("p:kgsl/adreno_cmdbatch_%s %s:%#tx id=%%di:u32 timestamp=%%si:u32 %s\n",
		       events[i][0], path, (const char *)points[i] - __executable_start,
		       events[i][1]);
}

/* The GPU's counter runs at 19.2 MHz. */
static uint64_t ticks(void)
{
	return monotonic_ns() * 12 / 625;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: adreno probes|JOBS");
	if (strcmp(argv[1], "probes") == 0) {
		print_probes();
		return 0;
	}

	for (uint64_t job = 1, jobs = parse_number(argv[1]); job <= jobs; job++) {
		points[0](CONTEXT, job, 0, 0);
		points[1](CONTEXT, job, ticks(), 0);
		uint64_t start = ticks();

		sleep_until(monotonic_ns() + JOB_NS);
		points[2](CONTEXT, job, start, ticks());
	}
	return 0;
}
