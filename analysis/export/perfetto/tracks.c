/* Track events, and the descriptors of their tracks. */
#include <json-c/json.h>

#include "analysis/export/perfetto/internal.h"

enum {
	/* Past these, a track is described anew. Perfetto shows tracks of one name as one. */
	MAX_REMEMBERED_TRACKS = 4096,
	MAX_REMEMBERED_ROWS = 128,

	EVENT_FLOW = 47,
};

/* Ranges of uuids. Other producers draw theirs at random. */
#define UUID_THREADS UINT64_C(0x7274000100000000)
#define UUID_PROCESSES UINT64_C(0x7274000200000000)
#define UUID_OTHERS UINT64_C(0x7274010000000000)

/* Slices on a row do not overlap. */
struct row {
	uint64_t uuid, end_ns;
};

struct track_key {
	uint64_t parent;
	bool is_counter;
	const char *name;
};

struct track {
	struct track_key key;
	GArray *rows;
};

static guint track_hash(const void *data)
{
	const struct track_key *key = data;

	return g_str_hash(key->name) + g_int64_hash(&key->parent);
}

static gboolean track_equal(const void *left, const void *right)
{
	const struct track_key *a = left, *b = right;

	return a->parent == b->parent && a->is_counter == b->is_counter &&
	       strcmp(a->name, b->name) == 0;
}

static void track_free(void *data)
{
	struct track *track = data;

	g_free((char *)track->key.name);
	g_array_unref(track->rows);
	g_free(track);
}

struct tracks {
	GHashTable *known;     /* a set of struct track */
	GHashTable *groups;    /* their uuids, by name */
	GHashTable *threads;   /* those that have a track */
	GHashTable *processes; /* likewise */
	uint64_t described;
};

struct tracks *tracks_new(void)
{
	struct tracks *tracks = g_new0(struct tracks, 1);

	tracks->known = g_hash_table_new_full(track_hash, track_equal, track_free, NULL);
	tracks->groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	tracks->threads = g_hash_table_new(NULL, NULL);
	tracks->processes = g_hash_table_new(NULL, NULL);
	return tracks;
}

void tracks_free(struct tracks *tracks)
{
	g_hash_table_unref(tracks->processes);
	g_hash_table_unref(tracks->threads);
	g_hash_table_unref(tracks->groups);
	g_hash_table_unref(tracks->known);
	g_free(tracks);
}

static uint64_t describe(struct perfetto *perfetto, uint64_t parent, const char *name,
			 bool is_counter)
{
	const uint64_t uuid = UUID_OTHERS + perfetto->tracks->described++;
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t descriptor = proto_begin(packet, PACKET_TRACK_DESCRIPTOR);

	proto_int(packet, TRACK_UUID, uuid);
	proto_string(packet, TRACK_NAME, name);
	if (parent)
		proto_int(packet, TRACK_PARENT, parent);
	if (is_counter)
		proto_end(packet, proto_begin(packet, TRACK_COUNTER));
	proto_end(packet, descriptor);
	perfetto_packet_end(perfetto);
	return uuid;
}

static uint64_t thread_uuid(struct tracks *tracks, const struct thread *thread)
{
	g_hash_table_add(tracks->threads, (void *)thread);
	return UUID_THREADS + thread->index;
}

static uint64_t parent_of(struct perfetto *perfetto, const struct perfetto_track *track)
{
	struct tracks *tracks = perfetto->tracks;
	uint64_t *uuid;

	if (track->thread && track->of_process) {
		g_hash_table_add(tracks->processes, (void *)track->thread->process);
		return UUID_PROCESSES + track->thread->process->index;
	}
	if (track->thread)
		return thread_uuid(tracks, track->thread);
	if (!track->group)
		return 0;
	uuid = g_hash_table_lookup(tracks->groups, track->group);
	if (!uuid) {
		uuid = g_new(uint64_t, 1);
		*uuid = describe(perfetto, 0, track->group, false);
		g_hash_table_insert(tracks->groups, g_strdup(track->group), uuid);
	}
	return *uuid;
}

