/* The formats that `convert`, `record` and `fetch` write. */
#pragma once

#include <stdbool.h>

#include "common/util/error.h"

enum trace_format {
	TRACE_FORMAT_DAT,     /* trace.dat version 6, as the daemon sends it */
	TRACE_FORMAT_DAT_ZST, /* the same, as one zstd stream */
	TRACE_FORMAT_DAT7,
	TRACE_FORMAT_GPUVIS, /* version 6, with GPU jobs restated in events that gpuvis knows */
	TRACE_FORMAT_ZIP,    /* that and the samples, for gpuvis */
	TRACE_FORMAT_PERFETTO,
	TRACE_FORMAT_TEXT,
	TRACE_FORMAT_JSON,
	TRACE_FORMAT_HTML,
	TRACE_FORMAT_COUNT,
};

#define TRACE_FORMAT_NAMES "dat, dat.zst, dat7, gpuvis, zip, perfetto, text, json or html"
#define REDACT_HELP "Keep what explains a stutter, and nothing about the person"

/* As --format takes it. */
const char *trace_format_name(enum trace_format format);
/* The usual one, with its dot. */
const char *trace_format_ending(enum trace_format format);
bool trace_format_suits_terminal(enum trace_format format);

/*
 * The format called `name`, or, if that is NULL, the one that the ending of `path` picks, in any
 * letter case. "-" and a name without an ending get trace.dat. Anything else is the user's mistake.
 */
int trace_format_choose(const char *name, const char *path, enum trace_format *format,
			struct error *err);

/* The others are made of a trace.dat's own pages. */
static inline bool trace_format_takes_any_input(enum trace_format format)
{
	return format == TRACE_FORMAT_PERFETTO || format == TRACE_FORMAT_HTML ||
	       format == TRACE_FORMAT_TEXT || format == TRACE_FORMAT_JSON;
}
