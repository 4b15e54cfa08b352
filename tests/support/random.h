/* Seeded random numbers that are the same on every machine, so that a failure can be repeated. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

struct random {
	unsigned short state[3];
};

static inline struct random random_from_seed(uint32_t seed)
{
	return (struct random){ { 0x330e, seed, seed >> 16 } };
}

static inline uint32_t random_u32(struct random *random)
{
	return jrand48(random->state);
}

static inline uint32_t random_below(struct random *random, uint32_t limit)
{
	return (uint64_t)random_u32(random) * limit >> 32;
}

static inline void random_fill(struct random *random, uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = random_below(random, 256);
}
