/* Writes the markers n=0, n=1, ... so that a test can account for every one. */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/programs/workload.h"

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
		errx(2, "usage: markers PATH COUNT [PER_SECOND]");

	uint64_t count = parse_number(argv[2]);
	uint64_t per_second = argc == 4 ? parse_number(argv[3]) : 0;
	int fd = open(argv[1], O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		err(1, "opening %s", argv[1]);

	uint64_t start_ns = monotonic_ns();

	for (uint64_t n = 0; n < count; n++) {
		char text[32];
		int length = snprintf(text, sizeof(text), "n=%" PRIu64 "\n", n);

		if (per_second)
			sleep_until(start_ns + n * SECOND_NS / per_second);
		if (write(fd, text, length) != length)
			err(1, "writing marker %" PRIu64, n);
	}
	return 0;
}
