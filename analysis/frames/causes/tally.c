#include "analysis/frames/causes/tally.h"

#include <stdbool.h>

void tally_add(struct tally *tally, const void *owner, uint64_t amount)
{
	if (!amount)
		return;
	if (!tally->shares) {
		tally->shares = g_array_new(false, false, sizeof(struct share));
		tally->places = g_hash_table_new(NULL, NULL);
	}

	unsigned int place = GPOINTER_TO_UINT(g_hash_table_lookup(tally->places, owner));

	if (!place) {
		g_array_append_val(tally->shares, ((struct share){ .owner = owner }));
		place = tally->shares->len;
		g_hash_table_insert(tally->places, (void *)owner, GUINT_TO_POINTER(place));
	}
	g_array_index(tally->shares, struct share, place - 1).amount += amount;
	tally->total += amount;
}

uint64_t tally_amount(const struct tally *tally, const void *owner)
{
	const unsigned int place =
		tally->places ? GPOINTER_TO_UINT(g_hash_table_lookup(tally->places, owner)) : 0;

	return place ? g_array_index(tally->shares, struct share, place - 1).amount : 0;
}

static int compare_shares(const void *a, const void *b)
{
	const struct share *left = a, *right = b;

	return (left->amount < right->amount) - (left->amount > right->amount);
}

struct share tally_rank(struct tally *tally, size_t rank)
{
	if (!tally->shares || rank >= tally->shares->len)
		return (struct share){ 0 };
	if (tally->places) {
		g_clear_pointer(&tally->places, g_hash_table_unref);
		g_array_sort(tally->shares, compare_shares);
	}
	return g_array_index(tally->shares, struct share, rank);
}

void tally_deinit(struct tally *tally)
{
	g_clear_pointer(&tally->shares, g_array_unref);
	g_clear_pointer(&tally->places, g_hash_table_unref);
}
