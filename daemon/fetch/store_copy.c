#include "daemon/fetch/store_copy.h"

#include <errno.h>

#include "daemon/util/files.h"

uint64_t store_copy_size(const struct subject *subject, const struct excerpt *excerpt)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < snapshot_stream_count(subject->snapshot); i++)
		bytes += stream_excerpt_bytes(&excerpt->streams[i]);
	return bytes;
}

static int write_journal(int dir, const char *name, const struct journal_records *records,
			 struct inventory *inventory, struct error *err)
{
	if (records->failed)
		return error_set(err, ENOMEM, "out of memory for the %s", name);
	return file_replace(dir, name, records->bytes, records->size, err)
		       ?: inventory_add(inventory, name, records->size, 0, err);
}

/* A chunk without pages ends the copy where its own cannot say what came before, or was lost. */
static int copy_excerpt(const struct stream_excerpt *excerpt, struct stream *copy, int dir,
			struct error *err)
{
	const uint64_t end_ns = excerpt->interval.end_ns;
	const bool is_empty = stream_excerpt_bytes(excerpt) == 0;
	struct chunk end = { .first_ts = end_ns,
			     .last_ts = end_ns,
			     .lost = excerpt->trailing_lost,
			     .leading_lost = excerpt->trailing_lost };

	if (is_empty)
		copy->view.evicted.events = copy->view.total.events = excerpt->tally.evicted;
	else if (stream_copy(copy, dir, excerpt->view, &excerpt->first, &excerpt->last, err) < 0)
		return error_result(err);
	if (end.lost || excerpt->last.is_damaged || (is_empty && excerpt->tally.evicted))
		return stream_append(copy, dir, &end, NULL, NULL, err);
	return 0;
}

int store_copy(const struct subject *subject, const struct excerpt *excerpt, uint64_t hit_ns,
	       const char *reason, int dir, struct inventory *inventory, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records ledger = { 0 }, threads = { 0 };
	const struct snapshot *snapshot = subject->snapshot;

	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream copy;
		int result;

		stream_init(&copy, i / snapshot->cpus, i % snapshot->cpus);
		result = copy_excerpt(&excerpt->streams[i], &copy, dir, err)
				 ?: stream_add_to_inventory(&copy, inventory, err);
		closep(&copy.view.fd);
		if (result < 0)
			return result;
	}
	ledger_select(&subject->ledger, excerpt->interval.start_ns, excerpt->interval.end_ns,
		      &ledger);
	ledger_add_trigger(&ledger, hit_ns, reason);
	for (size_t i = 0; i < subject->threads.count; i++) {
		const struct thread *thread = &subject->threads.items[i];

		if (excerpt_needs_thread(excerpt, thread))
			thread_note_add(&threads, THREAD_SEEN, &thread->note, thread->cmdline);
	}
	if (write_journal(dir, STORE_CATALOG, &subject->catalog, inventory, err) < 0 ||
	    write_journal(dir, STORE_SPARE_CATALOG, &subject->catalog, inventory, err) < 0 ||
	    write_journal(dir, STORE_LEDGER, &ledger, inventory, err) < 0 ||
	    write_journal(dir, STORE_THREADS, &threads, inventory, err) < 0)
		return error_result(err);
	return write_journal(dir, STORE_SYMBOLS, &subject->symbols.known, inventory, err);
}
