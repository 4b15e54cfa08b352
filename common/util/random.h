#pragma once

#include <stdint.h>
#include <sys/random.h>
#include <unistd.h>

/* For a name that is unlikely to be taken. No secret: early in a boot it is only the process id. */
static inline uint32_t random_suffix(void)
{
	uint32_t number;

	return getrandom(&number, sizeof(number), GRND_NONBLOCK) < 0 ? (uint32_t)getpid() : number;
}
