#pragma once

#include <stdint.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* For a name that is unlikely to be taken. No secret: early in a boot it comes from the time. */
static inline uint32_t random_suffix(void)
{
	struct timespec now;
	uint32_t number;

	if (getrandom(&number, sizeof(number), GRND_NONBLOCK) >= 0)
		return number;
	clock_gettime(CLOCK_REALTIME, &now);
	return (uint32_t)(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec) ^ (uint32_t)getpid();
}
