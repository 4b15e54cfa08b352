#include "daemon/sources/sampler/records.h"

#include "common/util/units.h"
#include "daemon/store/ledger.h"

#define NO_RECORD UINT64_MAX
/* The kernel throttles tick by tick. Spells this close together are stated as one gap. */
#define THROTTLE_JOIN_NS NS_PER_S
/* With less room than this, a record may have been refused. */
#define NEARLY_FULL_BYTES (8 * KIB + MAX_STACK_BYTES)

/* The layouts that linux/perf_event.h describes. Each but a sample ends with its time. */
struct perf_sample {
	struct perf_event_header header;
	int32_t tgid, tid;
	uint64_t time, count;
	uint64_t chain[];
};

struct perf_mmap {
	struct perf_event_header header;
	int32_t tgid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct perf_comm {
	struct perf_event_header header;
	int32_t tgid, tid;
};

struct perf_fork {
	struct perf_event_header header;
	int32_t tgid, parent_tgid, tid, parent_tid;
};

struct perf_lost {
	struct perf_event_header header;
	uint64_t id, count;
};

/* The addresses that follow the mark `context`, up to the next mark. */
static const uint64_t *find_chain(const struct perf_sample *sample, uint64_t context,
				  uint32_t *depth)
{
	const uint64_t *at = sample->chain, *end = at + sample->count;

	while (at < end && *at++ != context)
		continue;
	*depth = 0;
	while (at + *depth < end && at[*depth] < (uint64_t)PERF_CONTEXT_MAX &&
	       *depth < MAX_STACK_DEPTH)
		++*depth;
	return at;
}

/* After the chain come the kind of process, its registers, and its stack between two sizes. */
static void find_user_state(const struct perf_sample *sample, struct raw_sample *raw)
{
	const uint64_t *kind = sample->chain + sample->count;
	const uint64_t *end = (const uint64_t *)sample + sample->header.size / sizeof(*end);
	const uint64_t *room = kind + 1 + __builtin_popcountll(SAMPLED_REGISTERS);

	if (room >= end || *kind == PERF_SAMPLE_REGS_ABI_NONE || !*room)
		return;
	raw->is_32_bit = *kind == PERF_SAMPLE_REGS_ABI_32;
	raw->registers = kind + 1;
	raw->stack = room + 1;
	raw->stack_size = MIN(end[-1], *room);
}

static void take_sample(struct record_reader *reader, uint32_t cpu, uint64_t ts,
			const struct perf_sample *sample)
{
	struct raw_sample raw = { { ts, cpu, sample->tgid, sample->tid } };

	raw.kernel = find_chain(sample, PERF_CONTEXT_KERNEL, &raw.kernel_depth);
	raw.user = find_chain(sample, PERF_CONTEXT_USER, &raw.user_depth);
	find_user_state(sample, &raw);
	/* 0 is the idle thread; -1 is a thread in its last moments, which has given up its id. */
	if (sample->tid > 0)
		unwinding_add(reader->unwinding, &raw);
}

/* PERF_RECORD_MISC_MMAP_BUILD_ID is ignored: it can only have leaked from another program's event.
 */
static void take_mmap(struct record_reader *reader, uint64_t ts, struct perf_mmap *record)
{
	struct code_mapping mapping = { .start = record->start,
					.end = record->start + record->length,
					.offset = record->offset,
					.identity = { record->inode, record->generation, "" },
					.path = record->path,
					.seen_realtime_ns = ts + reader->realtime_offset_ns };

	spaces_map(&reader->spaces, record->tgid, &mapping);
}

static void state_throttling(struct record_reader *reader)
{
	if (!TAKE_VALUE(reader->throttling_is_stated, true) && reader->throttled_from_ns)
		ledger_put_gap(reader->output->store, GAP_OF_SAMPLES,
			       "the kernel throttled sampling at times; use a lower rate",
			       reader->throttled_from_ns, reader->throttled_to_ns);
}

static void take_throttle(struct record_reader *reader, uint64_t ts)
{
	if (!reader->throttled_from_ns || ts > reader->throttled_to_ns + THROTTLE_JOIN_NS) {
		state_throttling(reader);
		reader->throttled_from_ns = ts;
	}
	reader->throttled_to_ns = ts;
	reader->throttling_is_stated = false;
}

void records_state_loss(struct record_reader *reader, uint32_t cpu, uint64_t total)
{
	struct record_lane *lane = &reader->lanes[cpu];

	if (total <= lane->stated_lost)
		return;
	event_writer_lose(reader->output->writers[cpu], total - lane->stated_lost);
	lane->stated_lost = total;
	lane->has_new_loss = true;
	spaces_distrust(&reader->spaces);
}

static void take_record(struct record_reader *reader, uint32_t cpu, void *record)
{
	const struct perf_event_header *header = record;
	struct record_lane *lane = &reader->lanes[cpu];
	const struct perf_fork *change = record;

	if (header->type != PERF_RECORD_SAMPLE)
		unwinding_flush(reader->unwinding);
	switch (header->type) {
	case PERF_RECORD_SAMPLE:
		take_sample(reader, cpu, lane->next_ts, record);
		break;
	case PERF_RECORD_MMAP2:
		take_mmap(reader, lane->next_ts, record);
		break;
	case PERF_RECORD_COMM:
		if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
			spaces_exec(&reader->spaces, ((const struct perf_comm *)record)->tgid);
		break;
	case PERF_RECORD_FORK:
		spaces_fork(&reader->spaces, change->parent_tgid, change->tgid);
		break;
	case PERF_RECORD_EXIT:
		spaces_exit(&reader->spaces, change->tgid);
		break;
	case PERF_RECORD_LOST:
		lane->reported_lost += ((const struct perf_lost *)record)->count;
		records_state_loss(reader, cpu, lane->reported_lost);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		take_throttle(reader, lane->next_ts);
		break;
	default:
		break;
	}
}

static void look_ahead(const struct record_reader *reader, struct record_lane *lane)
{
	struct perf_event_header header;
	uint64_t time;

	lane->next_ts = NO_RECORD;
	if (!perf_ring_peek(&lane->ring, &header))
		return;
	perf_ring_copy(&lane->ring,
		       header.type == PERF_RECORD_SAMPLE ? offsetof(struct perf_sample, time)
							 : header.size - sizeof(time),
		       &time, sizeof(time));
	lane->next_ts = time + reader->trace_offset_ns;
}

static struct record_lane *earliest_lane(const struct record_reader *reader, uint32_t cpus)
{
	struct record_lane *earliest = reader->lanes;

