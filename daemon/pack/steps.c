#include "daemon/pack/steps.h"

static inline uint32_t noise_bits(uint32_t length)
{
	return MAX(length, 2) - 2;
}

void steps_split(const struct column *steps, struct column *parts)
{
	uint8_t *noise = parts[PART_NOISE].at, *symbols = parts[PART_SYMBOLS].at;
	uint8_t *low = parts[PART_LOW_NUMBERS].at, *high = parts[PART_HIGH_NUMBERS].at;
	uint64_t pending = 0;
	uint32_t pending_bits = 0;

	for (const uint8_t *at = steps->start, *end = steps->at; at < end;) {
		const struct step step = step_at(at);
		const uint32_t length = 31 - __builtin_clz(step.delta << 1 | 1);
		const uint32_t bits = noise_bits(length);
		const bool has_number = step.token == TOKEN_KNOWN;
		uint64_t word;
		uint16_t number;

		*symbols++ = step.token | length << 2 | (step.delta >> bits & 1) << 7;
		pending |= (uint64_t)(step.delta & ((1U << bits) - 1)) << pending_bits;
		pending_bits += bits;
		word = htole64(pending);
		memcpy(noise, &word, sizeof(word));
		noise += pending_bits / 8;
		pending >>= pending_bits & ~7U;
		pending_bits %= 8;

		/* Without a branch: which steps have a number is hard to predict. */
		memcpy(&number, at + step.size, sizeof(number));
		*low = number;
		*high = number >> 8;
		low += has_number;
		high += has_number;
		at += step.size + has_number * sizeof(number);
	}
	parts[PART_NOISE].at = noise + (pending_bits > 0);
	parts[PART_SYMBOLS].at = symbols;
	parts[PART_LOW_NUMBERS].at = low;
	parts[PART_HIGH_NUMBERS].at = high;
}

bool steps_join(struct column *steps, struct column *parts)
{
	const struct column *noise = &parts[PART_NOISE], *symbols = &parts[PART_SYMBOLS];
	struct column *low = &parts[PART_LOW_NUMBERS], *high = &parts[PART_HIGH_NUMBERS];
	const size_t noise_size = noise->end - noise->start;
	size_t bit = 0;

	for (const uint8_t *symbol = symbols->start; symbol < symbols->end; symbol++) {
		const uint32_t token = *symbol & 3, length = *symbol >> 2 & 31;
		const uint32_t bits = noise_bits(length);
		const uint32_t top = (length >= 2) << 1 | *symbol >> 7;
		uint64_t word;

		if (length > RECORD_DELTA_BITS || bit + bits > 8 * noise_size ||
		    steps->at >= steps->end)
			return false;
		memcpy(&word, noise->start + bit / 8, sizeof(word));
		steps->at = put_step(steps->at, token,
				     top << bits | (le64toh(word) >> bit % 8 & ((1U << bits) - 1)));
		bit += bits;
		if (token != TOKEN_KNOWN)
			continue;
		if (low->at == low->end || high->at == high->end)
			return false;
		steps->at = mempcpy(steps->at, &(uint16_t){ *low->at++ | *high->at++ << 8 }, 2);
	}
	return steps->at <= steps->end && howmany(bit, 8) == noise_size && low->at == low->end &&
	       high->at == high->end;
}
