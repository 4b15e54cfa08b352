/* Each writer's incremental state. */
#include "analysis/read/perfetto/reading.h"

enum {
	ENTRY_OVERHEAD = 64,
	SEQUENCE_OVERHEAD = 1024,
};

static guint interned_hash(const void *pointer)
{
	const struct interned *entry = pointer;

	return g_int64_hash(&entry->id) * 61 + entry->table;
}

static gboolean interned_equal(const void *left, const void *right)
{
	const struct interned *a = left, *b = right;

	return a->id == b->id && a->table == b->table;
}

struct sequence *sequence_of(struct reading *reading, uint32_t id)
{
	struct sequence *sequence = g_hash_table_lookup(reading->sequences, GUINT_TO_POINTER(id));

	if (sequence)
		return sequence;
	sequence = g_new(struct sequence, 1);
	*sequence = (struct sequence){
		id,
		.interned = g_hash_table_new_full(interned_hash, interned_equal, g_free, NULL),
		.sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
	};
	g_hash_table_insert(reading->sequences, GUINT_TO_POINTER(id), sequence);
	reading->state_bytes += SEQUENCE_OVERHEAD;
	return sequence;
}

void sequence_free(void *pointer)
{
	struct sequence *sequence = pointer;

	g_hash_table_unref(sequence->interned);
	g_hash_table_unref(sequence->sums);
	g_clear_pointer(&sequence->clocks, g_array_unref);
	g_free((char *)sequence->defaults.data);
	g_free(sequence);
}

static gboolean forget(void *entry, UNUSED void *same, void *reading)
{
	((struct reading *)reading)->state_bytes -=
		((struct interned *)entry)->message.length + ENTRY_OVERHEAD;
	return true;
}

void sequence_clear(struct reading *reading, struct sequence *sequence)
{
	g_hash_table_foreach_remove(sequence->interned, forget, reading);
	g_hash_table_remove_all(sequence->sums);
	g_free((char *)sequence->defaults.data);
	sequence->defaults = (struct span){ 0 };
	sequence->has_state = true;
}

void sequence_intern(struct reading *reading, struct sequence *sequence, struct span data)
{
	struct proto_field field;

	while (proto_next(&data, &field)) {
		const uint64_t id = proto_find(field.bytes, INTERNED_ID).value;
		struct interned *entry = interned_find(sequence, field.number, id);

		if (entry)
			forget(entry, NULL, reading);
		entry = g_malloc(sizeof(*entry) + field.bytes.length);
		*entry = (struct interned){ id, field.number,
					    .message = { (const char *)(entry + 1),
							 field.bytes.length } };
		memcpy(entry + 1, field.bytes.data, field.bytes.length);
		g_hash_table_add(sequence->interned, entry);
		reading->state_bytes += field.bytes.length + ENTRY_OVERHEAD;
	}
}

struct interned *interned_find(const struct sequence *sequence, uint32_t table, uint64_t id)
{
	return g_hash_table_lookup(sequence->interned, &(struct interned){ id, table });
}

struct span interned_text(const struct sequence *sequence, uint32_t table, uint64_t id)
{
	const struct interned *entry = interned_find(sequence, table, id);

	return entry ? proto_find(entry->message, INTERNED_STRING).bytes : span_of("");
}
