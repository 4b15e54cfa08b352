/* Work that would hold up the event loop, on a thread of its own and at a lower priority. */
#pragma once

#include <event2/event.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "common/util/error.h"

struct job;

/* Runs on the thread, and should give up soon once *cancelled is set. */
typedef int job_work(void *context, const atomic_bool *cancelled, struct error *err);
/* Runs on the loop, after the job has been freed. `err` is NULL on success. */
typedef void job_done(void *context, const struct error *err);

int job_start(struct event_base *loop, job_work *work, job_done *done, void *context,
	      struct job **out, struct error *err);
/* Waits for the work to end, cancelling it if asked, and calls `done`. */
void job_finish(struct job *job, bool cancel);
