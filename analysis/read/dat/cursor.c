/* The events of a trace.dat: the pages of every CPU of every buffer, merged by time. */
#include "analysis/read/dat/file.h"
#include "common/trace/record.h"
#include "common/util/turns.h"

enum {
	COMMON_FIELDS_SIZE = 8,
	READ_AHEAD = 128 << 10,
	READ_AHEAD_TOTAL = 8 << 20,
};

struct stream {
	struct dat_pages pages;
	uint64_t read_to;
	uint8_t *block;
	size_t block_size, filled, taken;
	struct page_reader reader;
	struct page_event next;
	bool started, loss;
	uint64_t lost, last_ns;
	uint64_t page_ts, earlier_page_ts; /* of the last two pages that were believed */
	uint64_t limit_ts;                 /* an event of this page that is later is damaged */
	const char *damage;                /* why events are missing since damage_ts, or NULL */
	uint64_t damage_ts;
};

struct dat_cursor {
	struct cursor cursor;
	struct trace *trace;
	struct dat_scale scale;
	const struct event_type **types, *unknown; /* by id */
	/* Those of ringtap's own events come first, since at equal times they describe the rest. */
	struct stream *streams;
	size_t stream_count;
	struct turns turns; /* of the streams that have a next event */
	bool primed, met_unknown;
	bool is_inspecting, skips_merging;
};

static inline uint64_t to_ns(const struct dat_cursor *cursor, uint64_t ts)
{
	const struct dat_scale scale = cursor->scale;
	const uint64_t offset = cursor->trace->info.offset_ns;

	if (scale.multiplier && scale.shift <= 32)
		ts = ((ts & UINT32_MAX) * scale.multiplier >> scale.shift) +
		     ((ts >> 32) * scale.multiplier << (32 - scale.shift));
	/* The highest time is the end of every window. */
	return (int64_t)offset < 0 && ts < -offset ? 0 : MIN(ts + offset, UINT64_MAX - 1);
}

static void begin_damage(struct stream *stream, uint64_t since_ts, const char *reason)
{
	if (stream->damage)
		return;
	stream->damage = reason;
	stream->damage_ts = since_ts;
}

static void add_gap(const struct dat_cursor *cursor, const struct stream *stream, struct gap gap)
{
	gap.cpu = (int32_t)stream->pages.cpu;
	gap.buffer = cursor->trace->buffers->pdata[stream->pages.buffer];
	if (cursor->is_inspecting)
		trace_add_gap(cursor->trace, gap);
}

static void end_damage(struct dat_cursor *cursor, struct stream *stream, uint64_t end_ns)
{
	const char *reason = TAKE(stream->damage);

	if (strcmp(reason, GAP_TRUNCATION) == 0)
		trace_warn(cursor->trace,
			   "it is truncated; the events that it still holds were read");
	else
		trace_warn(cursor->trace, "CPU %u has damaged pages, whose events are missing",
			   stream->pages.cpu);
	add_gap(cursor, stream,
		(struct gap){ stream->damage_ts ? to_ns(cursor, stream->damage_ts) : 0, end_ns,
			      .reason = reason });
}

static void end_stream(struct dat_cursor *cursor, struct stream *stream)
{
	if (stream->pages.is_cut) {
		begin_damage(stream, stream->page_ts, GAP_TRUNCATION);
		stream->damage = GAP_TRUNCATION;
	}
	if (stream->damage)
		end_damage(cursor, stream, UINT64_MAX);
	if (stream->loss)
		add_gap(cursor, stream,
			(struct gap){ stream->last_ns, UINT64_MAX, .lost = stream->lost,
				      .reason = GAP_OVERFLOW });
}

/* The time of a page that has not been taken yet, from 0 for the next; 0 if there is none. */
static uint64_t time_ahead(const struct stream *stream, size_t pages)
{
	const size_t at = stream->taken + pages * stream->pages.page_size;
	uint8_t bytes[8] = { 0 };

	if (at + sizeof(bytes) <= stream->filled)
		return record_load(stream->block + at, sizeof(bytes), stream->reader.swapped);
	extent_read(&stream->pages.extent, stream->read_to - stream->filled + at, bytes,
		    sizeof(bytes));
	return record_load(bytes, sizeof(bytes), stream->reader.swapped);
}

/* The kernel clears what follows a page's records, so a record there was cut off by damage. */
static bool has_stray_record(const struct dat_cursor *cursor, struct page_reader reader,
			     const uint8_t *page_end)
{
	struct page_event stray;

	reader.next = reader.end;
	reader.end = page_end;
	return !reader.lost && page_reader_next(&reader, &stray) &&
	       stray.size >= COMMON_FIELDS_SIZE &&
	       cursor->types[record_load(stray.data, 2, reader.swapped)];
}

