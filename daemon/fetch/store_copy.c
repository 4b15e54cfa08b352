#include "daemon/fetch/store_copy.h"

#include <errno.h>

#include "daemon/util/files.h"

uint64_t store_copy_size(const struct subject *subject, const struct excerpt *excerpt)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < snapshot_stream_count(subject->snapshot); i++)
		bytes += excerpt->streams[i].to - excerpt->streams[i].from;
	return bytes;
}

static int write_journal(int dir, const char *name, const struct journal_records *records,
			 struct error *err)
{
	if (records->failed)
		return error_set(err, ENOMEM, "out of memory for the %s", name);
	return file_replace(dir, name, records->bytes, records->size, err);
}

/* The loss after the last chunk is known from the chunk that follows, which is not copied. */
static int copy_excerpt(const struct stream_excerpt *excerpt, struct stream *copy, int dir,
			struct error *err)
{
	const uint64_t end_ns = excerpt->interval.end_ns;
	struct chunk gap = { .first_ts = end_ns,
			     .last_ts = end_ns,
			     .lost = excerpt->trailing_lost,
			     .leading_lost = excerpt->trailing_lost };

	/* With no chunk to say how much came before it, the empty one does. */
	if (excerpt->from == excerpt->to)
		copy->view.evicted.events = copy->view.total.events = excerpt->tally.evicted;
	if (stream_copy(excerpt->view, excerpt->from, excerpt->to, copy, dir, err) < 0 ||
	    ((gap.lost || (copy->view.total.events && !copy->exists)) &&
	     stream_append(copy, dir, &gap, NULL, NULL, err) < 0))
		return error_result(err);
	return copy->exists && fdatasync(copy->view.fd) < 0
		       ? error_errno(err, "copying %s", copy->name)
		       : 0;
}

int store_copy(const struct subject *subject, const struct excerpt *excerpt, uint64_t hit_ns,
	       const char *reason, int dir, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records ledger = { 0 }, tasks = { 0 };
	const struct snapshot *snapshot = subject->snapshot;

	for (size_t i = 0; i < snapshot_stream_count(snapshot); i++) {
		struct stream copy;
		int result;

		stream_init(&copy, i / snapshot->cpus, i % snapshot->cpus);
		result = copy_excerpt(&excerpt->streams[i], &copy, dir, err);
		closep(&copy.view.fd);
		if (result < 0)
			return result;
	}
	ledger_select(&subject->ledger, excerpt->interval.start_ns, excerpt->interval.end_ns,
		      &ledger);
	ledger_add_trigger(&ledger, hit_ns, reason);
	for (const struct task *task = subject->tasks.tasks; task; task = task->hh.next)
		if (excerpt_needs_task(excerpt, task))
			task_note_add(&tasks, TASK_SEEN, &task->note, task->cmdline);
	if (write_journal(dir, STORE_CATALOG, &subject->catalog, err) < 0 ||
	    write_journal(dir, STORE_LEDGER, &ledger, err) < 0 ||
	    write_journal(dir, STORE_TASKS, &tasks, err) < 0)
		return error_result(err);
	return write_journal(dir, STORE_SYMBOLS, &subject->symbols.known, err);
}
