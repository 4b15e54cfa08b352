/*
 * State that must outlive ring wraps, such as which file is mapped where. A source writes the event
 * to its stream as usual and also puts it here; a trace that starts later then gets a copy at its
 * start. The ledger is a file, takes no memory, and forgets what no trace can need any more.
 */
#pragma once

#include "common/trace/own_event.h"
#include "common/util/string_list.h"
#include "daemon/store/buffer.h"
#include "daemon/store/journal.h"

struct store;

/* Entries that end together: one CPU's frequency, one process's mappings. */
struct ledger_key {
	uint32_t kind; /* by convention the event's id */
	uint32_t id;
};

struct ledger_entry {
	struct ledger_key key;
	uint64_t since, until; /* until is UINT64_MAX while it holds */
	uint32_t buffer;       /* enum buffer_id; the copy goes on CPU 0 of it */
	uint32_t unwritten;    /* is in no stream, so goes into every trace that it overlaps */
			       /* The event's payload follows. */
};

/* Adds an entry that holds from `ts` on. Earlier entries of that key still hold. */
void ledger_put(struct store *store, struct ledger_key key, enum buffer_id buffer, uint64_t ts,
		const struct own_payload *payload);
/* The entries that the key has so far end at `ts`. With a `ts` of 0 they never held. */
void ledger_retire(struct store *store, struct ledger_key key, uint64_t ts);

/* Adds an event of the buffer `ringtap` that goes into every trace that overlaps the interval. */
void ledger_put_interval(struct store *store, uint64_t start_ns, uint64_t end_ns,
			 const struct own_payload *payload);

/* Records an interval in which `source` recorded nothing, or lengthens one that is the same but
 * for its end. */
void ledger_put_gap(struct store *store, const char *source, const char *reason, uint64_t start_ns,
		    uint64_t end_ns);

/* A ledger read into memory, for any thread. Zeroed, it is empty. */
struct ledger {
	struct journal_records records;
	struct ledger_item {
		struct ledger_entry *entry;
		uint32_t payload_size;
	} * items; /* oldest first */
	size_t count;
};

int ledger_load(const struct journal_view *view, struct ledger *ledger, struct error *err);
/* The second half of that, for a caller who has filled in `records`. */
int ledger_index(struct ledger *ledger, struct error *err);
void ledger_deinit(struct ledger *ledger);

/* Whether a trace of that interval needs a copy of the entry. */
static inline bool ledger_entry_needed(const struct ledger_entry *entry, uint64_t start_ns,
				       uint64_t end_ns)
{
	return entry->until >= start_ns && entry->until > 0 &&
	       (entry->unwritten ? entry->since <= end_ns : entry->since < start_ns);
}

/* Adds a sentence for each gap that overlaps the interval. */
void ledger_describe_gaps(const struct ledger *ledger, uint64_t start_ns, uint64_t end_ns,
			  bool with_reasons, struct string_list *gaps);
/* Adds, as records of a ledger, the entries that any trace starting inside the interval needs. */
void ledger_select(const struct ledger *ledger, uint64_t start_ns, uint64_t end_ns,
		   struct journal_records *records);
/* Adds a record that marks a saved capture with what saved it. */
void ledger_add_trigger(struct journal_records *records, uint64_t at_ns, const char *reason);
/* Adds the records that ledger_put_gap() would. */
void ledger_add_gap(struct journal_records *records, const char *source, const char *reason,
		    uint64_t start_ns, uint64_t end_ns);
