/* Brings every clock onto the trace's own, by the snapshots that read several at once. */
#include "analysis/read/perfetto/reading.h"

enum {
	CLOCK_IS_INCREMENTAL = 3,
	CLOCK_UNIT = 4,
	/* The ids between these belong to one sequence. */
	FIRST_SEQUENCE_CLOCK = 64,
	LAST_SEQUENCE_CLOCK = 127,
	MAX_HOPS = 4,
	MAX_SNAPSHOT_CLOCKS = 64,
};

struct clock_reading {
	uint32_t id;
	bool is_incremental;
	uint64_t ns, unit_ns;
};

/* One moment, on some clock and on the trace's. */
struct anchor {
	uint64_t own_ns, trace_ns;
};

struct sequence_clock {
	struct clock_reading reading; /* of an incremental one, `ns` is its latest time */
	struct anchor anchor;
};

struct clocks {
	uint32_t primary;
	GArray *readings;    /* of global clocks, with one of id 0 after each snapshot */
	GHashTable *anchors; /* by clock: an array, in order */
};

struct clocks *clocks_new(void)
{
	struct clocks *clocks = g_new0(struct clocks, 1);

	clocks->readings = g_array_new(false, true, sizeof(struct clock_reading));
	clocks->anchors = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return clocks;
}

void clocks_free(struct clocks *clocks)
{
	g_array_unref(clocks->readings);
	g_hash_table_unref(clocks->anchors);
	g_free(clocks);
}

static bool is_of_sequence(uint32_t id)
{
	return id >= FIRST_SEQUENCE_CLOCK && id <= LAST_SEQUENCE_CLOCK;
}

static size_t parse_snapshot(struct span snapshot,
			     struct clock_reading readings[MAX_SNAPSHOT_CLOCKS])
{
	struct proto_field field;
	size_t count = 0;

	while (count < MAX_SNAPSHOT_CLOCKS && proto_next(&snapshot, &field)) {
		const uint32_t id = proto_find(field.bytes, SNAPSHOT_CLOCK_ID).value;
		const uint64_t unit_ns = proto_find(field.bytes, CLOCK_UNIT).value ?: 1;

		if (field.number == SNAPSHOT_CLOCK && id)
			readings[count++] = (struct clock_reading){
				id, proto_find(field.bytes, CLOCK_IS_INCREMENTAL).value,
				proto_find(field.bytes, SNAPSHOT_CLOCK_TIME).value * unit_ns,
				unit_ns
			};
	}
	return count;
}

void clocks_learn(struct reading *reading, const struct packet *packet)
{
	struct clock_reading readings[MAX_SNAPSHOT_CLOCKS];
	const size_t count = parse_snapshot(packet->data, readings);
	struct clocks *clocks = reading->clocks;
	const guint start = clocks->readings->len;

	clocks->primary = clocks->primary ?: proto_find(packet->data, SNAPSHOT_PRIMARY).value;
	for (size_t i = 0; i < count; i++)
		if (!is_of_sequence(readings[i].id))
			g_array_append_val(clocks->readings, readings[i]);
	/* One clock alone ties nothing. */
	g_array_set_size(clocks->readings,
			 clocks->readings->len > start + 1 ? clocks->readings->len + 1 : start);
	reading->state_bytes += (clocks->readings->len - start) * 2 * sizeof(*readings);
}

static uint64_t from_anchor(struct anchor anchor, uint64_t own_ns)
{
	const int64_t ns = (int64_t)(anchor.trace_ns + (own_ns - anchor.own_ns));

	return MAX(ns, 0);
}

/* By the latest snapshot at or before that time, or else the first. */
static bool convert_global(const struct clocks *clocks, uint32_t clock, uint64_t *ns)
{
	if (clock == clocks->primary)
		return true;

	const GArray *anchors = g_hash_table_lookup(clocks->anchors, GUINT_TO_POINTER(clock));
	size_t low = 0, high = anchors ? anchors->len : 0;

	if (!anchors)
		return false;
	while (high - low > 1) {
		const size_t middle = low + (high - low) / 2;

		*(g_array_index(anchors, struct anchor, middle).own_ns <= *ns ? &low : &high) =
			middle;
	}
	*ns = from_anchor(g_array_index(anchors, struct anchor, low), *ns);
	return true;
}