static GArray *rows_of(struct tracks *tracks, struct track_key key)
{
	struct track *track = g_hash_table_lookup(tracks->known, &key);

	if (track)
		return track->rows;
	if (g_hash_table_size(tracks->known) == MAX_REMEMBERED_TRACKS)
		g_hash_table_remove_all(tracks->known);
	key.name = g_strdup(key.name);
	track = g_new(struct track, 1);
	*track = (struct track){ key, g_array_new(false, false, sizeof(struct row)) };
	g_hash_table_add(tracks->known, track);
	return track->rows;
}

/* The uuid of the first row that is free from `start_ns` on. A counter has one row. */
static uint64_t take_row(struct perfetto *perfetto, const struct perfetto_track *track,
			 bool is_counter, uint64_t start_ns, uint64_t end_ns)
{
	const uint64_t parent = parent_of(perfetto, track);
	GArray *rows =
		rows_of(perfetto->tracks, (struct track_key){ parent, is_counter, track->name });
	struct row added = { .end_ns = end_ns };

	for (size_t i = 0; i < rows->len; i++) {
		struct row *row = &g_array_index(rows, struct row, i);

		if (is_counter || row->end_ns <= start_ns) {
			row->end_ns = end_ns;
			return row->uuid;
		}
	}
	added.uuid = describe(perfetto, parent, track->name, is_counter);
	if (rows->len < MAX_REMEMBERED_ROWS)
		g_array_append_val(rows, added);
	return added.uuid;
}

static void write_annotation(struct proto *packet, const char *name, struct json_object *value)
{
	const size_t annotation = proto_begin(packet, EVENT_ANNOTATION);

	proto_string(packet, ANNOTATION_NAME, name);
	switch (json_object_get_type(value)) {
	case json_type_boolean:
		proto_int(packet, ANNOTATION_BOOL, json_object_get_boolean(value));
		break;
	case json_type_int:
		if (json_object_get_int64(value) == INT64_MAX)
			proto_int(packet, ANNOTATION_UINT, json_object_get_uint64(value));
		else
			proto_int(packet, ANNOTATION_INT, json_object_get_int64(value));
		break;
	case json_type_double:
		proto_double(packet, ANNOTATION_DOUBLE, json_object_get_double(value));
		break;
	case json_type_string:
		proto_string(packet, ANNOTATION_STRING, json_object_get_string(value));
		break;
	default:
		proto_string(packet, ANNOTATION_JSON,
			     json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN));
	}
	proto_end(packet, annotation);
}

static void write_plain_arg(struct proto *packet, const struct perfetto_arg *arg)
{
	const size_t annotation = proto_begin(packet, EVENT_ANNOTATION);

	proto_bytes(packet, ANNOTATION_NAME, arg->name, strlen(arg->name));
	if (arg->type == ARG_TEXT)
		proto_string(packet, ANNOTATION_STRING, arg->text);
	else
		proto_int(packet, arg->type == ARG_BOOL ? ANNOTATION_BOOL : ANNOTATION_UINT,
			  arg->number);
	proto_end(packet, annotation);
}

static void write_event(struct perfetto *perfetto, uint64_t uuid, enum track_event_type type,
			const struct perfetto_slice *slice)
{
	struct proto *packet = perfetto_packet_begin(
		perfetto, SEQUENCE_MAIN, type == TYPE_END ? slice->end_ns : slice->start_ns);
	const size_t event = proto_begin(packet, PACKET_TRACK_EVENT);

	proto_int(packet, EVENT_TYPE, type);
	proto_int(packet, EVENT_TRACK, uuid);
	if (type != TYPE_END) {
		proto_string(packet, EVENT_NAME, slice->name);
		if (slice->category && *slice->category)
			proto_string(packet, EVENT_CATEGORY, slice->category);
		if (slice->flow)
			proto_fixed64(packet, EVENT_FLOW, slice->flow);
	}
	for (const struct perfetto_arg *arg = slice->plain_args; arg && arg->name; arg++)
		write_plain_arg(packet, arg);
	if (slice->args) {
		json_object_object_foreach(slice->args, name, value)
			write_annotation(packet, name, value);
	}
	proto_end(packet, event);
	perfetto_packet_end(perfetto);
}

