/* A trace.dat made ready to be written again, in either version. */
#pragma once

#include "analysis/export/dat/pages.h"
#include "analysis/read/trace.h"
#include "common/trace/tracedat.h"

struct dat_copy {
	struct trace *trace;
	struct dat_page_set pages;
	/* The arrays of `header`, which may be added to until dat_copy_finish(). */
	GArray *formats, *options;
	GPtrArray *buffer_names;
	/* Complete after dat_copy_finish(). Buffers without events are left out. */
	struct tracedat_header header;
	GArray *buffers;
	GPtrArray *runs; /* for each of the header's buffers, its first struct dat_run */
	GPtrArray *memory;
};

/*
 * Copies the events of the trace's window, but none of `skipped_system`, which may be NULL. Leaves
 * room for one more buffer, whose index is the trace's buffer_count.
 */
int dat_copy_init(struct dat_copy *copy, struct trace *trace, const char *skipped_system,
		  struct error *err);
/* `event` has its time as trace_next() gives it. */
int dat_copy_add(struct dat_copy *copy, struct event event, struct error *err);
int dat_copy_finish(struct dat_copy *copy, struct error *err);
/* Suits CLEANUP on a zeroed struct. */
void dat_copy_deinit(struct dat_copy *copy);

int dat_run_write(struct dat_copy *copy, const struct dat_run *run, FILE *out, struct error *err);
int dat_copy_write_version6(struct dat_copy *copy, FILE *out, struct error *err);
