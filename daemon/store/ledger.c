#include "daemon/store/ledger.h"

#include <errno.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <xxhash.h>

#include "common/trace/ringtap_events.h"
#include "common/util/units.h"
#include "daemon/store/store.h"

enum record_type {
	RECORD_ENTRY = 1,
	RECORD_RETIREMENT,
};

struct retirement {
	struct ledger_key key;
	uint64_t ts;
};

static void add_entry(struct journal_records *records, const struct ledger_entry *entry,
		      const void *payload, size_t size)
{
	journal_records_add(records, RECORD_ENTRY, entry, sizeof(*entry), payload, size);
}

static void add_retirement(struct journal_records *records, struct ledger_key key, uint64_t ts)
{
	const struct retirement retirement = { key, ts };

	journal_records_add(records, RECORD_RETIREMENT, &retirement, sizeof(retirement), NULL, 0);
}

static int compact(struct store *store, struct error *err)
{
	CLEANUP(journal_records_deinit) struct journal_records kept = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	const struct journal_view view = journal_borrow_view(&store->ledger);

	if (ledger_load(&view, &ledger, err) < 0)
		return error_result(err);
	ledger_select(&ledger, store->horizon, UINT64_MAX, &kept);
	return journal_rewrite(&store->ledger, store->dir, &kept, err);
}

static void append(struct store *store, struct journal_records *records)
{
	struct error err;

	if (journal_append(&store->ledger, records, &err) < 0 ||
	    (journal_wants_rewrite(&store->ledger) && compact(store, &err) < 0))
		store_report(store, &err);
	journal_records_deinit(records);
}

void ledger_put(struct store *store, struct ledger_key key, enum buffer_id buffer, uint64_t ts,
		const struct own_payload *payload)
{
	struct journal_records records = { 0 };

	add_entry(&records, &(struct ledger_entry){ key, ts, UINT64_MAX, buffer, false },
		  payload->bytes, payload->size);
	append(store, &records);
}

void ledger_put_interval(struct store *store, uint64_t start_ns, uint64_t end_ns,
			 const struct own_payload *payload)
{
	const struct ledger_key key = { .kind = event_id(&(struct page_event){
						.data = payload->bytes, .size = payload->size }) };
	struct journal_records records = { 0 };

	add_entry(&records, &(struct ledger_entry){ key, start_ns, end_ns, BUFFER_RINGTAP, true },
		  payload->bytes, payload->size);
	append(store, &records);
}

void ledger_retire(struct store *store, struct ledger_key key, uint64_t ts)
{
	struct journal_records records = { 0 };

	add_retirement(&records, key, ts);
	append(store, &records);
}

void ledger_add_gap(struct journal_records *records, const char *source, const char *reason,
		    uint64_t start_ns, uint64_t end_ns)
{
	const struct own_event *event = &ringtap_events[RINGTAP_GAP];
	const uint64_t seed = XXH3_64bits_withSeed(source, strlen(source), start_ns);
	const struct ledger_key key = { event->id,
					XXH3_64bits_withSeed(reason, strlen(reason), seed) };
	struct own_payload payload;

	own_payload_init(&payload, event,
			 &(struct gap_record){ .start_ns = start_ns, .end_ns = end_ns });
	own_payload_attach_string(&payload, offsetof(struct gap_record, source), source);
	own_payload_attach_string(&payload, offsetof(struct gap_record, reason), reason);
	add_retirement(records, key, 0);
	add_entry(records, &(struct ledger_entry){ key, start_ns, end_ns, BUFFER_RINGTAP, true },
		  payload.bytes, payload.size);
}

void ledger_put_gap(struct store *store, const char *source, const char *reason, uint64_t start_ns,
		    uint64_t end_ns)
{
	struct journal_records records = { 0 };

	ledger_add_gap(&records, source, reason, start_ns, end_ns);
	append(store, &records);
}

void ledger_add_trigger(struct journal_records *records, uint64_t at_ns, const char *reason)
{
	const struct own_event *event = &ringtap_events[RINGTAP_TRIGGER];
	struct own_payload payload;

	own_payload_init(&payload, event, &(struct trigger_record){ .at_ns = at_ns });
	own_payload_attach_string(&payload, offsetof(struct trigger_record, reason), reason);
	add_entry(records,
		  &(struct ledger_entry){ { event->id, 0 }, 0, UINT64_MAX, BUFFER_RINGTAP, true },
		  payload.bytes, payload.size);
}

struct ending {
	struct retirement retirement;
	UT_hash_handle hh;
};

