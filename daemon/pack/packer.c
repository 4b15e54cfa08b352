/*
 * A body is its columns in order, each after a 32-bit word in our byte order: the number of bytes
 * that follow, times two, plus one if they are a zstd frame. With PACK_SPARSE, the parts of the
 * steps stand in the place of that column.
 */
#include "daemon/pack/packer.h"

#include <errno.h>
#include <sys/mman.h>
#include <zstd.h>

#include "daemon/pack/steps.h"

/* zstd takes 10 microseconds or more to set up its tables, which short columns do not repay. */
#define MIN_COMPRESSED_COLUMN 64
#define MIN_COMPRESSED_SHARE 4 /* as a divisor of the steps' size */
/* With events this far apart, packing them harder takes under a thousandth of a CPU. */
#define SPARSE_INTERVAL_NS 20000
#define MIN_SPARSE_EVENTS 128 /* to repay the tables */

enum {
	AREAS = COLUMN_COUNT + PART_COUNT
};

struct packer {
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	/* The columns, then the body. Sized for the worst case; only what is used becomes resident.
	 */
	uint8_t *memory;
	size_t memory_size;
	struct history history;
};

struct packer *packer_new(void)
{
	return calloc(1, sizeof(struct packer));
}

static void release_memory(struct packer *packer)
{
	if (packer->memory)
		munmap(TAKE(packer->memory), TAKE_VALUE(packer->memory_size, 0));
}

void packer_free(struct packer *packer)
{
	if (!packer)
		return;
	ZSTD_freeCCtx(packer->compressor);
	ZSTD_freeDCtx(packer->decompressor);
	release_memory(packer);
	free(packer);
}

/* Lays out empty columns, and then parts, for `count` pages, and returns the place for a body, or
 * NULL. */
static uint8_t *prepare(struct packer *packer, const struct page_layout *layout, uint32_t count,
			struct column *columns, struct error *err)
{
	const uint64_t raw = (uint64_t)count * layout->size;
	const size_t size = 2 * AREAS * (raw + COLUMN_SLACK);
	uint8_t *at;

	if (raw > PACK_MAX_RAW_BYTES) {
		error_format(err, EINVAL, "%u pages of %u bytes are too many for one chunk", count,
			     layout->size);
		return NULL;
	}
	if (size > packer->memory_size) {
		release_memory(packer);
		at = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (at == MAP_FAILED) {
			error_format(err, ENOMEM, "out of memory");
			return NULL;
		}
		madvise(at, size, MADV_NOHUGEPAGE);
		packer->memory = at;
		packer->memory_size = size;
	}
	at = packer->memory;
	for (int id = 0; id < AREAS; id++) {
		columns[id] = (struct column){ at, at, at + raw };
		at = columns[id].end + COLUMN_SLACK;
	}
	return at;
}

/* Returns the end of what it wrote. A column that zstd cannot shrink is kept as it is. */
static uint8_t *store_column(struct packer *packer, const struct column *column,
			     size_t least_compressed, uint8_t *to)
{
	const size_t size = column->at - column->start;
	uint32_t word = size * 2;

	if (size >= MAX(least_compressed, MIN_COMPRESSED_COLUMN)) {
		const size_t frame = ZSTD_compressCCtx(packer->compressor, to + sizeof(word), size,
						       column->start, size, 1);

		if (!ZSTD_isError(frame))
			word = frame * 2 + 1;
	}
	to = mempcpy(to, &word, sizeof(word));
	if (word % 2 == 0)
		memcpy(to, column->start, size);
	return to + word / 2;
}

