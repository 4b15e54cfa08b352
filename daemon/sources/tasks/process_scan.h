/* What /proc says of the threads that are alive, as notes for the task table. */
#pragma once

#include "daemon/store/task_table.h"

/* False inside a pid namespace, whose numbers are not those in the kernel's events. */
bool process_scan_is_possible(void);
void process_scan_all(uint64_t order, struct journal_records *notes);
/* Adds nothing if the process has gone. Returns false if it is there, and has no command line. */
bool process_scan_cmdline(int32_t pid, uint64_t order, struct journal_records *notes);
