/* The descriptors of tracks, and whose each is. */
#include "analysis/read/perfetto/reading.h"

enum {
	TRACK_CHROME_THREAD = 7,
	TRACK_STATIC_NAME = 10,
	TRACK_ATRACE_NAME = 13,
	CHROME_THREAD_IS_SANDBOXED = 3,
	OWNER_COMMAND_LINE = 2,
	OWNER_PROCESS_NAME = 6,
	OWNER_REFERENCE_TIME = 6,
	COUNTER_MULTIPLIER = 4,
	COUNTER_IS_INCREMENTAL = 5,
	MAX_ANCESTORS = 100,
	TRACK_OVERHEAD = 160,
};

struct described_track {
	struct track public; /* whose uuid is the key */
	const char *thread_name;
};

struct track_table {
	GHashTable *by_uuid;
};

struct track_table *track_table_new(void)
{
	struct track_table *tracks = g_new(struct track_table, 1);

	tracks->by_uuid = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return tracks;
}

void track_table_free(struct track_table *tracks)
{
	g_hash_table_unref(tracks->by_uuid);
	g_free(tracks);
}

const struct track *tracks_find(const struct track_table *tracks, uint64_t uuid)
{
	return g_hash_table_lookup(tracks->by_uuid, &uuid);
}

static int32_t name_process(struct reading *reading, struct span process)
{
	const int32_t pid = (int32_t)proto_find(process, OWNER_PID).value;
	const struct span stated = proto_find(process, OWNER_PROCESS_NAME).bytes;
	const struct span name =
		stated.length ? stated : proto_find(process, OWNER_COMMAND_LINE).bytes;
	struct listed_thread *leader =
		name.length ? trace_add_thread_in_process(reading->trace, pid, pid) : NULL;

	if (leader && (stated.length || !*leader->cmdline))
		leader->cmdline = trace_intern(reading->trace, name);
	return pid;
}

void tracks_learn_process(struct reading *reading, const struct packet *packet)
{
	name_process(reading, packet->data);
}

static const char *keep_name(struct reading *reading, const char *known, struct span name)
{
	if (!name.length || span_is(name, known))
		return known;
	reading->state_bytes += name.length;
	return trace_intern(reading->trace, name);
}

static void learn_field(struct reading *reading, struct described_track *described,
			const struct proto_field *field)
{
	struct track *track = &described->public;

	switch (field->number) {
	case TRACK_NAME:
	case TRACK_STATIC_NAME:
	case TRACK_ATRACE_NAME:
		track->name = keep_name(reading, track->name, field->bytes);
		break;
	case TRACK_PARENT:
		track->parent = field->value;
		break;
	case TRACK_PROCESS:
		track->pid = name_process(reading, field->bytes);
		break;
	case TRACK_THREAD:
		track->is_thread = true;
		track->pid = (int32_t)proto_find(field->bytes, OWNER_PID).value;
		track->tid = (int32_t)proto_find(field->bytes, OWNER_TID).value;
		described->thread_name =
			keep_name(reading, described->thread_name,
				  proto_find(field->bytes, OWNER_THREAD_NAME).bytes);
		break;
	case TRACK_CHROME_THREAD:
		track->is_sandboxed = proto_find(field->bytes, CHROME_THREAD_IS_SANDBOXED).value;
		break;
	case TRACK_COUNTER:
		track->is_incremental = proto_find(field->bytes, COUNTER_IS_INCREMENTAL).value;
		track->multiplier =
			(int64_t)proto_find(field->bytes, COUNTER_MULTIPLIER).value ?: 1;
		break;
	default:
		break;
	}
}

void tracks_learn(struct reading *reading, const struct packet *packet)
{
	const uint64_t uuid = proto_find(packet->data, TRACK_UUID).value;
	struct described_track *track = g_hash_table_lookup(reading->tracks->by_uuid, &uuid);
	struct proto_field field;

	if (!track) {
		track = g_new(struct described_track, 1);
		*track = (struct described_track){ { uuid, .name = "", .multiplier = 1 }, "" };
		g_hash_table_add(reading->tracks->by_uuid, track);
		reading->state_bytes += TRACK_OVERHEAD;
	}
	for (struct span rest = packet->data; proto_next(&rest, &field);)
		learn_field(reading, track, &field);
}

static void name_thread(struct reading *reading, int32_t pid, int32_t tid, const char *name)
{
	struct listed_thread *thread = trace_add_thread_in_process(reading->trace, tid, pid);

	if (thread && *name)
		thread->comm = name;
}

static void settle_thread(UNUSED void *uuid, void *value, void *reading)
{
	struct described_track *described = value;
	struct track *track = &described->public;

	if (!track->is_thread)
		return;
	if (track->is_sandboxed)
		track->tid = system_real_tid(reading, track->pid, track->tid);
	name_thread(reading, track->pid, track->tid, described->thread_name);
}

static void settle_owner(UNUSED void *uuid, void *value, void *context)
{
	static const char *const restating[] = { TRACK_OF_FRAMES, TRACK_OF_GPU_JOBS,
						 TRACK_OF_LOSSES, TRACK_OF_FILTER, NULL };
	const struct track_table *tracks = ((struct reading *)context)->tracks;
	struct track *track = value;
	const struct track *above = track;

	for (int hops = 0; !above->pid && above->parent && hops < MAX_ANCESTORS; hops++)
		above = tracks_find(tracks, above->parent) ?: above;
	track->pid = above->pid;
	track->tid = above->tid;
	track->is_restated = !above->pid && g_strv_contains(restating, above->name);
}

void tracks_settle(struct reading *reading)
{
	g_hash_table_foreach(reading->tracks->by_uuid, settle_thread, reading);
	g_hash_table_foreach(reading->tracks->by_uuid, settle_owner, reading);
}

/* The older form, in which a sequence is one thread's and times count on from a reference. */
void tracks_read_thread(struct reading *reading, const struct packet *packet)
{
	struct sequence *sequence = packet->sequence;

	sequence->pid = (int32_t)proto_find(packet->data, OWNER_PID).value;
	sequence->tid = (int32_t)proto_find(packet->data, OWNER_TID).value;
	sequence->reference_us = proto_find(packet->data, OWNER_REFERENCE_TIME).value;
	name_thread(reading, sequence->pid, sequence->tid,
		    keep_name(reading, "", proto_find(packet->data, OWNER_THREAD_NAME).bytes));
}

void tracks_read_descriptor(struct reading *reading, const struct packet *packet)
{
	const struct span thread = proto_find(packet->data, TRACK_THREAD).bytes;
	const struct track *track =
		tracks_find(reading->tracks, proto_find(packet->data, TRACK_UUID).value);

	if (!thread.length || !track)
		return;
	packet->sequence->pid = track->pid;
	packet->sequence->tid = track->tid;
	packet->sequence->reference_us = proto_find(thread, OWNER_REFERENCE_TIME).value;
}
