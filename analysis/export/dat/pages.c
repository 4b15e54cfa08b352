#include "analysis/export/dat/pages.h"

#include <errno.h>

#include "analysis/read/bytes/bounds.h"
#include "common/trace/record.h"

void dat_page_set_init(struct dat_page_set *set, struct page_layout layout, uint32_t buffers,
		       uint32_t cpus)
{
	const size_t runs = (size_t)buffers * cpus, share = MIN(256 * KIB, 16 * MIB / runs);

	*set = (struct dat_page_set){ layout, buffers, cpus, g_new0(struct dat_run, runs),
				      .block_size = MAX(share / layout.size, 1) * layout.size };
}

void dat_page_set_deinit(struct dat_page_set *set)
{
	for (size_t i = 0; i < (size_t)set->buffers * set->cpus; i++) {
		if (set->runs[i].chunks)
			g_array_unref(set->runs[i].chunks);
		g_free(set->runs[i].block);
	}
	g_free(set->runs);
	spool_deinit(&set->spool);
}

static int flush(struct dat_page_set *set, struct dat_run *run, struct error *err)
{
	const struct dat_chunk chunk = { set->spool.size, TAKE_VALUE(run->filled, 0) };

	g_array_append_val(run->chunks, chunk);
	run->bytes += chunk.size;
	return spool_write(&set->spool, run->block, chunk.size, err);
}

static void close_page(const struct page_layout *layout, struct dat_run *run)
{
	uint8_t *commit = run->writer.page + 8;

	if (TAKE_VALUE(run->uncounted_loss, false))
		record_store(commit, layout->long_size, layout->swapped,
			     record_load(commit, layout->long_size, layout->swapped) | PAGE_LOSS);
	run->filled += layout->size;
}

static int turn_page(struct dat_page_set *set, struct dat_run *run, struct error *err)
{
	if (run->block) {
		close_page(&set->layout, run);
	} else {
		set->memory += set->block_size;
		run->block =
			set->memory <= LIMIT_PAGE_MEMORY ? g_try_malloc(set->block_size) : NULL;
		if (!run->block)
			return error_set(err, ENOMEM, "out of memory for a page of each CPU");
		run->chunks = g_array_new(FALSE, FALSE, sizeof(struct dat_chunk));
		run->writer.layout = set->layout;
	}
	if (run->filled == set->block_size && flush(set, run, err) < 0)
		return error_result(err);
	page_writer_begin(&run->writer, run->block + run->filled);
	return 0;
}

int dat_page_set_add(struct dat_page_set *set, const struct event *event, struct error *err)
{
	struct dat_run *run = &set->runs[(size_t)event->buffer * set->cpus + event->cpu];
	const struct page_event record = { event->ts_ns, event->data, event->size };
	const bool marked = event->after_loss || event->after_eviction;

	if (run->block && !marked && page_writer_add(&run->writer, &record))
		return 0;
	if (turn_page(set, run, err) < 0)
		return error_result(err);
	run->uncounted_loss = marked && !event->lost;
	run->writer.pending_lost += marked ? event->lost : 0;
	if (!page_writer_add(&run->writer, &record))
		return error_set(err, EINVAL, "an event of %u bytes fits no page", event->size);
	return 0;
}

int dat_page_set_finish(struct dat_page_set *set, struct error *err)
{
	for (size_t i = 0; i < (size_t)set->buffers * set->cpus; i++) {
		if (!set->runs[i].block)
			continue;
		close_page(&set->layout, &set->runs[i]);
		if (flush(set, &set->runs[i], err) < 0)
			return error_result(err);
	}
	return 0;
}

int dat_page_set_read(struct dat_page_set *set, struct dat_chunk chunk, void *data,
		      struct error *err)
{
	struct extent extent;

	if (spool_extent(&set->spool, chunk.offset, &extent, err) < 0)
		return error_result(err);
	if (extent_read(&extent, 0, data, chunk.size) != (ssize_t)chunk.size)
		return error_errno(err, "reading a temporary file");
	return 0;
}
