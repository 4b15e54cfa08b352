/* What /proc says of the threads that are alive, as notes for the thread table. */
#pragma once

#include "daemon/store/thread_table.h"
#include "daemon/tracefs/trace_clock.h"

struct process_scan {
	struct journal_records *notes; /* where it adds them */
	const struct trace_clock *clock;
	bool with_arguments; /* else a command line is cut down to its program_name */
};

/* False inside a pid namespace, whose numbers are not those in the kernel's events. */
bool process_scan_is_possible(void);
/* With `dated`, the notes also show which tids have new holders whose births were missed. */
void process_scan_all(const struct process_scan *scan, bool dated);
/* Notes the command line of whoever holds the pid now. Returns false if nobody does. */
bool process_scan_cmdline(const struct process_scan *scan, int32_t pid, const char *comm,
			  uint64_t now_ns);
