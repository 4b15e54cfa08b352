/* The steps of opening a trace.dat. Private to read/. */
#pragma once

#include "analysis/read/dat/dat.h"
#include "analysis/read/unpack/unpack.h"
#include "common/trace/tracedat.h"

/* The pages of one CPU of one buffer. */
struct dat_pages {
	struct extent extent;
	uint32_t buffer, cpu, page_size;
	bool is_cut; /* more should follow them */
};

/* trace-cmd's conversion of a counter's ticks to nanoseconds; unused while `multiplier` is 0. */
struct dat_scale {
	uint32_t multiplier, shift;
};

/* A buffer of version 6, and where its table of CPUs is. */
struct dat_instance {
	uint64_t offset;
	const char *name;
};

struct dat_file {
	struct trace *trace;
	struct extent extent;
	struct dat_header *header;
	struct dat_scale scale;
	GArray *pages, *instances;
	const struct event_type *unknown;               /* of events whose id has no format */
	uint64_t header_bytes, page_bytes, page_memory; /* so far, for the limits */
	uint32_t options_seen;
	/* A failure is kept here, and makes every later read give zeros. */
	bool failed;
	struct error *err;
};

/* Reads from the front of `rest`. */
struct dat_part {
	struct dat_file *file;
	struct extent rest;
};

void dat_fail(struct dat_file *file, const char *format, ...) PRINTF(2);
uint64_t dat_number(struct dat_part *part, unsigned int size);
/* Both last as long as the trace, and are followed by a NUL. */
const char *dat_string(struct dat_part *part);
struct span dat_block(struct dat_part *part, uint64_t size);

/* It reads from `part`, which must outlive it. */
struct dat_reader dat_reader_of(struct dat_part *part);
/* From the text of saved_cmdlines. */
void dat_name_threads(struct trace *trace, struct span text);

/* Counts an option against the limit. Returns false once the file has failed. */
bool dat_count_option(struct dat_file *file);
/* Any option that does not describe the file's layout. */
void dat_apply_option(struct dat_file *file, uint16_t id, struct span data);
/* From the text of trace_clock, or a bare name. */
void dat_set_clock(struct dat_file *file, struct span text);
void dat_set_cpu_count(struct dat_file *file, uint64_t count);
/* Returns its index. */
uint32_t dat_add_buffer(struct dat_file *file, const char *name);
/* Sets `extent` to the part of the file that is there, and `is_cut` if that is not all. */
void dat_locate(struct dat_file *file, uint64_t offset, uint64_t size, struct dat_pages *pages);
void dat_add_pages(struct dat_file *file, struct dat_pages pages);
/* Which CPUs had events is unknown, since a table of them is missing. */
void dat_lose_table(struct dat_file *file, const char *reason);

/* Each takes the file from after its page size. */
void dat_read_version6(struct dat_part *part);
void dat_read_version7(struct dat_part *part);

/* Merges the pages of every buffer, or only of the buffer `ringtap`. */
struct cursor *dat_cursor_new(const struct dat_file *file, bool own_buffer_only);
