/*
 * The times for which events are missing: those that the kernel marks, damage to the file, and what
 * was lost after a CPU's last event.
 */
#pragma once

#include "analysis/read/trace.h"

enum {
	GAP_ALL_CPUS = -1 /* and all buffers */
};

#define GAP_OVERFLOW "the buffer overflowed"
#define GAP_OVERFLOW_AT_END "the buffer overflowed at the end"

struct gap {
	/* Both belong to it. 0 is before the trace, and UINT64_MAX after it. */
	uint64_t start_ns, end_ns;
	int32_t cpu;
	const char *buffer; /* its name */
	uint64_t lost;      /* 0 if unknown */
	/* Events are missing somewhere, so this casts doubt on the whole and on no one part. */
	bool is_unplaced;
	const char *reason;
	bool is_marked; /* the event at its end has `after_loss`, and is in the window */
};

/* Gives those that meet the window, cut to it, in order of their ends. `position` starts at 0. */
bool trace_next_any_gap(const struct trace *trace, size_t *position, struct gap *gap);
/* The same without the marked ones, which a walk meets by itself. */
bool trace_next_gap(const struct trace *trace, size_t *position, struct gap *gap);

/* How exports state one, so that the readers find it again. */
struct summary_line gap_line(const struct gap *gap);
