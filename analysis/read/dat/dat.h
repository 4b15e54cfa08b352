/* What a trace.dat holds besides its events, for writing it again. */
#pragma once

#include "analysis/read/bytes/spool.h"
#include "analysis/read/trace.h"
#include "common/trace/dat_reader.h"

/* The option ids that common/trace/tracedat.h has no use for. */
enum {
	TRACEDAT_TSC2NSEC = 14,
	TRACEDAT_STRINGS = 15,
	TRACEDAT_HEADER_INFO = 16, /* the first of version 7's parts, which end with CMDLINES */
	TRACEDAT_CMDLINES = 21,
	TRACEDAT_BUFFER_TEXT = 22,
	TRACEDAT_COVERAGE = 0x7274, /* ringtap's: the text of trace_summary_line() */
	TRACEDAT_GAPS = 0x7275,     /* ringtap's: a gap_line() on each line */
};

enum {
	TRACEDAT_SECTION_COMPRESSED = 1
};

struct input_format;

extern const struct input_format dat_format;

/* Adds the types of a header that stands without pages, as in perf.data. */
int dat_read_formats(struct trace *trace, struct extent extent, struct error *err);

/* NULL unless the trace is a trace.dat. */
const struct dat_header *trace_dat_header(const struct trace *trace);
