#include "daemon/store/store.h"

#include <errno.h>
#include <fcntl.h>

#include "common/util/units.h"
#include "daemon/store/catalog.h"
#include "daemon/store/pins.h"
#include "daemon/store/snapshot.h"
#include "daemon/store/stage.h"
#include "daemon/util/log.h"

#define MIN_TABLE_BYTES (4 * MIB)
#define MAX_TABLE_BYTES (32 * MIB)

enum {
	CHUNK_RAW_BYTES = 256 * 1024,
	MIN_CHUNKS_HELD = 8,
};

static int open_journal(struct store *store, struct journal *journal, const char *name,
			const struct inventory *inventory, struct error *err)
{
	return journal_open(journal, store->dir, name, inventory_find(inventory, name).size, err);
}

static int open_journals(int dir, int stage_dir, const struct inventory *inventory,
			 struct store **out, struct error *err)
{
	struct store *store = *out = calloc(1, sizeof(*store));

	if (!store) {
		closep(&dir);
		closep(&stage_dir);
		return error_set(err, ENOMEM, "out of memory for a store");
	}
	store->dir = dir;
	store->stage_dir = stage_dir;
	store->catalog.fd = store->spare_catalog.fd = store->ledger.fd = store->threads.fd = -1;
	store->policy.limit_bytes = UINT64_MAX;
	if (open_journal(store, &store->catalog, STORE_CATALOG, inventory, err) < 0 ||
	    open_journal(store, &store->spare_catalog, STORE_SPARE_CATALOG, inventory, err) < 0 ||
	    open_journal(store, &store->ledger, STORE_LEDGER, inventory, err) < 0)
		return error_result(err);
	return open_journal(store, &store->threads, STORE_THREADS, inventory, err);
}

static int init_streams(struct store *store, struct error *err)
{
	store->reader.layout = store->layout;
	store->streams = calloc(store_stream_count(store), sizeof(*store->streams));
	if (!store->streams)
		return error_set(err, ENOMEM, "out of memory for a store");
	for (size_t i = 0; i < store_stream_count(store); i++)
		stream_init(&store->streams[i], i / store->cpus, i % store->cpus);
	return 0;
}

int store_create(int dir, int stage_dir, const struct page_layout *layout, uint32_t cpus,
		 struct store **out, struct error *err)
{
	CLEANUP(store_freep) struct store *store = NULL;

	if (open_journals(dir, stage_dir, &(struct inventory){ 0 }, &store, err) < 0)
		return error_result(err);
	store->layout = *layout;
	store->cpus = cpus;
	if (catalog_begin(store, err) < 0 || init_streams(store, err) < 0)
		return error_result(err);
	*out = TAKE(store);
	return 0;
}

int store_load(int dir, int stage_dir, const struct inventory *inventory, bool is_thorough,
	       struct store **out, struct error *err)
{
	CLEANUP(store_freep) struct store *store = NULL;

