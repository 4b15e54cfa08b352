/*
 * Draws frames as a game would: a slice named "frame" and a counter in the top-level trace_marker,
 * a fence, and a page flip. Prints the vblank that showed each frame. Needs the emulated device.
 */
#include <stdarg.h>

#include "tests/support/programs/display.h"
#include "tests/support/programs/workload.h"

#define MARKER_PATH "/sys/kernel/tracing/trace_marker"
#define DRAW_NS (2 * MILLISECOND_NS)
#define GPU_NS (3 * MILLISECOND_NS)

/* Like real programs, it carries on when nobody is tracing and the write fails. */
static __attribute__((format(printf, 2, 3))) void mark(int fd, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
}

static void spin(uint64_t duration_ns)
{
	uint64_t end_ns = monotonic_ns() + duration_ns;

	while (monotonic_ns() < end_ns)
		continue;
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 3)
		errx(2, "usage: flip FRAMES [HZ]");

	uint64_t frames = parse_number(argv[1]);
	int marker = open(MARKER_PATH, O_WRONLY | O_CLOEXEC);
	int pid = getpid();
	struct display display;

	if (marker < 0)
		err(1, "opening " MARKER_PATH);
	display_open(&display, argc == 3 ? parse_number(argv[2]) : 60);

	for (unsigned frame = 0; frame < frames; frame++) {
		int buffer = (frame + 1) % DISPLAY_BUFFERS;

		mark(marker, "B|%d|frame", pid);
		mark(marker, "C|%d|number|%u", pid, frame);
		mark(marker, "B|%d|draw", pid);
		spin(DRAW_NS);
		mark(marker, "E|%d", pid);

		uint32_t fence = display_attach_fence(&display, buffer);

		display_queue_flip(&display, buffer);
		sleep_until(monotonic_ns() + GPU_NS);
		display_signal_fence(&display, fence);
		mark(marker, "E|%d", pid);
		printf("%u\n", display_await_flip(&display));
	}
	return 0;
}
