#include "analysis/frames/causes/tally.h"

#include <stdbool.h>

enum {
	FEW = 8 /* owners, among which a search is faster than a table */
};

static struct share *find(const struct tally *tally, const void *owner)
{
	struct share *shares = tally->shares ? (struct share *)tally->shares->data : NULL;
	const size_t place =
		tally->places ? GPOINTER_TO_SIZE(g_hash_table_lookup(tally->places, owner)) : 0;

	for (size_t i = 0; shares && i < MIN(tally->shares->len, FEW); i++)
		if (shares[i].owner == owner)
			return &shares[i];
	return shares && place ? &shares[place - 1] : NULL;
}

void tally_add(struct tally *tally, const void *owner, uint64_t amount)
{
	struct share *known = find(tally, owner);

	tally->total += amount;
	if (known)
		known->amount += amount;
	if (known || !amount)
		return;
	if (!tally->shares)
		tally->shares = g_array_sized_new(false, false, sizeof(struct share), FEW);
	g_array_append_val(tally->shares, ((struct share){ .owner = owner, .amount = amount }));
	if (tally->shares->len <= FEW)
		return;
	if (!tally->places)
		tally->places = g_hash_table_new(NULL, NULL);
	g_hash_table_insert(tally->places, (void *)owner, GSIZE_TO_POINTER(tally->shares->len));
}

uint64_t tally_amount(const struct tally *tally, const void *owner)
{
	const struct share *known = find(tally, owner);

	return known ? known->amount : 0;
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
	if (!tally->is_ranked)
		g_array_sort(tally->shares, compare_shares);
	tally->is_ranked = true;
	return g_array_index(tally->shares, struct share, rank);
}

void tally_deinit(struct tally *tally)
{
	g_clear_pointer(&tally->shares, g_array_unref);
	g_clear_pointer(&tally->places, g_hash_table_unref);
}
