#include "daemon/capture/contents.h"

#include "common/util/units.h"
#include "daemon/store/snapshot.h"

struct interval contents_coverage(const struct store *store, struct interval recorded)
{
	return (struct interval){ MIN(MAX(recorded.start_ns, store->horizon + 1), recorded.end_ns),
				  recorded.end_ns };
}

int contents_measure(struct contents *contents, struct store *store, struct interval recorded,
		     struct error *err)
{
	CLEANUP(snapshot_freep) struct snapshot *snapshot = NULL;
	CLEANUP(chunk_reader_deinit) struct chunk_reader reader = { .layout = store->layout };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	const struct interval coverage = contents_coverage(store, recorded);
	struct tally tally = { .lost = store->unplaced_lost };

	if (snapshot_take(store, &snapshot, err) < 0 ||
	    snapshot_load_ledger(snapshot, coverage, &ledger, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream_excerpt excerpt;

		if (i / snapshot->cpus == BUFFER_RINGTAP)
			continue;
		if (stream_excerpt_measure(&excerpt, &snapshot->streams[i], coverage, &reader,
					   err) < 0)
			return error_result(err);
		tally_add(&tally, &excerpt.tally);
	}
	contents->held_bytes = store->held_bytes;
	contents->held_ms = (coverage.end_ns - coverage.start_ns) / NS_PER_MS;
	contents->tally = tally;
	string_list_clear(&contents->gaps);
	ledger_describe_gaps(&ledger, coverage.start_ns, coverage.end_ns, true, &contents->gaps);
	return 0;
}