	for (uint32_t cpu = 1; cpu < cpus; cpu++)
		if (reader->lanes[cpu].next_ts < earliest->next_ts)
			earliest = &reader->lanes[cpu];
	return earliest;
}

/* Most of a sample is room that its stack left unused, so it is read in place where it can be. */
static void *next_record(struct record_reader *reader, const struct perf_ring *ring,
			 struct perf_event_header header)
{
	const size_t start = ring->tail & (ring->size - 1);

	if (header.type == PERF_RECORD_SAMPLE && start + header.size <= ring->size)
		return (void *)(ring->data + start);
	perf_ring_copy(ring, 0, reader->record, header.size);
	return reader->record;
}

bool records_have_room(void *context)
{
	const struct record_reader *reader = context;

	for (uint32_t cpu = 0; cpu < reader->output->store->cpus; cpu++) {
		struct perf_ring now = reader->lanes[cpu].ring;

		perf_ring_refresh(&now);
		if ((uint32_t)(now.head - now.tail) > now.size / 2)
			return false;
	}
	return true;
}

/*
 * A thread that maps code on one CPU may run it on another. Its record is whole before the thread
 * moves on, so with `until_ns` read before the rings, no sample comes ahead of its mapping.
 */
void records_drain(struct record_reader *reader, uint64_t until_ns)
{
	struct perf_event_header header;
	struct record_lane *lane;
	uint32_t cpus = 0;

	for (uint32_t cpu = 0; cpu < reader->output->store->cpus; cpu++) {
		lane = &reader->lanes[cpu];
		perf_ring_refresh(&lane->ring);
		look_ahead(reader, lane);
		lane->was_full = false;
		if (lane->next_ts != NO_RECORD)
			cpus = cpu + 1;
	}
	while ((lane = earliest_lane(reader, cpus))->next_ts <= until_ns &&
	       perf_ring_peek(&lane->ring, &header)) {
		const uint64_t start = lane->ring.tail;
		struct perf_ring now = lane->ring;

		take_record(reader, lane - reader->lanes, next_record(reader, &lane->ring, header));
		lane->ring.tail += header.size;
		perf_ring_release(&lane->ring);
		perf_ring_refresh(&now);
		lane->was_full |=
			(uint32_t)(now.head - start) + MIN(NEARLY_FULL_BYTES, now.size / 8) >
			now.size;
		look_ahead(reader, lane);
	}
	unwinding_flush(reader->unwinding);
	state_throttling(reader);
}

bool records_show_birth(struct record_reader *reader, int32_t tid)
{
	for (uint32_t cpu = 0; cpu < reader->output->store->cpus; cpu++) {
		struct perf_ring ring = reader->lanes[cpu].ring;
		struct perf_fork change;

		for (perf_ring_refresh(&ring); perf_ring_peek(&ring, &change.header);
		     ring.tail += change.header.size) {
			if (change.header.type != PERF_RECORD_FORK)
				continue;
			perf_ring_copy(&ring, 0, &change, sizeof(change));
			if (change.tid == tid)
				return true;
		}
	}
	return false;
}