static bool load_column(struct packer *packer, struct column *column, const uint8_t **from,
			const uint8_t *end)
{
	const size_t room = column->end - column->start;
	uint32_t word;
	size_t size;

	if ((size_t)(end - *from) < sizeof(word))
		return false;
	word = page_u32(*from, false);
	*from += sizeof(word);
	size = word / 2;
	if (size > (size_t)(end - *from) || size > room)
		return false;
	if (word % 2)
		size = ZSTD_decompressDCtx(packer->decompressor, column->start, room, *from, size);
	else
		memcpy(column->start, *from, size);
	if (ZSTD_isError(size))
		return false;
	*from += word / 2;
	column->end = column->start + size;
	return true;
}

static uint8_t *store_split_steps(struct packer *packer, struct column *columns, uint8_t *to)
{
	struct column *parts = columns + COLUMN_COUNT;

	steps_split(&columns[COLUMN_STEPS], parts);
	for (int id = 0; id < PART_COUNT; id++)
		to = store_column(packer, &parts[id], id == PART_NOISE ? SIZE_MAX : 0, to);
	return to;
}

static bool load_split_steps(struct packer *packer, struct column *columns, const uint8_t **from,
			     const uint8_t *end)
{
	struct column *steps = &columns[COLUMN_STEPS], *parts = columns + COLUMN_COUNT;

	for (int id = 0; id < PART_COUNT; id++)
		if (!load_column(packer, &parts[id], from, end))
			return false;
	if (!steps_join(steps, parts))
		return false;
	*steps = (struct column){ steps->start, steps->start, steps->at };
	return true;
}

static bool is_sparse(const struct packed *packed)
{
	return packed->events >= MIN_SPARSE_EVENTS &&
	       (packed->last_ts - packed->first_ts) / packed->events >= SPARSE_INTERVAL_NS;
}

int packer_pack(struct packer *packer, const struct page_layout *layout, const uint8_t *pages,
		uint32_t count, const struct pack_observer *observer, struct packed *out,
		struct error *err)
{
	struct column columns[AREAS];
	const struct column *steps = &columns[COLUMN_STEPS];
	uint8_t *body = prepare(packer, layout, count, columns, err), *end;
	size_t least_compressed = 0;

	if (!body)
		return error_result(err);
	if (!packer->compressor)
		packer->compressor = ZSTD_createCCtx();
	if (!packer->compressor)
		return error_set(err, ENOMEM, "out of memory");

	*out = (struct packed){ .method = PACK_RECORDS, .body = body };
	columns_from_pages(columns, &packer->history, layout, pages, count, observer, out);
	if (is_sparse(out)) {
		out->method = PACK_SPARSE;
		end = store_split_steps(packer, columns, body);
	} else {
		least_compressed = (steps->at - steps->start) / MIN_COMPRESSED_SHARE;
		end = store_column(packer, steps, SIZE_MAX, body);
	}
	for (int id = COLUMN_STEPS + 1; id < COLUMN_COUNT; id++)
		end = store_column(packer, &columns[id], least_compressed, end);
	out->size = end - body;
	return 0;
}

int packer_unpack(struct packer *packer, enum pack_method method, const struct page_layout *layout,
		  const uint8_t *body, size_t size, uint8_t *pages, uint32_t count,
		  struct error *err)
{
	const uint8_t *end = body + size;
	struct column columns[AREAS];
	bool intact;

	if (!prepare(packer, layout, count, columns, err))
		return error_result(err);
	if (!packer->decompressor)
		packer->decompressor = ZSTD_createDCtx();
	if (!packer->decompressor)
		return error_set(err, ENOMEM, "out of memory");

	if (method == PACK_SPARSE)
		intact = load_split_steps(packer, columns, &body, end);
	else
		intact = method == PACK_RECORDS &&
			 load_column(packer, &columns[COLUMN_STEPS], &body, end);
	for (int id = COLUMN_STEPS + 1; intact && id < COLUMN_COUNT; id++)
		intact = load_column(packer, &columns[id], &body, end);
	if (!intact || body != end ||
	    !columns_to_pages(columns, &packer->history, layout, pages, count))
		return error_set(err, EBADMSG, "the chunk is damaged");
	return 0;
}
