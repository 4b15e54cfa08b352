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
	/* Each in one store, so that a page's commit word is never half written. */
	const uint16_t half = swapped ? bswap_16(value) : value;
	const uint32_t word = swapped ? bswap_32(value) : value;
	const uint64_t wide = swapped ? bswap_64(value) : value;

	switch (size) {
	case 2:
		memcpy(at, &half, size);
		break;
	case 4:
		memcpy(at, &word, size);
		break;
	case 8:
		memcpy(at, &wide, size);
		break;
	default:
		*(uint8_t *)at = value;
	}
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
