#include "analysis/read/bytes/sorter.h"

#include <errno.h>
#include <glib.h>

#include "common/util/turns.h"
#include "common/util/units.h"

#define BATCH_BYTES (8 * MIB)
#define READ_AHEAD (32 * KIB)

struct place {
	uint64_t ts_ns;
	size_t offset;
};

/* A sorted batch in the temporary file. */
struct run {
	struct extent extent;
	uint64_t read_to;
	uint8_t *block;
	size_t capacity, filled, taken;
};

struct sorter {
	/* The records that are not in the file. After the finish: all, or none. */
	uint8_t *batch;
	size_t used, capacity;
	GArray *places;
	guint position;

	struct spool spool;
	GArray *runs;
	struct turns turns; /* of the runs that have a next record */
	bool is_primed, has_failed;
	struct error failure;
};

static size_t whole_size(const struct sorted_record *record)
{
	return sizeof(*record) + ((record->size + (size_t)7) & ~(size_t)7);
}

struct sorter *sorter_new(void)
{
	struct sorter *sorter = g_new0(struct sorter, 1);

	sorter->places = g_array_new(false, false, sizeof(struct place));
	sorter->runs = g_array_new(false, true, sizeof(struct run));
	return sorter;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	for (guint i = 0; i < sorter->runs->len; i++)
		g_free(g_array_index(sorter->runs, struct run, i).block);
	g_array_unref(sorter->runs);
	g_array_unref(sorter->places);
	spool_deinit(&sorter->spool);
	g_free(sorter->turns.heap);
	g_free(sorter->batch);
	g_free(sorter);
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct place *)a)->ts_ns, ((const struct place *)b)->ts_ns);
}

static const struct sorted_record *record_in_batch(const struct sorter *sorter, guint position)
{
	return (const void *)(sorter->batch +
			      g_array_index(sorter->places, struct place, position).offset);
}

static int write_batch(struct sorter *sorter, struct error *err)
{
	const uint64_t start = sorter->spool.size;
	struct run run = { 0 };

	g_array_sort(sorter->places, by_time);
	for (guint i = 0; i < sorter->places->len; i++) {
		const struct sorted_record *record = record_in_batch(sorter, i);

		if (spool_write(&sorter->spool, record, whole_size(record), err) < 0)
			return error_result(err);
	}
	if (spool_extent(&sorter->spool, start, &run.extent, err) < 0)
		return error_result(err);
	g_array_append_val(sorter->runs, run);
	return 0;
}

static void spill(struct sorter *sorter)
{
	sorter->has_failed = sorter->has_failed || write_batch(sorter, &sorter->failure) < 0;
	sorter->used = 0;
	g_array_set_size(sorter->places, 0);
}

void *sorter_add(struct sorter *sorter, struct sorted_record record)
{
	const size_t size = whole_size(&record);

	if (sorter->used && sorter->used + size > BATCH_BYTES)
		spill(sorter);
	if (sorter->used + size > sorter->capacity) {
		sorter->capacity = MAX(sorter->used + size, MIN(2 * sorter->capacity, BATCH_BYTES));
		sorter->batch = g_realloc(sorter->batch, sorter->capacity);
	}

	const struct place place = { record.ts_ns, sorter->used };
	uint8_t *start = sorter->batch + place.offset;

	g_array_append_val(sorter->places, place);
	sorter->used += size;
	memset(start + size - sizeof(uint64_t), 0, sizeof(uint64_t));
	return mempcpy(start, &record, sizeof(record));
}

int sorter_finish(struct sorter *sorter, struct error *err)
{
	if (sorter->runs->len) {
		spill(sorter);
		g_free(TAKE(sorter->batch));
		g_array_unref(TAKE_VALUE(sorter->places, g_array_new(false, false, 1)));
		sorter->turns.heap = g_new(struct turn, sorter->runs->len);
	}
	g_array_sort(sorter->places, by_time);
	*err = sorter->has_failed ? sorter->failure : *err;
	return sorter->has_failed ? error_result(err) : 0;
}

void sorter_rewind(struct sorter *sorter)
{
	sorter->position = 0;
	sorter->is_primed = false;
}

static const struct sorted_record *head_of(const struct run *run)
{
	return (const void *)(run->block + run->taken);
}

static bool refill(struct run *run, size_t needed)
{
	const size_t left = run->filled - run->taken;

	if (left)
		memmove(run->block, run->block + run->taken, left);
	if (needed > run->capacity) {
		run->capacity = MAX(needed, READ_AHEAD);
		run->block = g_realloc(run->block, run->capacity);
	}

	const ssize_t got =
		extent_read(&run->extent, run->read_to, run->block + left, run->capacity - left);

	run->read_to += MAX(got, 0);
	run->filled = left + MAX(got, 0);
	run->taken = 0;
	return run->filled >= needed;
}

static bool holds(struct run *run, size_t needed)
{
	return run->filled - run->taken >= needed || refill(run, needed);
}

/* Returns 1 if the run has a next record, 0 at its end, or an error. */
static int load_head(struct run *run, struct error *err)
{
	if (run->taken == run->filled && run->read_to == run->extent.size)
		return 0;
	if (!holds(run, sizeof(struct sorted_record)) || !holds(run, whole_size(head_of(run))))
		return error_errno(err, "reading a temporary file");
	return 1;
}

static int prime(struct sorter *sorter, struct error *err)
{
	sorter->is_primed = true;
	sorter->turns.count = 0;
	for (guint i = 0; i < sorter->runs->len; i++) {
		struct run *run = &g_array_index(sorter->runs, struct run, i);
		int result;

		run->read_to = run->filled = run->taken = 0;
		if ((result = load_head(run, err)) < 0)
			return result;
		if (result)
			turns_add(&sorter->turns, (struct turn){ head_of(run)->ts_ns, run });
	}
	return 0;
}

static int advance(struct sorter *sorter, struct error *err)
{
	struct run *run = sorter->turns.heap[0].source;
	int result;

	run->taken += whole_size(head_of(run));
	if ((result = load_head(run, err)) == 0)
		turns_remove_first(&sorter->turns);
	else if (result > 0)
		turns_replace_first(&sorter->turns, (struct turn){ head_of(run)->ts_ns, run });
	return MIN(result, 0);
}

int sorter_next(struct sorter *sorter, const struct sorted_record **record, struct error *err)
{
	if (!sorter->runs->len) {
		if (sorter->position == sorter->places->len)
			return 0;
		*record = record_in_batch(sorter, sorter->position++);
		return 1;
	}
	if ((!sorter->is_primed    ? prime(sorter, err)
	     : sorter->turns.count ? advance(sorter, err)
				   : 0) < 0)
		return error_result(err);
	if (sorter->turns.count)
		*record = head_of(sorter->turns.heap[0].source);
	return sorter->turns.count > 0;
}
