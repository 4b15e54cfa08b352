/*
 * Stands in for a program that draws, and prints when it presents. It calls the eglSwapBuffers of a
 * library, or its own. This file is also built as such a library.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "tests/support/programs/workload.h"

typedef unsigned int swap_function(void *display, void *surface);

swap_function eglSwapBuffers;

unsigned int eglSwapBuffers(void *display, void *surface)
{
	return display != surface;
}

int main(int argc, char **argv)
{
	if (argc != 3 && argc != 4)
		errx(2, "usage: presenter COUNT PER_SECOND [LIBRARY]");

	const uint64_t count = parse_number(argv[1]), per_second = parse_number(argv[2]);
	swap_function *volatile swap = eglSwapBuffers;

	if (argc == 4) {
		void *library = dlopen(argv[3], RTLD_NOW);

		if (!library || !(swap = dlsym(library, "eglSwapBuffers")))
			errx(1, "%s", dlerror());
	}
	setlinebuf(stdout);
	for (uint64_t n = 0, start_ns = monotonic_ns(); n < count; n++) {
		sleep_until(start_ns + n * SECOND_NS / per_second);

		const uint64_t before_ns = monotonic_ns();

		swap(NULL, (void *)42);
		printf("%" PRIu64 " %" PRIu64 "\n", before_ns, monotonic_ns());
	}
	return 0;
}
