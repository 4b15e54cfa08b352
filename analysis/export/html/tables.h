/*
 * The data of the page: tables, written in blocks as they fill. viewer/page/data.js reads them, and
 * as a page carries its own reader, the two may change together freely.
 *
 * A block is a <script> element that holds base64 of deflated bytes, so no text of a trace is ever
 * seen by the HTML parser. Those of the table `strings` are NUL-terminated texts. Any other has its
 * columns one after the other, each in the encoding that `data-columns` names:
 *
 *   int     a zigzag varint
 *   time    an int: the difference from the row before, or in a block's first from the origin
 *   offset  an int: a time as its difference from the row's first column
 *   real    a little-endian double
 */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "analysis/model/model.h"
#include "common/util/error.h"

/* tables.c lists the columns of each. */
enum table {
	TABLE_ARGS,
	TABLE_THREADS,
	TABLE_RUNS,
	TABLE_FILTERED,
	TABLE_IDLES,
	TABLE_STATES,
	TABLE_SLICES,
	TABLE_SERIES,
	TABLE_POINTS,
	TABLE_VBLANKS,
	TABLE_FLIPS,
	TABLE_FENCE_WAITS,
	TABLE_FENCE_SIGNALS,
	TABLE_JOBS,
	TABLE_LOSSES,
	TABLE_EVENTS,
	TABLE_SAMPLES,
	TABLE_STACKS,
	TABLE_FRAME_SERIES,
	TABLE_FRAMES,
	TABLE_STEPS,
	TABLE_FINDINGS,
	TABLE_TRACE, /* written last, so the page can tell that it is whole */
	TABLE_COUNT,
};

/* A cell that refers to no row. */
enum {
	NO_ROW = -1
};

struct tables;

/* Times are stored as nanoseconds since `origin_ns`. */
struct tables *tables_new(FILE *out, uint64_t origin_ns);
void tables_free(struct tables *tables);
DEFINE_CLEANUP(struct tables *, tables_free)

/* Adds a row, given a cell for each column, and evaluates to its index. */
#define TABLES_ADD(tables, table, ...)                                                             \
	({                                                                                         \
		const int64_t cells_[] = { __VA_ARGS__ };                                          \
		tables_add(tables, table, cells_, ARRAY_SIZE(cells_));                             \
	})
int64_t tables_add(struct tables *tables, enum table id, const int64_t *cells, size_t count);
int64_t tables_row_count(const struct tables *tables, enum table table);

/* TABLE_THREADS has the model's threads, in their order. */
static inline int64_t thread_cell(const struct thread *thread)
{
	return thread ? (int64_t)thread->index : NO_ROW;
}

/* Of the thread that held a tid at that time; a tid of 0 is none. */
static inline int64_t tid_cell(struct model *model, int32_t tid, uint64_t ts_ns)
{
	return tid ? thread_cell(model_add_thread_at(model, tid, ts_ns)) : NO_ROW;
}

/* A context and a seqno are text, since a JavaScript number cannot hold 64 bits. */
#define FENCE_ID_FORMAT "%" PRIu64 ":%" PRIu64

/* The cell of a `real` column. */
static inline int64_t real_cell(double value)
{
	int64_t cell;

	memcpy(&cell, &value, sizeof(cell));
	return cell;
}

/* The cell of a text; equal texts get equal cells. */
int64_t tables_name(struct tables *tables, const char *text);
int64_t tables_namef(struct tables *tables, const char *format, ...) PRINTF(2);
/* The same for a text that seldom repeats, which is not remembered. It ends at its first NUL. */
int64_t tables_text(struct tables *tables, const char *text, size_t length);

/* Adds a row to TABLE_ARGS. Other rows refer to a run of those. */
void tables_add_arg(struct tables *tables, const char *key, const char *format, ...) PRINTF(3);

/* Writes what is left. */
int tables_finish(struct tables *tables, struct error *err);
