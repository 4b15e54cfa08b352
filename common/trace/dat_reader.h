/*
 * Reads the header of a trace.dat, from wherever the caller keeps the bytes. It trusts nothing in
 * them. Version 7's sections hold the same parts; finding those is left to the caller.
 */
#pragma once

#include "common/trace/tracedat.h"
#include "common/util/span.h"

enum {
	DAT_MAX_FORMATS = 16384
};

struct dat_header {
	struct page_layout layout; /* with the largest page size of any buffer */
	struct span header_page, header_event, kallsyms, printk_formats, cmdlines;
	uint32_t format_count;
};

/* Each is given the reader's `input`. */
struct dat_calls {
	/* These take from its front. Once it has failed or run out, they give 0 or "". */
	uint64_t (*number)(void *input, unsigned int size);
	const char *(*string)(void *input);
	struct span (*block)(void *input, uint64_t size);

	void (*fail)(void *input, const char *why);
	void (*format)(void *input, const char *system, struct span text);
	void (*option)(void *input, uint16_t id, struct span data);
	/* An instance, and where its "flyrecord" and its table of CPUs are. */
	void (*buffer)(void *input, struct span name, uint64_t offset);
};

struct dat_reader {
	const struct dat_calls *calls;
	void *input;
	struct dat_header *header; /* to fill in */
	const bool *failed;
};

/* Takes what follows TRACEDAT_MAGIC, up to the page size. Returns the version. */
const char *dat_read_start(const struct dat_reader *reader);
void dat_read_part(const struct dat_reader *reader, enum tracedat_part part);
/* Takes what version 6 has between the parts and the first table. Returns the number of CPUs. */
uint32_t dat_read_options(const struct dat_reader *reader);
