/* What the workloads share: numbers from the command line, and time. */
#pragma once

#include <ctype.h>
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

/* Ends the program with a usage error unless `text` is a decimal number. */
static inline uint64_t parse_number(const char *text)
{
	char *end;
	uint64_t number = strtoull(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end)
		errx(2, "'%s' is not a number", text);
	return number;
}

static inline uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* Makes no system call when the time has passed, so that high rates can be kept. */
static inline void sleep_until(uint64_t time_ns)
{
	struct timespec time = { .tv_sec = time_ns / SECOND_NS, .tv_nsec = time_ns % SECOND_NS };

	while (monotonic_ns() < time_ns)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}
