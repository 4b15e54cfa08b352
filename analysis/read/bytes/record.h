/* Integers as a traced kernel stored them. */
#pragma once

#include <byteswap.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline uint64_t record_load(const void *at, unsigned int size, bool swapped)
{
	uint16_t half;
	uint32_t word;
	uint64_t wide;

	switch (size) {
	case 2:
		memcpy(&half, at, size);
		return swapped ? bswap_16(half) : half;
	case 4:
		memcpy(&word, at, size);
		return swapped ? bswap_32(word) : word;
	case 8:
		memcpy(&wide, at, size);
		return swapped ? bswap_64(wide) : wide;
	default:
		return *(const uint8_t *)at;
	}
}

static inline void record_store(void *at, unsigned int size, bool swapped, uint64_t value)
{
	const bool big_endian = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != swapped;

	for (unsigned int i = 0; i < size; i++)
		((uint8_t *)at)[big_endian ? size - 1 - i : i] = value >> (8 * i);
}

static inline uint64_t truncate_to(uint64_t value, unsigned int size)
{
	return value & (UINT64_MAX >> (64 - 8 * size));
}

static inline uint64_t sign_extend(uint64_t value, unsigned int size)
{
	const uint64_t sign = UINT64_C(1) << (8 * size - 1);

	return (truncate_to(value, size) ^ sign) - sign;
}