	if (open_journals(dir, stage_dir, inventory, &store, err) < 0 ||
	    catalog_restore(store, err) < 0 || init_streams(store, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < store_stream_count(store); i++) {
		struct stream *stream = &store->streams[i];

		if (stream_load(stream, dir, inventory, is_thorough, &store->reader, err) < 0)
			return error_result(err);
		store->held_bytes += stream_held_bytes(stream);
		store->horizon = MAX(store->horizon, stream->view.horizon);
	}
	store->horizon = MAX(store->horizon, inventory->horizon);
	*out = TAKE(store);
	return 0;
}

void store_recover(struct store *store, uint64_t now_ns)
{
	for (size_t i = 0; i < store_stream_count(store); i++) {
		struct stream *stream = &store->streams[i];

		store->held_bytes -= stream_held_bytes(stream);
		stream_drop_torn_end(stream);
		store->held_bytes += stream_held_bytes(stream);
		if (stream->has_lost_header && stream->view.last_ts < now_ns)
			ledger_put_gap(store, buffer_subject(i / store->cpus),
				       "the start of a file in the store is damaged",
				       MAX(stream->view.last_ts, 1), now_ns);
	}
	stage_recover_all(store, now_ns);
}

static int survey_journal(struct journal *journal, struct error *err)
{
	struct journal_view view = journal_borrow_view(journal);
	const int result = journal_view_survey(&view, &journal->sound_bytes, err);

	journal->is_damaged = view.is_damaged || result == -EBADMSG;
	return result == -EBADMSG ? 0 : result;
}

int store_survey(struct store *store, struct error *err)
{
	for (size_t i = 0; i < store_stream_count(store); i++)
		if (stream_survey(&store->streams[i], true, &store->reader, err) < 0)
			return error_result(err);
	if (survey_journal(&store->catalog, err) < 0 ||
	    survey_journal(&store->spare_catalog, err) < 0 ||
	    survey_journal(&store->ledger, err) < 0 || survey_journal(&store->threads, err) < 0)
		return error_result(err);
	store->is_suspect = false;
	return 0;
}

int store_take_inventory(const struct store *store, struct inventory *inventory, struct error *err)
{
	const struct journal *const journals[] = { &store->catalog, &store->spare_catalog,
						   &store->ledger, &store->threads };
	int result = 0;

	inventory->horizon = store->horizon;
	for (size_t i = 0; result == 0 && i < store_stream_count(store); i++)
		result = stream_add_to_inventory(&store->streams[i], inventory, err);
	for (size_t i = 0; result == 0 && i < ARRAY_SIZE(journals); i++) {
		const bool is_catalog = i < 2;
		const uint64_t size = journal_due_size(journals[i]);

		/* While the others are open, compacting may yet shorten them. */
		result = inventory_add(inventory, journals[i]->name,
				       is_catalog || journals[i]->fd < 0 ? size : MIN(size, 1), 0,
				       err);
	}
	if (result < 0)
		inventory_deinit(inventory);
	return result;
}

void store_close(struct store *store)
{
	for (size_t i = 0; store->streams && i < store_stream_count(store); i++)
		closep(&store->streams[i].view.fd);
	closep(&store->catalog.fd);
	closep(&store->spare_catalog.fd);
	closep(&store->ledger.fd);
	closep(&store->threads.fd);
	closep(&store->stage_dir);
	event_ids_deinit(&store->ids);
	mention_rules_deinit(&store->rules);
	mention_set_deinit(&store->mentions);
	chunk_reader_deinit(&store->reader);
}

void store_free(struct store *store)
{
	if (!store)
		return;
	for (struct snapshot *snapshot = store->snapshots; snapshot; snapshot = snapshot->next)
		snapshot->store = NULL;
	store_close(store);
	for (size_t i = 0; store->streams && i < store_stream_count(store); i++)
		stream_view_deinit(&store->streams[i].view);
	closep(&store->dir);
	free(store->streams);
	free(store);
}

uint64_t store_last_ts(const struct store *store, enum buffer_id buffer)
{
	uint64_t last = 0;

	for (uint32_t cpu = 0; cpu < store->cpus; cpu++)
		last = MAX(last, store_stream(store, buffer, cpu)->view.last_ts);
	return last;
}

uint32_t store_chunk_pages(const struct store *store)
{
	const uint64_t bytes = MIN(store->policy.limit_bytes / MIN_CHUNKS_HELD, CHUNK_RAW_BYTES);

	return MAX(bytes / store->layout.size, 1);
}

uint64_t store_thread_table_bytes(uint64_t limit_bytes)
{
	return MIN(MAX(limit_bytes / 4, MIN_TABLE_BYTES), MAX_TABLE_BYTES);
}

uint64_t store_journal_bytes(const struct store *store)
{
	return store->catalog.size + store->spare_catalog.size + store->ledger.size +
	       store->threads.size;
}

void store_report(struct store *store, const struct error *err)
{
	if (!store->failing)
		log_warning("%s", err->message);
	store->failing = true;
}

static struct stream *stream_ending_first(const struct store *store)
{
	struct stream *first = NULL;

