/* The events of the `samples` buffer, and its writers. docs/trace-format.md says what they mean. */
#pragma once

#include "daemon/store/event_writer.h"
#include "daemon/store/store.h"

/* The sources of `gap` events. */
#define GAP_OF_SAMPLES "samples"
#define GAP_OF_COUNTERS "counters"

struct sample_record {
	struct own_header header;
	int32_t tgid;
	own_location kernel_stack, user_stack;
	uint32_t unused;
};

struct perf_counter_record {
	struct own_header header;
	uint64_t count, interval_ns;
	own_location name;
	uint32_t unused;
};

struct sampling_record {
	struct own_header header;
	uint32_t hz;
	own_location source, boot_id;
};

struct mapping_record {
	struct own_header header;
	uint32_t id, tgid;
	uint64_t inode, seen_realtime_ns;
	own_location build_id, path;
};

enum sampler_event {
	SAMPLER_SAMPLE,
	SAMPLER_PERF_COUNTER,
	SAMPLER_SAMPLING,
	SAMPLER_MAPPING,
	SAMPLER_EVENT_COUNT
};

extern const struct own_event sampler_events[SAMPLER_EVENT_COUNT];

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
