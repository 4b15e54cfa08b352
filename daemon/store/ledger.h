/*
 * State that must outlive ring wraps, such as which file is mapped where. A source writes the event
 * to its stream as usual and also puts it here; a trace that starts later then gets a copy at its
 * start. The ledger is a file, takes no memory, and forgets what no trace can need any more.
 */
#pragma once

#include "daemon/store/buffer.h"
#include "daemon/store/journal.h"
#include "daemon/store/own_event.h"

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
/* The key's entries from before `ts` end then. With a `ts` of 0 they all never held. */
void ledger_retire(struct store *store, struct ledger_key key, uint64_t ts);

/* Records, or lengthens, an interval in which `source` recorded nothing. */
void ledger_put_gap(struct store *store, const char *source, const char *reason, uint64_t start_ns,
		    uint64_t end_ns);

/* Calls `visit`, oldest first, for what a trace of the interval needs. For any thread. */
typedef void ledger_visitor(void *context, const struct ledger_entry *entry, const uint8_t *payload,
			    uint32_t size);
int ledger_read(const struct journal_view *view, uint64_t start_ns, uint64_t end_ns,
		ledger_visitor *visit, void *context, struct error *err);
