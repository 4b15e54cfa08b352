/* A recorder that keeps nothing: splices pages to /dev/null at the watermark. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "tests/support/programs/workload.h"

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: splice TRACE_PIPE_RAW...");

	const int count = argc - 1, null = open("/dev/null", O_WRONLY);
	struct pollfd *rings = calloc(count, sizeof(*rings));
	int through[2];

	if (!rings || null < 0 || pipe(through) < 0)
		err(1, "preparing");
	for (int i = 0; i < count; i++) {
		rings[i] = (struct pollfd){ open(argv[i + 1], O_RDONLY | O_NONBLOCK), POLLIN, 0 };
		if (rings[i].fd < 0)
			err(1, "opening %s", argv[i + 1]);
	}
	while (poll(rings, count, -1) > 0) {
		for (int i = 0; i < count; i++) {
			ssize_t size;

			while (rings[i].revents & POLLIN &&
			       (size = splice(rings[i].fd, NULL, through[1], NULL, 1 << 16,
					      SPLICE_F_NONBLOCK)) > 0)
				splice(through[0], NULL, null, NULL, size, 0);
		}
	}
	err(1, "waiting for pages");
}
