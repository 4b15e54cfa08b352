/* Performance counters of the whole system, one of each kind on each CPU. */
#pragma once

#include "daemon/sources/sampler/output.h"
#include "daemon/sources/source.h"

struct counters;

/* Leaves out, with a warning, those that the machine lacks; *out is NULL if that is all. */
int counters_new(struct source_context *context, const struct sampler_output *output,
		 struct counters **out, struct error *err);
void counters_free(struct counters *counters);

/*
 * Reads a CPU's counters and returns the time, or 0 if it has none. The second call writes what
 * they counted; in between, the CPU's stream can be given what belongs before that time.
 */
uint64_t counters_read(struct counters *counters, uint32_t index);
void counters_write(struct counters *counters, uint32_t index, uint64_t ts);
/* For about once a second: opens the counters of CPUs that have come online. */
void counters_tend(struct counters *counters);
