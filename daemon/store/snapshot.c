#include "daemon/store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <utlist.h>

#include "daemon/store/pins.h"
#include "daemon/util/files.h"

enum {
	/* More damage than this in one stream is stated as one gap. */
	MAX_GAPS_OF_STREAM = 8
};

static int open_journal(struct journal_view *view, const struct store *store,
			const struct journal *journal, struct error *err)
{
	if (journal_view_open(view, store->dir, journal->name, err) < 0)
		return error_result(err);
	view->is_damaged = journal->is_damaged || view->size < journal->size;
	return 0;
}

static int open_stream(struct snapshot *snapshot, size_t index, struct error *err)
{
	const struct stream *stream = &snapshot->store->streams[index];
	struct stream_view *view = &snapshot->streams[index];

	snapshot->pins[index] = (struct pin){ stream->view.head, stream->view.tail };
	if (stream_view_copy(view, &stream->view, err) < 0)
		return error_result(err);
	if (stream_held_bytes(stream) == 0)
		return 0;
	view->fd = stream->view.fd >= 0 ? fcntl(stream->view.fd, F_DUPFD_CLOEXEC, 0)
					: openat(snapshot->dir, stream->name, O_RDONLY | O_CLOEXEC);
	if (view->fd < 0)
		return error_errno(err, "opening %s", stream->name);
	return 0;
}

static void use_spare_catalog(struct snapshot *snapshot)
{
	const struct journal_view worse = snapshot->catalog;

	snapshot->catalog = TAKE_VALUE(snapshot->spare_catalog, worse);
}

int snapshot_take(struct store *store, struct snapshot **out, struct error *err)
{
	CLEANUP(freep)
	struct stream_view *streams = calloc(store_stream_count(store), sizeof(*streams));
	CLEANUP(freep) struct pin *pins = calloc(store_stream_count(store), sizeof(*pins));
	CLEANUP(snapshot_freep)
	struct snapshot *snapshot = streams && pins ? calloc(1, sizeof(*snapshot)) : NULL;

	if (!snapshot)
		return error_set(err, ENOMEM, "out of memory for reading the store");
	for (size_t i = 0; i < store_stream_count(store); i++)
		streams[i].fd = -1;
	*snapshot = (struct snapshot){
		.dir = directory_open(store->dir, "."),
		.layout = store->layout,
		.cpus = store->cpus,
		.streams = TAKE(streams),
		.catalog.fd = -1,
		.spare_catalog.fd = -1,
		.ledger.fd = -1,
		.threads.fd = -1,
		.unplaced_lost = store->unplaced_lost,
		.pins = TAKE(pins),
		.store = store,
	};
	DL_APPEND(store->snapshots, snapshot);
	if (snapshot->dir < 0)
		return error_errno(err, "opening the store");
	for (size_t i = 0; i < store_stream_count(store); i++)
		if (open_stream(snapshot, i, err) < 0)
			return error_result(err);
	if (open_journal(&snapshot->catalog, store, &store->catalog, err) < 0 ||
	    open_journal(&snapshot->spare_catalog, store, &store->spare_catalog, err) < 0 ||
	    open_journal(&snapshot->ledger, store, &store->ledger, err) < 0 ||
	    open_journal(&snapshot->threads, store, &store->threads, err) < 0)
		return error_result(err);
	if (store->spare_catalog.sound_bytes > store->catalog.sound_bytes)
		use_spare_catalog(snapshot);
	*out = TAKE(snapshot);
	return 0;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	if (snapshot->store)
		pins_release(snapshot->store, snapshot);
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++)
		stream_view_deinit(&snapshot->streams[i]);
	closep(&snapshot->catalog.fd);
	closep(&snapshot->spare_catalog.fd);
	closep(&snapshot->ledger.fd);
	closep(&snapshot->threads.fd);
	closep(&snapshot->dir);
	free(snapshot->streams);
	free(snapshot->pins);
	free(snapshot);
}

