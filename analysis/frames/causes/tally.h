/* Amounts by owner, for finding who had the most. Equal amounts keep the order of their arrival. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct share {
	const void *owner; /* may be NULL */
	uint64_t amount;
};

struct tally {
	GArray *shares;
	GHashTable *places; /* of the owners after the first few */
	bool is_ranked;
	uint64_t total;
};

/* A zeroed struct is an empty tally. */
void tally_add(struct tally *tally, const void *owner, uint64_t amount);
/* Only before the first tally_rank(). */
uint64_t tally_amount(const struct tally *tally, const void *owner);
/* The share that ranks `rank` from 0, or an empty one. Add nothing afterwards. */
struct share tally_rank(struct tally *tally, size_t rank);
void tally_deinit(struct tally *tally);