/*
 * Pages have no checksum, but a CPU's pages follow each other in time. One that is out of line
 * with its neighbours is damaged; if they all step back, so did the clock.
 */
static void check_page(const struct dat_cursor *cursor, struct stream *stream,
		       const uint8_t *page_end)
{
	struct page_reader *reader = &stream->reader;
	const uint64_t next_ts = time_ahead(stream, 0);
	const bool order_resumes = next_ts && next_ts >= stream->page_ts;

	stream->limit_ts = order_resumes ? MAX(next_ts, time_ahead(stream, 1)) : UINT64_MAX;
	if (reader->ts == 0 && reader->next == reader->end) {
		begin_damage(stream, stream->page_ts, GAP_DAMAGE);
	} else if (reader->ts > stream->limit_ts ||
		   (reader->ts < stream->page_ts && (order_resumes || !next_ts))) {
		begin_damage(stream, stream->earlier_page_ts, GAP_DAMAGE);
		reader->next = reader->end;
	} else {
		stream->earlier_page_ts = TAKE_VALUE(stream->page_ts, reader->ts);
		reader->corrupt |= has_stray_record(cursor, *reader, page_end);
	}
}

static int next_page(struct dat_cursor *cursor, struct stream *stream, struct error *err)
{
	struct page_layout layout = cursor->trace->dat_header->layout;
	const uint8_t *page;

	layout.size = stream->pages.page_size;
	if (stream->taken >= stream->filled) {
		ssize_t got;

		if (!stream->block)
			stream->block = g_try_malloc(stream->block_size);
		got = stream->block ? extent_read(&stream->pages.extent, stream->read_to,
						  stream->block, stream->block_size)
				    : -1;
		if (got <= 0)
			return got < 0 ? error_errno(err, "reading") : 0;
		memset(stream->block + got, 0, roundup(got, layout.size) - got);
		stream->read_to += got;
		stream->filled = got;
		stream->taken = 0;
	}
	page = stream->block + stream->taken;
	stream->taken += layout.size;
	page_reader_init(&stream->reader, &layout, page);
	check_page(cursor, stream, page + layout.size);
	/* The file may end inside the page. */
	stream->reader.corrupt |= stream->reader.end > stream->block + stream->filled;
	stream->reader.end = MIN(stream->reader.end, stream->block + stream->filled);
	stream->loss |= stream->reader.loss;
	stream->lost += stream->reader.lost;
	return 1;
}

static inline bool is_sound(const struct dat_cursor *cursor, const struct stream *stream)
{
	const struct page_event *event = &stream->next;

	/* No kernel gives an event the id 0. */
	return event->size >= COMMON_FIELDS_SIZE && event->ts <= stream->limit_ts &&
	       (event->data[0] || event->data[1] || cursor->types[0]);
}

/* Returns 1 with stream->next filled in, 0 at its end, or a negative error. */
static inline int advance(struct dat_cursor *cursor, struct stream *stream, struct error *err)
{
	for (;;) {
		int result;

		if (page_reader_next(&stream->reader, &stream->next)) {
			if (!is_sound(cursor, stream)) {
				stream->reader.corrupt = true;
				stream->reader.next = stream->reader.end;
				continue;
			}
			if (stream->damage)
				end_damage(cursor, stream, to_ns(cursor, stream->next.ts));
			return 1;
		}
		/* The fault may lie well before the record at which it shows. */
		if (TAKE_VALUE(stream->reader.corrupt, false))
			begin_damage(stream, stream->page_ts, GAP_DAMAGE);
		result = next_page(cursor, stream, err);
		if (result == 0)
			end_stream(cursor, stream);
		if (result <= 0)
			return result;
	}
}

static int prime(struct dat_cursor *cursor, struct error *err)
{
	cursor->primed = true;
	cursor->turns.count = 0;
	for (size_t i = 0; i < cursor->stream_count; i++) {
		struct stream *stream = &cursor->streams[i];
		int result;

		*stream = (struct stream){ stream->pages, .block = stream->block,
					   .block_size = stream->block_size };
		result = advance(cursor, stream, err);
		if (result < 0)
			return result;
		if (result)
			turns_add(&cursor->turns, (struct turn){ stream->next.ts, stream });
	}
	return 0;
}

