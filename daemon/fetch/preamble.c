#include "daemon/fetch/preamble.h"

#include <errno.h>

#include "common/trace/ringtap_events.h"

static bool add_page(struct preamble_pages *pages)
{
	const size_t page_size = pages->writer.layout.size;

	if (pages->size == pages->capacity) {
		const size_t capacity = MAX(2 * pages->capacity, page_size);
		uint8_t *bytes = realloc(pages->bytes, capacity);

		if (!bytes)
			return false;
		pages->bytes = bytes;
		pages->capacity = capacity;
	}
	page_writer_begin(&pages->writer, pages->bytes + pages->size);
	pages->size += page_size;
	return true;
}

static void add(struct preamble *preamble, struct excerpt *excerpt, enum buffer_id buffer,
		const struct own_payload *payload)
{
	const struct page_event event = { excerpt->interval.start_ns, payload->bytes,
					  payload->size };
	struct preamble_pages *pages = &preamble->buffers[buffer];

	mention_set_add(&excerpt->mentions, mention_of(MENTION_EVENT_ID, event_id(&event)));
	if (!pages->size || !page_writer_add(&pages->writer, &event))
		preamble->failed |= !add_page(pages) || !page_writer_add(&pages->writer, &event);
}

static void add_coverage(struct preamble *preamble, struct excerpt *excerpt)
{
	const struct coverage_record record = {
		.start_ns = excerpt->interval.start_ns,
		.end_ns = excerpt->interval.end_ns,
		.lost = excerpt->tally.lost,
		.evicted = excerpt->tally.evicted,
	};
	struct own_payload payload;

	own_payload_init(&payload, &ringtap_events[RINGTAP_COVERAGE], &record);
	add(preamble, excerpt, BUFFER_RINGTAP, &payload);
}

static void add_redaction(struct preamble *preamble, struct excerpt *excerpt, const char *dropped)
{
	struct own_payload payload;

	own_payload_init(&payload, &ringtap_events[RINGTAP_REDACTION],
			 &(struct redaction_record){ 0 });
	own_payload_attach_string(&payload, offsetof(struct redaction_record, dropped), dropped);
	add(preamble, excerpt, BUFFER_RINGTAP, &payload);
}

static void add_thread(struct preamble *preamble, struct excerpt *excerpt,
		       const struct thread *thread)
{
	const struct task_record record = { .start_ns = thread_born_ns(thread),
					    .tid = thread->note.tid,
					    .tgid = thread->note.tgid,
					    .ppid = thread->note.ppid };
	struct own_payload payload;

	own_payload_init(&payload, &ringtap_events[RINGTAP_TASK], &record);
	own_payload_attach_string(&payload, offsetof(struct task_record, comm), thread->note.comm);
	own_payload_attach_string(&payload, offsetof(struct task_record, cmdline), thread->cmdline);
	add(preamble, excerpt, BUFFER_RINGTAP, &payload);
}

/* A snapshot's own time is one of its readings, so the others move with it. */
static void move_clock_snapshot(struct own_payload *payload, uint64_t by_ns)
{
	struct clock_snapshot_record record;

	memcpy(&record, payload->bytes, sizeof(record));
	record.realtime_ns += by_ns;
	record.mono_ns += by_ns;
	record.mono_raw_ns += by_ns;
	record.boot_ns += by_ns;
	memcpy(payload->bytes, &record, sizeof(record));
}

static void add_ledger_item(struct preamble *preamble, struct excerpt *excerpt,
			    const struct ledger_item *item)
{
	const struct ledger_entry *entry = item->entry;
	const struct interval interval = excerpt->interval;
	const bool is_clock = entry->key.kind == ringtap_events[RINGTAP_CLOCK_SNAPSHOT].id &&
			      item->payload_size == sizeof(struct clock_snapshot_record);
	struct own_payload payload;

	if (is_clock && (entry->since <= interval.start_ns || !preamble->realtime_offset_ns))
		preamble->realtime_offset_ns =
			((const struct clock_snapshot_record *)(entry + 1))->realtime_ns -
			entry->since;
	if (!ledger_entry_needed(entry, interval.start_ns, interval.end_ns))
		return;
	payload.size = item->payload_size;
	memcpy(payload.bytes, entry + 1, payload.size);
	if (is_clock)
		move_clock_snapshot(&payload, interval.start_ns - entry->since);
	add(preamble, excerpt, entry->buffer, &payload);
}

int preamble_build(struct preamble *preamble, const struct subject *subject,
		   struct excerpt *excerpt, const struct string_list *dropped, struct error *err)
{
	for (size_t i = 0; i < BUFFER_COUNT; i++)
		preamble->buffers[i].writer.layout = subject->snapshot->layout;
	add_coverage(preamble, excerpt);
	for (size_t i = 0; dropped && i < dropped->count; i++)
		add_redaction(preamble, excerpt, dropped->items[i]);
	for (size_t i = 0; i < subject->ledger.count; i++)
		add_ledger_item(preamble, excerpt, &subject->ledger.items[i]);
	for (size_t i = 0; i < subject->threads.count; i++)
		if (excerpt_needs_thread(excerpt, &subject->threads.items[i]))
			add_thread(preamble, excerpt, &subject->threads.items[i]);
	if (preamble->failed || excerpt->mentions.failed)
		return error_set(err, ENOMEM, "out of memory for the trace's tables");
	return 0;
}

void preamble_deinit(struct preamble *preamble)
{
	for (size_t i = 0; i < BUFFER_COUNT; i++)
		free(preamble->buffers[i].bytes);
	*preamble = (struct preamble){ 0 };
}
