/* The rows of TABLE_THREADS, which are handed out during a walk and written after it. */
#pragma once

#include "analysis/export/html/tables.h"

struct model;
struct thread;
struct thread_rows;
struct trace;

struct thread_rows *thread_rows_new(void);
void thread_rows_free(struct thread_rows *rows);
DEFINE_CLEANUP(struct thread_rows *, thread_rows_free)

/* NO_ROW for NULL. */
int64_t thread_row(struct thread_rows *rows, const struct thread *thread);
/* For a thread that the model may not know. `pid` counts if it never learns one; 0 if unknown. */
int64_t thread_row_of_tid(struct thread_rows *rows, int32_t tid, int32_t pid);

void thread_rows_write(const struct thread_rows *rows, const struct trace *trace,
		       const struct model *model, struct tables *tables);
