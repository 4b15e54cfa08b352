/*
 * A 60 Hz loop with fixed work. Prints, for each frame, the nanoseconds from when it was due until
 * its work was done.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/programs/workload.h"

/* Larger than most second-level caches, so that a neighbour's memory traffic shows. */
#define SCENE_WORDS (1 << 19)
#define PASSES 4

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: frame_loop FRAMES");

	static volatile uint32_t scene[SCENE_WORDS];
	const int64_t frames = parse_number(argv[1]);
	uint64_t due_ns = monotonic_ns();

	/* The frames before 0 only warm up. */
	for (int64_t frame = -3; frame < frames; frame++) {
		uint64_t done_ns;

		sleep_until(due_ns);
		for (uint32_t i = 0; i < PASSES * SCENE_WORDS; i++)
			scene[i % SCENE_WORDS] = scene[i % SCENE_WORDS] * 31 + i;
		done_ns = monotonic_ns();
		if (frame >= 0)
			printf("%" PRIu64 "\n", done_ns - due_ns);
		while (due_ns < done_ns)
			due_ns += SECOND_NS / 60;
	}
	return 0;
}
