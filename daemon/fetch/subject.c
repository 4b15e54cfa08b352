#include "daemon/fetch/subject.h"

#include <errno.h>

int subject_load(struct subject *subject, struct snapshot *snapshot,
		 const struct subject_facts *facts, struct interval wanted, struct error *err)
{
	*subject = (struct subject){ snapshot, *facts, .reader.layout = snapshot->layout };
	kernel_symbols_init(&subject->symbols, snapshot->dir, facts->same_boot);
	if (snapshot_verify(snapshot, wanted, &subject->reader, err) < 0 ||
	    journal_load(&snapshot->catalog, &subject->catalog, err) < 0 ||
	    snapshot_load_ledger(snapshot, facts->interval, &subject->ledger, err) < 0)
		return error_result(err);
	return thread_table_load(&snapshot->threads, &subject->threads, err);
}

void subject_deinit(struct subject *subject)
{
	chunk_reader_deinit(&subject->reader);
	journal_records_deinit(&subject->catalog);
	ledger_deinit(&subject->ledger);
	thread_table_deinit(&subject->threads);
	kernel_symbols_deinit(&subject->symbols);
}

/* A thread that is mentioned brings in its process. */
static void mention_processes(struct excerpt *excerpt, const struct thread_table *threads)
{
	for (size_t i = 0; i < threads->count; i++)
		if (excerpt_needs_thread(excerpt, &threads->items[i]))
			mention_set_add(&excerpt->mentions,
					mention_of(MENTION_TID, threads->items[i].note.tgid));
}

int excerpt_take(struct excerpt *excerpt, struct subject *subject, struct interval interval,
		 struct error *err)
{
	const struct snapshot *snapshot = subject->snapshot;

	*excerpt = (struct excerpt){ .interval = interval, .tally.lost = snapshot->unplaced_lost };
	excerpt->streams = calloc(snapshot_stream_count(snapshot), sizeof(*excerpt->streams));
	if (!excerpt->streams)
		return error_set(err, ENOMEM, "out of memory for reading the store");
	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream_excerpt *stream = &excerpt->streams[i];

		if (stream_excerpt_measure(stream, &snapshot->streams[i], interval,
					   &subject->reader, err) < 0 ||
		    stream_excerpt_collect_mentions(stream, &subject->reader, &excerpt->mentions,
						    err) < 0)
			return error_result(err);
		stream->is_uncounted = i / snapshot->cpus == BUFFER_RINGTAP;
		if (!stream->is_uncounted)
			tally_add(&excerpt->tally, &stream->tally);
	}
	mention_processes(excerpt, &subject->threads);
	return kernel_symbols_learn(&subject->symbols, &excerpt->mentions, err);
}

void excerpt_deinit(struct excerpt *excerpt)
{
	free(TAKE(excerpt->streams));
	mention_set_deinit(&excerpt->mentions);
}

bool excerpt_needs_thread(const struct excerpt *excerpt, const struct thread *thread)
{
	const bool had_ended =
		thread->note.dead_by && thread->note.dead_by < excerpt->interval.start_ns;

	if (thread_born_ns(thread) > excerpt->interval.end_ns ||
	    thread->replaced_ns <= excerpt->interval.start_ns)
		return false;
	return (thread->note.flags & THREAD_WAS_THERE_FIRST && !had_ended) ||
	       mention_set_has(&excerpt->mentions, mention_of(MENTION_TID, thread->note.tid));
}

/* The format of flips is there without any, which tells a still screen from one not recorded. */
bool excerpt_uses_format(const struct excerpt *excerpt, const char *format)
{
	const char *id = strstr(format, "\nID: ");

	if (strstr(format, "name: drm_vblank_event_delivered\n") == format)
		return true;
	return id &&
	       mention_set_has(&excerpt->mentions, mention_of(MENTION_EVENT_ID, atoi(id + 5)));
}
