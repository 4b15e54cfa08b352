/*
 * The method PACK_SPARSE takes COLUMN_STEPS apart, so that what is not noise can be entropy coded.
 * Each step gives a symbol: from the lowest bit, its token (2 bits), the number of significant bits
 * of its delta (5 bits), and the second of those. The bits below that are noise.
 */
#pragma once

#include "daemon/pack/columns.h"

enum part_id {
	PART_NOISE, /* bits, from the lowest of each byte */
	PART_SYMBOLS,
	PART_LOW_NUMBERS, /* the two bytes of each number that follows a TOKEN_KNOWN */
	PART_HIGH_NUMBERS,
	PART_COUNT,
};

/* Appends to the parts. Each needs room for as many bytes as the steps have, and the slack. */
void steps_split(const struct column *steps, struct column *parts);
/* Appends to the steps. Returns false unless the parts fit each other, and the steps' room. */
bool steps_join(struct column *steps, struct column *parts);
