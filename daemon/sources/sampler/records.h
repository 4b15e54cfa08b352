/* Turns the records in perf's rings into events, in the order of their times across all CPUs. */
#pragma once

#include "daemon/sources/sampler/perf.h"
#include "daemon/sources/sampler/unwinding.h"

/* The `sample_type` that the records must have, along with `sample_id_all`. */
#define RECORDS_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN)
/* What they may have besides. */
#define RECORDS_FOR_UNWINDING (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct record_lane {
	struct perf_ring ring;
	bool was_full;     /* at the last drain, so the kernel may have loss yet to report */
	bool has_new_loss; /* for the caller to clear */
	uint64_t next_ts;
	uint64_t reported_lost; /* the sum of the ring's own reports */
	uint64_t stated_lost;   /* what the stream has been told */
};

struct record_reader {
	const struct sampler_output *output;
	struct address_spaces spaces;
	struct unwinding *unwinding;
	struct record_lane *lanes; /* by CPU */
	/* To add to a record's time for the trace's, and to that for the time of day. */
	int64_t trace_offset_ns, realtime_offset_ns;
	uint64_t throttled_from_ns, throttled_to_ns;
	bool throttling_is_stated;
	uint64_t record[PERF_MAX_RECORD_BYTES / sizeof(uint64_t)];
};

/* Takes the records up to that time of the trace. */
void records_drain(struct record_reader *reader, uint64_t until_ns);
/* States the part of a CPU's total loss that is news. */
void records_state_loss(struct record_reader *reader, uint32_t cpu, uint64_t total);
/* Whether a waiting record tells of the thread's birth, so that it has inherited the events. */
bool records_show_birth(struct record_reader *reader, int32_t tid);
/* Whether every ring can wait a while. It takes a struct record_reader. */
bool records_have_room(void *reader);