	for (size_t i = 0; i < store_stream_count(store); i++) {
		struct stream *stream = &store->streams[i];

		if (stream_held_bytes(stream) &&
		    (!first || stream->head_last_ts < first->head_last_ts))
			first = stream;
	}
	return first;
}

/* Also evicts chunks that came late and lie wholly behind the horizon. */
static void evict_down_to(struct store *store, uint64_t bytes)
{
	struct stream *stream;
	struct error err;

	while ((stream = stream_ending_first(store)) &&
	       (store->held_bytes > bytes || stream->head_last_ts <= store->horizon)) {
		const uint64_t held = stream_held_bytes(stream);
		int result = stream_evict(stream, &err);

		if (result == -EBADMSG) {
			store->is_suspect = true;
			result = stream_survey(stream, true, &store->reader, &err)
					 ?: stream_evict(stream, &err);
		}
		if (result < 0) {
			store_report(store, &err);
			break;
		}
		store->held_bytes -= held - stream_held_bytes(stream);
		store->horizon = MAX(store->horizon, stream->view.horizon);
		pins_reclaim(store, stream);
	}
	pins_enforce_limit(store);
}

static void enforce_limit(struct store *store)
{
	if (store->policy.evicts)
		evict_down_to(store, store->policy.limit_bytes);
	else if (store->held_bytes >= store->policy.limit_bytes && store->policy.must_stop)
		store->policy.must_stop(store->policy.context, &(struct error){ .code = EFBIG });
}

void store_set_policy(struct store *store, const struct store_policy *policy)
{
	store->policy = *policy;
	enforce_limit(store);
}

static int add_chunk(struct store *store, struct stream *stream, struct chunk *chunk,
		     const uint8_t *body, struct error *err)
{
	int result = stream_append(stream, store->dir, chunk, store->mentions.items, body, err);

	/* A ring on a full file system makes do with less, unless readers pin what it would free.
	 */
	if (result == -ENOSPC && store->policy.evicts && !store->snapshots) {
		const uint64_t wanted = 2 * chunk_size(chunk) + 4 * (uint64_t)getpagesize();

		evict_down_to(store, store->held_bytes - MIN(store->held_bytes, wanted));
		result = stream_append(stream, store->dir, chunk, store->mentions.items, body, err);
	}
	if (result == 0)
		store->held_bytes += chunk_size(chunk);
	return result;
}

static void observe_payload(void *context, const uint8_t *data, uint32_t size)
{
	struct store *store = context;

	mention_rules_apply(&store->rules, data, size, &store->mentions);
}

static int pack_and_add(struct store *store, struct stream *stream, const uint8_t *pages,
			struct chunk *chunk, struct error *err)
{
	const struct pack_observer observer = { observe_payload, store };
	struct packed packed;