/* Goes from the newest record back, so that each entry meets the retirements that follow it. */
static void apply_retirements(struct ledger *ledger, const struct journal_record *records,
			      size_t count, struct ending *pool)
{
	struct ending *endings = NULL, *ending;

	while (count--) {
		const struct journal_record *record = &records[count];
		const struct retirement *retirement = (const struct retirement *)record->data;
		struct ledger_entry *entry = (struct ledger_entry *)record->data;

		if (record->size < sizeof(*retirement))
			continue;
		HASH_FIND(hh, endings, record->data, sizeof(struct ledger_key), ending);
		if (record->type == RECORD_RETIREMENT && ending) {
			ending->retirement.ts = MIN(ending->retirement.ts, retirement->ts);
		} else if (record->type == RECORD_RETIREMENT) {
			ending = pool++;
			ending->retirement = *retirement;
			HASH_ADD(hh, endings, retirement.key, sizeof(struct ledger_key), ending);
			ledger->records.failed |= !ending->hh.tbl;
		} else if (record->type == RECORD_ENTRY && record->size >= sizeof(*entry) &&
			   record->size <= sizeof(*entry) + OWN_MAX_PAYLOAD &&
			   entry->buffer < BUFFER_COUNT) {
			if (ending)
				entry->until = MIN(entry->until, ending->retirement.ts);
			ledger->items[ledger->count++] =
				(struct ledger_item){ entry, record->size - sizeof(*entry) };
		}
	}
	HASH_CLEAR(hh, endings);
}

int ledger_index(struct ledger *ledger, struct error *err)
{
	CLEANUP(freep) struct journal_record *records = NULL;
	CLEANUP(freep) struct ending *pool = NULL;
	size_t count = 0, offset = 0, most;

	most = ledger->records.size / sizeof(struct retirement) + 1;
	records = calloc(most, sizeof(*records));
	pool = calloc(most, sizeof(*pool));
	ledger->items = calloc(most, sizeof(*ledger->items));
	if (!records || !pool || !ledger->items)
		return error_set(err, ENOMEM, "out of memory for the ledger");
	while (count < most && journal_records_next(&ledger->records, &offset, &records[count]))
		count++;
	apply_retirements(ledger, records, count, pool);
	if (ledger->records.failed)
		return error_set(err, ENOMEM, "out of memory for the ledger");
	for (size_t i = 0; i < ledger->count / 2; i++) {
		const struct ledger_item newer = ledger->items[i];

		ledger->items[i] = ledger->items[ledger->count - 1 - i];
		ledger->items[ledger->count - 1 - i] = newer;
	}
	return 0;
}

int ledger_load(const struct journal_view *view, struct ledger *ledger, struct error *err)
{
	return journal_load(view, &ledger->records, err) ?: ledger_index(ledger, err);
}

void ledger_deinit(struct ledger *ledger)
{
	journal_records_deinit(&ledger->records);
	free(ledger->items);
	*ledger = (struct ledger){ 0 };
}

void ledger_select(const struct ledger *ledger, uint64_t start_ns, uint64_t end_ns,
		   struct journal_records *records)
{
	for (size_t i = 0; i < ledger->count; i++) {
		const struct ledger_entry *entry = ledger->items[i].entry;

		if (entry->until > 0 && entry->until >= start_ns && entry->since <= end_ns)
			add_entry(records, entry, entry + 1, ledger->items[i].payload_size);
	}
}

/* For "%.*s" */
#define LOCATED(item, location)                                                                    \
	(int)(((location)&0xffff) + ((location) >> 16) <= (item)->payload_size ? (location) >> 16  \
									       : 0),               \
		(const char *)((item)->entry + 1) + MIN((location)&0xffff, (item)->payload_size)

void ledger_describe_gaps(const struct ledger *ledger, uint64_t start_ns, uint64_t end_ns,
			  bool with_reasons, struct string_list *gaps)
{
	for (size_t i = 0; i < ledger->count; i++) {
		const struct ledger_item *item = &ledger->items[i];
		const struct ledger_entry *entry = item->entry;
		const struct gap_record *gap = (const struct gap_record *)(entry + 1);

		if (entry->key.kind != ringtap_events[RINGTAP_GAP].id ||
		    item->payload_size < sizeof(*gap) ||
		    !ledger_entry_needed(entry, start_ns, end_ns))
			continue;

		const uint64_t length_ns = MIN(entry->until, end_ns) - MAX(entry->since, start_ns);

		string_list_addf(gaps, "no %.*s for %s%s%.*s", LOCATED(item, gap->source),
				 format_time_ns(length_ns).text, with_reasons ? ": " : "",
				 LOCATED(item, with_reasons ? gap->reason : 0));
	}
}
