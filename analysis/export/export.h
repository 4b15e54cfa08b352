/* Writing a trace in another format. */
#pragma once

#include "analysis/read/trace.h"
#include "common/trace/trace_format.h"

struct export_options {
	int with_text;     /* HTML: also hold the systrace text */
	const char *symfs; /* where to find the binaries of samples, or NULL */
	const char *slice; /* Perfetto and HTML: the slice that marks frames, or NULL for flips */
	const char *merge; /* Perfetto: another such file to join with, or NULL */
	int redact;
	const char *policy_dir; /* what more a redacted trace keeps, or NULL for the usual */
};

/*
 * Gets a rewound trace with its window set, and may walk it many times. `out` is buffered and
 * cannot seek. The caller reports its errors, so an exporter need only stop early on ferror().
 */
typedef int exporter(struct trace *trace, const struct export_options *options, FILE *out,
		     struct error *err);

exporter *export_find(enum trace_format format);
/* How to open a trace that is to be written in that format. */
enum trace_use export_use(enum trace_format format);

/* Writes the file at `path` whole or not at all. It may replace `*trace` by what was written. */
int export_trace(struct trace **trace, enum trace_format format,
		 const struct export_options *options, const char *path, struct error *err);

/* These may also be called by an exporter that embeds their output, through fopencookie(). */
exporter export_text, export_json, export_dat, export_dat_zst, export_dat7, export_gpuvis;
exporter export_perfetto;
exporter export_zip;
exporter export_html;