/* The snapshot's moment on the trace's clock, if any of its clocks tells. */
static bool time_of(const struct clocks *clocks, const struct clock_reading *readings, size_t count,
		    uint64_t *ns)
{
	bool is_known = false;

	for (size_t i = 0; i < count; i++) {
		uint64_t converted = readings[i].ns;

		if ((!is_known || readings[i].id == clocks->primary) &&
		    convert_global(clocks, readings[i].id, &converted)) {
			*ns = converted;
			is_known = true;
		}
	}
	return is_known;
}

static int by_own_time(const void *a, const void *b)
{
	return COMPARE(((const struct anchor *)a)->own_ns, ((const struct anchor *)b)->own_ns);
}

static gboolean adopt(void *clock, void *anchors, void *clocks)
{
	g_array_sort(anchors, by_own_time);
	g_hash_table_insert(((struct clocks *)clocks)->anchors, clock, anchors);
	return true;
}

/* Anchors the clocks that share a snapshot with one that is known. */
static void reach_further(struct clocks *clocks)
{
	const struct clock_reading *all = (const void *)clocks->readings->data;
	g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
	uint64_t trace_ns;

	for (size_t start = 0, end; start < clocks->readings->len; start = end + 1) {
		for (end = start; all[end].id;)
			end++;
		if (!time_of(clocks, all + start, end - start, &trace_ns))
			continue;
		for (size_t i = start; i < end; i++) {
			void *key = GUINT_TO_POINTER(all[i].id);
			const struct anchor anchor = { all[i].ns, trace_ns };

			if (g_hash_table_contains(clocks->anchors, key))
				continue;
			if (!g_hash_table_contains(found, key))
				g_hash_table_insert(found, key,
						    g_array_new(false, false, sizeof(anchor)));
			g_array_append_val((GArray *)g_hash_table_lookup(found, key), anchor);
		}
	}
	g_hash_table_foreach_remove(found, adopt, clocks);
}

const char *clocks_settle(struct clocks *clocks)
{
	static const char *const names[] = { [BUILTIN_REALTIME] = "realtime",
					     [BUILTIN_MONO] = "mono",
					     [BUILTIN_MONO_RAW] = "mono_raw",
					     [BUILTIN_BOOT] = "boot" };

	clocks->primary = clocks->primary ?: BUILTIN_BOOT;
	for (int hop = 0; hop < MAX_HOPS; hop++)
		reach_further(clocks);
	return (clocks->primary < ARRAY_SIZE(names) ? names[clocks->primary] : NULL) ?: "other";
}

static struct sequence_clock *clock_of(const struct sequence *sequence, uint32_t id)
{
	for (guint i = 0; sequence && sequence->clocks && i < sequence->clocks->len; i++)
		if (g_array_index(sequence->clocks, struct sequence_clock, i).reading.id == id)
			return &g_array_index(sequence->clocks, struct sequence_clock, i);
	return NULL;
}

void clocks_read(struct reading *reading, const struct packet *packet)
{
	struct clock_reading readings[MAX_SNAPSHOT_CLOCKS];
	const size_t count = parse_snapshot(packet->data, readings);
	struct sequence *sequence = packet->sequence;
	uint64_t trace_ns;

	if (!time_of(reading->clocks, readings, count, &trace_ns))
		return;
	for (size_t i = 0; i < count; i++) {
		const struct sequence_clock clock = { readings[i], { readings[i].ns, trace_ns } };
		struct sequence_clock *known = clock_of(sequence, readings[i].id);

		if (!is_of_sequence(readings[i].id))
			continue;
		if (!sequence->clocks)
			sequence->clocks = g_array_new(false, false, sizeof(clock));
		if (known)
			*known = clock;
		else
			g_array_append_val(sequence->clocks, clock);
	}
}

bool clocks_convert(const struct clocks *clocks, struct sequence *sequence, uint32_t id,
		    uint64_t *time)
{
	/* Without any snapshot, there is only one clock to be on. */
	if (!is_of_sequence(id))
		return !id || convert_global(clocks, id, time) || !clocks->readings->len;

	struct sequence_clock *clock = clock_of(sequence, id);

	if (!clock)
		return false;
	*time *= clock->reading.unit_ns;
	if (clock->reading.is_incremental)
		*time = clock->reading.ns += *time;
	*time = from_anchor(clock->anchor, *time);
	return true;
}