static int verify_journals(struct snapshot *snapshot, struct error *err)
{
	struct journal_view *const views[] = { &snapshot->catalog, &snapshot->spare_catalog,
					       &snapshot->ledger, &snapshot->threads };
	uint64_t sound_bytes[ARRAY_SIZE(views)];

	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		const bool was_damaged = views[i]->is_damaged;

		if (journal_view_survey(views[i], &sound_bytes[i], err) < 0)
			return error_result(err);
		if (views[i]->is_damaged && !was_damaged)
			snapshot->found_damage = true;
	}
	if (sound_bytes[1] > sound_bytes[0])
		use_spare_catalog(snapshot);
	return 0;
}

int snapshot_verify(struct snapshot *snapshot, struct interval interval,
		    struct chunk_reader *reader, struct error *err)
{
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream_view *view = &snapshot->streams[i];
		struct stream_excerpt excerpt;
		int result = stream_excerpt_measure(&excerpt, view, interval, reader, err)
				     ?: stream_excerpt_verify(&excerpt, reader, err);

		if (result == -EBADMSG) {
			snapshot->found_damage = true;
			result = stream_view_survey(view, true, reader, err);
		}
		if (result < 0)
			return result;
	}
	return verify_journals(snapshot, err);
}

static void add_gaps_of_stream(const struct snapshot *snapshot, size_t index, struct interval whole,
			       struct journal_records *records)
{
	const enum buffer_id buffer = index / snapshot->cpus;
	const struct stream_view *view = &snapshot->streams[index];
	const bool ends_in_damage =
		view->damage_count && view->damage[view->damage_count - 1].to == view->tail;
	struct interval gaps[MAX_GAPS_OF_STREAM + 1];
	size_t count = 0;
	char reason[80];

	for (size_t i = 0; i < view->damage_count; i++) {
		if (count < MAX_GAPS_OF_STREAM)
			gaps[count++].start_ns = view->damage[i].chunk.first_ts;
		gaps[count - 1].end_ns = view->damage[i].chunk.last_ts;
	}
	if (view->is_cut_short) {
		if (!ends_in_damage)
			gaps[count++].start_ns = view->last_ts;
		gaps[count - 1].end_ns = UINT64_MAX;
	}
	for (size_t i = 0; i < count; i++) {
		snprintf(reason, sizeof(reason), "the store's file %s.%zu is damaged",
			 buffer_name(buffer), index % snapshot->cpus);
		ledger_add_gap(records, buffer_subject(buffer), reason, MAX(gaps[i].start_ns, 1),
			       MIN(gaps[i].end_ns, whole.end_ns));
	}
}

int snapshot_load_ledger(const struct snapshot *snapshot, struct interval whole,
			 struct ledger *ledger, struct error *err)
{
	struct journal_records *records = &ledger->records;

	if (journal_load(&snapshot->ledger, records, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++)
		add_gaps_of_stream(snapshot, i, whole, records);
	if (snapshot->unplaced_lost)
		ledger_add_gap(records, "events", "the store has been cut short", whole.start_ns,
			       whole.end_ns);
	if (snapshot->catalog.is_damaged)
		ledger_add_gap(records, "formats", "the store's catalog is damaged", whole.start_ns,
			       whole.end_ns);
	if (snapshot->ledger.is_damaged)
		ledger_add_gap(records, "gaps and states", "the store's ledger is damaged",
			       whole.start_ns, whole.end_ns);
	if (snapshot->threads.is_damaged)
		ledger_add_gap(records, "names", "the store's table of threads is damaged",
			       whole.start_ns, whole.end_ns);
	return ledger_index(ledger, err);
}

int snapshot_check_kept(const struct snapshot *snapshot, struct error *err)
{
	if (!snapshot->is_revoked)
		return 0;
	return error_set(err, EDQUOT,
			 "the ring moved on, and its owner's quota of memory has no room for the "
			 "old events; stop it first, or release a capture");
}
