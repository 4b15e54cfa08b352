#include "daemon/store/event_writer.h"

#include <errno.h>

#include "daemon/store/stage.h"

enum {
	STAGE_BYTES = 64 * 1024
};

struct event_writer {
	struct stage stage;
	struct stream *stream;
	struct page_writer page;
};

int event_writer_new(struct store *store, enum buffer_id buffer, uint32_t cpu,
		     struct event_writer **out, struct error *err)
{
	CLEANUP(freep) struct event_writer *writer = calloc(1, sizeof(*writer));
	const uint32_t pages =
		MIN(store_chunk_pages(store), howmany(STAGE_BYTES, store->layout.size));

	if (!writer)
		return error_set(err, ENOMEM, "out of memory for a stream");
	writer->stream = store_stream(store, buffer, cpu);
	writer->page =
		(struct page_writer){ .layout = store->layout, .ts = writer->stream->view.last_ts };
	if (stage_init(&writer->stage, store, writer->stream->name, pages, err) < 0) {
		stage_deinit(&writer->stage);
		return error_result(err);
	}
	*out = TAKE(writer);
	return 0;
}

void event_writer_free(struct event_writer *writer)
{
	if (!writer)
		return;
	event_writer_flush(writer);
	stage_deinit(&writer->stage);
	free(writer);
}

void event_writer_flush(struct event_writer *writer)
{
	if (!writer->stage.stream)
		return;
	if (writer->page.length)
		stage_keep_pages(&writer->stage, 1);
	stage_commit(&writer->stage);
}

static void begin_page(struct event_writer *writer)
{
	struct stage *stage = &writer->stage;

	if (stage->stream && stage->count + 1 == stage->capacity)
		event_writer_flush(writer);
	if (!stage->stream)
		stage_begin(stage, writer->stream);
	else if (writer->page.length)
		stage_keep_pages(stage, 1);
	page_writer_begin(&writer->page, stage_page(stage));
}

static bool add_to_page(struct event_writer *writer, const struct page_event *event)
{
	uint64_t *pending_lost = &writer->stream->view.pending_lost;
	bool added;

	writer->page.pending_lost = *pending_lost;
	added = page_writer_add(&writer->page, event);
	*pending_lost = writer->page.pending_lost;
	return added;
}

void event_writer_add(struct event_writer *writer, const struct page_event *event)
{
	if (writer->stage.stream && add_to_page(writer, event))
		return;
	begin_page(writer);
	if (!add_to_page(writer, event))
		event_writer_lose(writer, 1);
}

void event_writer_lose(struct event_writer *writer, uint64_t count)
{
	writer->stream->view.pending_lost += count;
}
