/*
 * What the parts of the perf.data reader share. The kernel's records are first put in order of
 * time, since an address means what was mapped there at that moment; then they are imported.
 */
#pragma once

#include <linux/perf_event.h>

#include "analysis/read/bytes/sorter.h"
#include "analysis/read/import/stacks.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

/* One of the events that were recorded. */
struct attribute {
	uint32_t type;
	uint64_t config, sample_type, read_format;
	uint32_t hz; /* 0 if it was sampled by count */
	bool has_ids_everywhere;
	const char *name; /* NULL until the file gives one */
};

struct reading {
	struct trace *trace;
	struct import *import;
	struct stack_import *stacks;
	GPtrArray *attributes;
	GHashTable *by_id;     /* the attributes */
	GHashTable *build_ids; /* by path */
	struct sorter *records;
	uint64_t latest_ns;           /* of the record read last */
	uint64_t written_realtime_ns; /* when the file was */
	bool has_formats, is_damaged;
	struct address_spaces *spaces;
};

/* Numbers, in the file's byte order. Past the end, they read as 0. */
static inline uint64_t take_number(const struct reading *reading, struct span *rest, size_t size)
{
	const struct span bytes = scan_bytes(rest, MIN(size, rest->length));

	return bytes.length == size ? record_load(bytes.data, size, reading->trace->is_swapped) : 0;
}

static inline struct span take_bytes(struct span *rest, uint64_t size)
{
	return scan_bytes(rest, MIN(size, rest->length));
}

static inline struct span up_to_nul(struct span text)
{
	return (struct span){ text.data, strnlen(text.data, text.length) };
}

struct record {
	uint32_t type;
	uint16_t misc;
	struct span body;
};

/* What a sample says; of any other record, what its last bytes say. */
struct sample_fields {
	const struct attribute *attribute; /* NULL if it is of no known event */
	uint64_t ts_ns, address;
	int32_t pid, tid;
	uint32_t cpu;
	struct span chain, raw;
};

/* attributes.c */
void attribute_add(struct reading *reading, struct span bytes, struct span ids);
void attributes_name(struct reading *reading, struct span descriptions);
const char *attribute_name(const struct reading *reading, const struct attribute *attribute);
struct sample_fields record_fields(const struct reading *reading, const struct record *record);

/* features.c: what perf adds to the kernel's records. */
int feature_read(struct reading *reading, uint64_t feature, struct extent bytes, struct error *err);
void feature_apply(struct reading *reading, uint64_t feature, struct span bytes);
void build_id_add(struct reading *reading, const struct record *record);
int formats_add(struct reading *reading, struct extent bytes, struct error *err);

/* records.c: puts the kernel's in `reading->records`, and applies perf's own. */
int records_collect(struct reading *reading, struct extent data, struct error *err);

/* events.c: imports those. */
int events_import(struct reading *reading, struct error *err);

/* mappings.c */
struct address_spaces *address_spaces_new(void);
void address_spaces_free(struct address_spaces *spaces);
/* These two return false past LIMIT_STATE_BYTES. */
bool mappings_add(struct reading *reading, const struct record *record, uint64_t ts_ns);
bool mappings_inherit(struct reading *reading, int32_t pid, int32_t parent);
void mappings_forget(struct reading *reading, int32_t pid);
/* For a sample's user stack. */
uint64_t mappings_frame(struct reading *reading, int32_t pid, uint64_t address);
/* Gives the trace the kernel's symbols, if this machine has those of that very kernel. */
void mappings_name_kernel(struct reading *reading);
