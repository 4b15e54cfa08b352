#include "daemon/sources/sampler/records.h"

#include "common/util/units.h"
#include "daemon/store/ledger.h"

#define NO_RECORD UINT64_MAX
/* The kernel throttles tick by tick. Spells this close together are stated as one gap. */
#define THROTTLE_JOIN_NS NS_PER_S
/* With less room than this, a record may have been refused. */
#define NEARLY_FULL_BYTES (8 * KIB)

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

static void take_sample(struct record_reader *reader, uint32_t cpu, uint64_t ts,
			const struct perf_sample *sample)
{
	const struct sample_place place = { ts, cpu, sample->tgid, sample->tid };
	uint32_t kernel_depth, user_depth;
	const uint64_t *kernel = find_chain(sample, PERF_CONTEXT_KERNEL, &kernel_depth);
	const uint64_t *user = find_chain(sample, PERF_CONTEXT_USER, &user_depth);
	uint64_t sites[MAX_STACK_DEPTH];
	struct own_payload payload;

	/* 0 is the idle thread; -1 is a thread in its last moments, which has given up its id. */
	if (sample->tid <= 0)
		return;
	user_depth = spaces_translate(&reader->spaces, &place, user, user_depth, sites);
	own_payload_init(
		&payload, &ringtap_events[RINGTAP_SAMPLE],
		&(struct sample_record){ .header.pid = sample->tid, .tgid = sample->tgid });
	own_payload_attach(&payload, offsetof(struct sample_record, kernel_stack), kernel,
			   kernel_depth * sizeof(*kernel));
	own_payload_attach(&payload, offsetof(struct sample_record, user_stack), sites,
			   user_depth * sizeof(*sites));
	event_writer_add_own(reader->output->writers[cpu], ts, &payload);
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

		perf_ring_copy(&lane->ring, 0, reader->record, header.size);
		lane->ring.tail += header.size;
		perf_ring_release(&lane->ring);
		perf_ring_refresh(&now);
		lane->was_full |= (uint32_t)(now.head - start) + NEARLY_FULL_BYTES > now.size;
		take_record(reader, lane - reader->lanes, reader->record);
		look_ahead(reader, lane);
	}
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