void perfetto_add_slice(struct perfetto *perfetto, const struct perfetto_track *track,
			const struct perfetto_slice *slice)
{
	const uint64_t end_ns = slice->instant ? slice->start_ns : slice->end_ns;
	const uint64_t uuid = take_row(perfetto, track, false, slice->start_ns,
				       slice->never_ends ? UINT64_MAX : end_ns);

	write_event(perfetto, uuid, slice->instant ? TYPE_INSTANT : TYPE_BEGIN, slice);
	if (!slice->instant && !slice->never_ends)
		write_event(perfetto, uuid, TYPE_END,
			    &(struct perfetto_slice){ .end_ns = slice->end_ns });
}

void perfetto_add_counter(struct perfetto *perfetto, const struct perfetto_track *track,
			  uint64_t ts_ns, const char *category, double value)
{
	const uint64_t uuid = take_row(perfetto, track, true, 0, 0);
	struct proto *packet = perfetto_packet_begin(perfetto, SEQUENCE_MAIN, ts_ns);
	const size_t event = proto_begin(packet, PACKET_TRACK_EVENT);

	proto_int(packet, EVENT_TYPE, TYPE_COUNTER);
	proto_int(packet, EVENT_TRACK, uuid);
	if (category && *category)
		proto_string(packet, EVENT_CATEGORY, category);
	proto_double(packet, EVENT_COUNTER_VALUE, value);
	proto_end(packet, event);
	perfetto_packet_end(perfetto);
}

void tracks_begin_on_thread(struct perfetto *perfetto, const struct thread *thread,
			    const struct perfetto_slice *slice)
{
	write_event(perfetto, thread_uuid(perfetto->tracks, thread),
		    slice->instant ? TYPE_INSTANT : TYPE_BEGIN, slice);
}

void tracks_end_on_thread(struct perfetto *perfetto, const struct thread *thread,
			  const struct perfetto_slice *slice)
{
	if (!slice->never_ends)
		write_event(perfetto, thread_uuid(perfetto->tracks, thread), TYPE_END, slice);
}

static void describe_owner(struct perfetto *perfetto, const struct thread *thread, bool as_process)
{
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t descriptor = proto_begin(packet, PACKET_TRACK_DESCRIPTOR);
	const size_t owner = proto_begin(packet, as_process ? TRACK_PROCESS : TRACK_THREAD);

	proto_int(packet, OWNER_PID, as_process ? thread->tid : thread_pid(thread));
	if (!as_process)
		proto_int(packet, OWNER_TID, thread->tid);
	if (!as_process && *thread->name)
		proto_string(packet, OWNER_THREAD_NAME, thread->name);
	proto_end(packet, owner);
	proto_int(packet, TRACK_UUID, (as_process ? UUID_PROCESSES : UUID_THREADS) + thread->index);
	proto_end(packet, descriptor);
	perfetto_packet_end(perfetto);
}

/* Only now is each thread's process as well known as it will be. */
void tracks_finish(struct perfetto *perfetto)
{
	for (size_t i = 0; i < model_thread_count(perfetto->model); i++) {
		const struct thread *thread = model_thread_at(perfetto->model, i);

		if (g_hash_table_contains(perfetto->tracks->threads, thread))
			describe_owner(perfetto, thread, false);
		if (g_hash_table_contains(perfetto->tracks->processes, thread))
			describe_owner(perfetto, thread, true);
	}
}
