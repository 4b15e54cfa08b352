/* The writers of the `samples` buffer. */
#pragma once

#include "common/trace/ringtap_events.h"
#include "daemon/store/event_writer.h"
#include "daemon/store/store.h"

/* The sources of `gap` events. */
#define GAP_OF_SAMPLES "samples"
#define GAP_OF_COUNTERS "counters"

struct sampler_output {
	struct store *store;
	struct event_writer *
		*writers; /* by CPU; NULL for one that is possible but not plugged in */
};

int sampler_output_init(struct sampler_output *output, struct store *store, struct error *err);
/* Makes writers for the CPUs that have been plugged in since. */
int sampler_output_add_cpus(struct sampler_output *output, struct error *err);
void sampler_output_flush(const struct sampler_output *output);
void sampler_output_deinit(struct sampler_output *output);

/* States that `source` lacked a CPU, which came online at some time in the interval. */
void sampler_output_note_return(const struct sampler_output *output, const char *source,
				uint32_t cpu, uint64_t start_ns, uint64_t end_ns);
