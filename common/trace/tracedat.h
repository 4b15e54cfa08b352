/* Writes the part of a trace.dat, version 6, that comes before the pages. */
#pragma once

#include "common/trace/page.h"
#include "common/util/error.h"

#define TRACEDAT_MAGIC "\x17\x08\x44tracing"

enum tracedat_option_id {
	TRACEDAT_DATE = 1,
	TRACEDAT_CPUSTAT = 2,
	TRACEDAT_BUFFER = 3,
	TRACEDAT_TRACECLOCK = 4,
	TRACEDAT_UNAME = 5,
	TRACEDAT_OFFSET = 7,
	TRACEDAT_CPUCOUNT = 8,
	TRACEDAT_VERSION = 9,
	TRACEDAT_TGIDS = 32, /* gpuvis's own */
};

struct tracedat_bytes {
	const void *data;
	size_t size;
};

struct tracedat_format {
	const char *system;
	struct tracedat_bytes text;
};

struct tracedat_option {
	uint16_t id;
	struct tracedat_bytes payload;
};

struct tracedat_buffer {
	const char *name;          /* ignored for the first, which is the top level */
	const uint64_t *cpu_bytes; /* for each CPU, a multiple of the page size */
};

struct tracedat_header {
	struct page_layout layout;
	struct tracedat_bytes header_page, header_event, kallsyms, printk_formats, cmdlines;
	const struct tracedat_format *formats; /* those of one system stand together */
	size_t format_count;
	uint32_t cpus;
	const char *clock; /* such as "mono"; may be NULL */
	/* The writer adds BUFFER, CPUCOUNT and TRACECLOCK itself. */
	const struct tracedat_option *options;
	size_t option_count;
	const struct tracedat_buffer *buffers;
	size_t buffer_count; /* at least 1 */
};

/*
 * Gives bytes for the caller to free, a whole number of pages. The file continues with each
 * buffer's pages, CPU by CPU, with nothing between them.
 */
int tracedat_header_build(const struct tracedat_header *header, char **bytes, size_t *size,
			  struct error *err);

/* What version 6 has in this order, and version 7 in a section each. */
enum tracedat_part {
	TRACEDAT_PART_HEADERS,
	TRACEDAT_PART_FTRACE_FORMATS,
	TRACEDAT_PART_EVENT_FORMATS,
	TRACEDAT_PART_KALLSYMS,
	TRACEDAT_PART_PRINTK_FORMATS,
	TRACEDAT_PART_CMDLINES,
	TRACEDAT_PART_COUNT,
};

void tracedat_part_write(const struct tracedat_header *header, enum tracedat_part part, FILE *out);
