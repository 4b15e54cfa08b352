/* The perf events that take call stacks: of all threads, or of those in the capture's pid filter.
 */
#pragma once

#include "daemon/sources/sampler/output.h"
#include "daemon/sources/source.h"

struct stacks;

/* Drains by itself when a ring fills. `context` and `output` must outlive it. */
int stacks_new(struct source_context *context, const struct sampler_output *output,
	       struct stacks **out, struct error *err);
void stacks_free(struct stacks *stacks);

/* Hands the samples up to that time of the trace to the writers. */
void stacks_drain(struct stacks *stacks, uint64_t until_ns);
/* For about once a second, after a drain: follows CPUs and clocks, and forgets dead processes. */
void stacks_tend(struct stacks *stacks);
void stacks_halt(struct stacks *stacks);