static void note_loss(const struct dat_cursor *cursor, struct stream *stream, struct event *event)
{
	event->lost = TAKE_VALUE(stream->lost, 0);
	event->after_eviction =
		!stream->started && coverage_is_eviction(&cursor->trace->coverage, event->lost);
	event->after_loss = !event->after_eviction;
	event->loss_start_ns = stream->started ? stream->last_ns : cursor->trace->coverage.start_ns;
	stream->loss = false;
}

static void give(struct dat_cursor *cursor, struct stream *stream)
{
	const bool swapped = stream->reader.swapped;
	const uint8_t *data = stream->next.data;
	struct event *event = &cursor->cursor.event;

	*event = (struct event){
		.ts_ns = MAX(to_ns(cursor, stream->next.ts), stream->last_ns),
		.type = cursor->types[record_load(data, 2, swapped)],
		.tid = (int32_t)record_load(data + 4, 4, swapped),
		.cpu = stream->pages.cpu,
		.buffer = stream->pages.buffer,
		.flags = data[2],
		.preempt_count = data[3],
		.data = data,
		.size = stream->next.size,
	};
	if (!event->type) {
		event->type = cursor->unknown;
		if (!TAKE_VALUE(cursor->met_unknown, true))
			trace_warn(cursor->trace,
				   "it has no format for some events, which are called 'unknown'");
	}
	if (stream->loss)
		note_loss(cursor, stream, event);
	stream->started = true;
	stream->last_ns = event->ts_ns;
}

static int dat_next(struct cursor *base, struct error *err)
{
	struct dat_cursor *cursor = (struct dat_cursor *)base;
	struct turns *turns = &cursor->turns;

	if (!cursor->primed) {
		if (prime(cursor, err) < 0)
			return error_result(err);
	} else if (turns->count) {
		struct stream *stream = turns->heap[0].source;
		const int result = advance(cursor, stream, err);

		if (result < 0)
			return result;
		if (!result)
			turns_remove_first(turns);
		else if (!cursor->skips_merging)
			turns_replace_first(turns, (struct turn){ stream->next.ts, stream });
	}
	if (turns->count == 0)
		return 0;
	give(cursor, turns->heap[0].source);
	return 1;
}

static int dat_inspect(struct cursor *base, bool in_order, struct error *err)
{
	struct dat_cursor *cursor = (struct dat_cursor *)base;
	int result;

	cursor->is_inspecting = true;
	cursor->skips_merging = !in_order;
	result = dat_next(base, err);
	cursor->is_inspecting = cursor->skips_merging = false;
	return result;
}

static void dat_rewind(struct cursor *base)
{
	((struct dat_cursor *)base)->primed = false;
}

static void dat_free(struct cursor *base)
{
	struct dat_cursor *cursor = (struct dat_cursor *)base;

	for (size_t i = 0; i < cursor->stream_count; i++)
		g_free(cursor->streams[i].block);
	g_free(cursor->streams);
	g_free(cursor->turns.heap);
	g_free(cursor->types);
	g_free(cursor);
}

static void add_streams(struct dat_cursor *cursor, const struct dat_file *file, bool own)
{
	for (guint i = 0; i < file->pages->len; i++) {
		const struct dat_pages pages = g_array_index(file->pages, struct dat_pages, i);
		const size_t share = MIN(READ_AHEAD, READ_AHEAD_TOTAL / file->pages->len);

		if (own == (strcmp(file->trace->buffers->pdata[pages.buffer], "ringtap") == 0))
			cursor->streams[cursor->stream_count++] =
				(struct stream){ pages,
						 .block_size = MAX(share / pages.page_size, 1) *
							       pages.page_size };
	}
}

struct cursor *dat_cursor_new(const struct dat_file *file, bool own_buffer_only)
{
	struct dat_cursor *cursor = g_new(struct dat_cursor, 1);
	struct trace *trace = file->trace;

	*cursor = (struct dat_cursor){
		.cursor = { .next = dat_next,
			    .inspect = dat_inspect,
			    .rewind = dat_rewind,
			    .free = dat_free },
		.trace = trace,
		.scale = file->scale,
		.types = g_new0(const struct event_type *, UINT16_MAX + 1),
		.unknown = file->unknown,
		.streams = g_new(struct stream, file->pages->len),
		.turns.heap = g_new(struct turn, file->pages->len),
	};
	for (uint32_t i = 0; i < trace_type_count(trace); i++) {
		const struct event_type *type = trace_type_at(trace, i);

		if (type != file->unknown && !cursor->types[type->id])
			cursor->types[type->id] = type;
	}
	add_streams(cursor, file, true);
	if (!own_buffer_only)
		add_streams(cursor, file, false);
	return &cursor->cursor;
}
