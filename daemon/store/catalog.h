/*
 * What it takes to read a store's pages, copied from the kernel as events join the capture: a
 * store stays readable after a module is unloaded, or a reboot into another kernel.
 */
#pragma once

#include "common/trace/own_event.h"
#include "common/trace/page.h"
#include "daemon/store/journal.h"

struct store;

enum {
	/* Of every file in a store. Version 1 lacks only PACK_SPARSE, so it opens as it is. */
	STORE_FORMAT_VERSION = 2
};

/* Stored: the numbers never change. Each is a string, but for the first and the last. */
enum catalog_record {
	CATALOG_SHAPE = 1,
	CATALOG_HEADER_PAGE,
	CATALOG_HEADER_EVENT,
	CATALOG_UNAME,
	CATALOG_FORMAT,      /* the system, then the text */
	CATALOG_RENUMBERING, /* struct event_renumbering */
};

struct catalog_shape {
	uint32_t version, page_size, long_size, cpus;
};

int catalog_add_text(struct store *store, enum catalog_record type, const char *text,
		     struct error *err);
/* Call before the event is turned on, with its id in no unread page. Repeats change nothing. */
int catalog_add_format(struct store *store, const char *system, const char *text,
		       struct error *err);
int catalog_add_own(struct store *store, const struct own_event *event, struct error *err);

/* Begins the catalog of a new store from its layout, or reads the layout of an old one. */
int catalog_begin(struct store *store, struct error *err);
int catalog_restore(struct store *store, struct error *err);

/* Returns NULL for a record that is no sound text or format; `system` may be NULL. */
const char *catalog_record_text(const struct journal_record *record, const char **system);