	/* Only that buffer has the events of modules and probes. */
	if (stream < store_stream(store, BUFFER_MAIN, 0) + store->cpus)
		pages = event_ids_renumber(&store->ids, &store->layout, pages, chunk->pages);
	if (!pages || (!store->reader.packer && !(store->reader.packer = packer_new())))
		return error_set(err, ENOMEM, "out of memory for packing");
	mention_set_clear(&store->mentions);
	if (packer_pack(store->reader.packer, &store->layout, pages, chunk->pages, &observer,
			&packed, err) < 0)
		return error_result(err);
	if (store->mentions.failed)
		return error_set(err, ENOMEM, "out of memory for packing");
	chunk->first_ts = packed.events ? packed.first_ts : stream->view.last_ts;
	chunk->last_ts = MAX(packed.last_ts, stream->view.last_ts);
	chunk->events = packed.events;
	chunk->mention_count = store->mentions.count;
	chunk->body_size = packed.size;
	chunk->method = packed.method;
	return add_chunk(store, stream, chunk, packed.body, err);
}

static uint64_t count_events(const struct page_layout *layout, const uint8_t *pages, uint32_t count)
{
	struct page_reader reader;
	struct page_event event;
	uint64_t events = 0;

	for (uint32_t i = 0; i < count; i++)
		for (page_reader_init(&reader, layout, pages + (size_t)i * layout->size);
		     page_reader_next(&reader, &event);)
			events++;
	return events;
}

void store_append(struct store *store, struct stream *stream, const uint8_t *pages, uint32_t count)
{
	struct chunk chunk = { .pages = count };
	struct page_reader reader;
	struct error err;

	for (uint32_t i = 0; i < count; i++) {
		page_reader_init(&reader, &store->layout, pages + (size_t)i * store->layout.size);
		chunk.lost += reader.lost;
		if (i == 0)
			chunk.leading_lost = reader.lost;
	}
	if (store->observer.pages && count)
		store->observer.pages(store->observer.context, stream - store->streams, pages,
				      count);
	if (pack_and_add(store, stream, pages, &chunk, &err) == 0) {
		store->failing = false;
		enforce_limit(store);
		return;
	}
	stream->view.pending_lost += chunk.lost + count_events(&store->layout, pages, count);
	store_report(store, &err);
	if (!store->policy.evicts && store->policy.must_stop)
		store->policy.must_stop(store->policy.context, &err);
}

/* Finds the stream whose last chunk begins last. */
static struct stream *stream_beginning_last(const struct store *store, struct chunk *last)
{
	struct stream *found = NULL;

	for (size_t i = 0; i < store_stream_count(store); i++) {
		const struct stream_view *view = &store->streams[i].view;
		struct stream_span span;
		struct error err;

		if (view->head < view->tail && stream_view_last_span(view, &span, &err) == 0 &&
		    !span.is_damaged && (!found || span.chunk.first_ts > last->first_ts)) {
			found = &store->streams[i];
			*last = span.chunk;
		}
	}
	return found;
}

uint64_t store_trim_to_limit(struct store *store, uint64_t end_ns)
{
	struct stream *stream;
	struct chunk last;

	while (store->held_bytes > store->policy.limit_bytes &&
	       (stream = stream_beginning_last(store, &last))) {
		stream_drop_last(stream, &last);
		store->held_bytes -= chunk_size(&last);
		end_ns = MIN(end_ns, last.first_ts - 1);
	}
	return end_ns;
}

/* Opens each stream just for this, since a sealed store keeps no descriptors. */
void store_settle(struct store *store)
{
	if (!store->unsettled_ns || store->snapshots)
		return;
	const uint64_t end_ns = TAKE_VALUE(store->unsettled_ns, 0);

	for (size_t i = 0; i < store_stream_count(store); i++) {
		struct stream *stream = &store->streams[i];
		struct chunk chunk = { .first_ts = end_ns, .last_ts = end_ns };
		struct error err;

		if (stream->exists) {
			stream->view.fd = openat(store->dir, stream->name, O_RDWR | O_CLOEXEC);
			if (stream->view.fd < 0)
				continue;
			pins_reclaim(store, stream);
			stream_truncate(stream);
		}
		chunk.lost = chunk.leading_lost = stream->view.pending_lost;
		if (chunk.lost && add_chunk(store, stream, &chunk, NULL, &err) < 0) {
			store_report(store, &err);
			store->unsettled_ns = end_ns;
		} else {
			stream->view.pending_lost = 0;
		}
		closep(&stream->view.fd);
	}
}

void store_seal(struct store *store, uint64_t end_ns)
{
	store_close(store);
	/* Nothing is evicted from now on, not even to make room. */
	store->policy.evicts = false;
	store->unsettled_ns = MAX(end_ns, 1);
	store_settle(store);
}
