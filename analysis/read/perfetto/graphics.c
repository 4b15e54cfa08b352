/* GPU counters and render stages, and Android's frame timeline. */
#include <inttypes.h>

#include "analysis/read/perfetto/reading.h"
#include "analysis/read/perfetto/typed_events.h"
#include "common/util/scan.h"

enum {
	COUNTERS_DESCRIPTOR = 1,
	COUNTERS_COUNTER = 2,
	COUNTERS_DESCRIPTOR_ID = 4,
	DESCRIPTOR_SPEC = 1,
	SPEC_ID = 1,
	SPEC_NAME = 2,
	COUNTER_ID = 1,
	COUNTER_INT = 2,
	COUNTER_DOUBLE = 3,

	STAGE_DURATION = 2,
	STAGE_OLD_QUEUE = 3,
	STAGE_OLD_STAGE = 4,
	STAGE_CONTEXT = 5,
	STAGE_OLD_NAMES = 7,
	STAGE_SUBMISSION = 10,
	STAGE_QUEUE = 13,
	STAGE_STAGE = 14,
	STAGE_NAME = 17,
	OLD_NAMES_QUEUE = 2,
	OLD_NAMES_STAGE = 3,
	CONTEXT_PID = 2,

	INTERNED_CONTEXTS = 23,
	INTERNED_STAGES = 24,
	INTERNED_COUNTER_DESCRIPTORS = 47,

	TIMELINE_KINDS = 4,
	ENTRY_OVERHEAD = 96,
};

/* A start of the frame timeline that waits for its end. */
struct open_frame {
	uint64_t cookie, ts_ns;
	const struct typed_event *typed;
	struct span message;
};

struct graphics {
	GHashTable *counter_names; /* by id */
	GPtrArray *old_queues, *old_stages;
	uint64_t stages;
	GHashTable *open_frames;
	const struct event_type *timeline_types[TIMELINE_KINDS + 1];
};

struct graphics *graphics_new(void)
{
	struct graphics *graphics = g_new0(struct graphics, 1);

	graphics->counter_names = g_hash_table_new(NULL, NULL);
	graphics->old_queues = g_ptr_array_new();
	graphics->old_stages = g_ptr_array_new();
	graphics->open_frames = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	return graphics;
}

void graphics_free(struct graphics *graphics)
{
	g_hash_table_unref(graphics->counter_names);
	g_ptr_array_unref(graphics->old_queues);
	g_ptr_array_unref(graphics->old_stages);
	g_hash_table_unref(graphics->open_frames);
	g_free(graphics);
}

static void *kept_name(struct reading *reading, struct span name)
{
	reading->state_bytes += ENTRY_OVERHEAD + name.length;
	return (void *)trace_intern(reading->trace, name);
}

static void learn_counters(struct reading *reading, struct span descriptor)
{
	GHashTable *names = reading->graphics->counter_names;
	struct proto_field field;

	while (proto_next(&descriptor, &field)) {
		void *id = GUINT_TO_POINTER(proto_find(field.bytes, SPEC_ID).value);
		const struct span name = proto_find(field.bytes, SPEC_NAME).bytes;

		if (field.number == DESCRIPTOR_SPEC &&
		    !span_is(name, g_hash_table_lookup(names, id) ?: ""))
			g_hash_table_insert(names, id, kept_name(reading, name));
	}
}

void graphics_read_counters(struct reading *reading, const struct packet *packet)
{
	const struct interned *descriptor =
		interned_find(packet->sequence, INTERNED_COUNTER_DESCRIPTORS,
			      proto_find(packet->data, COUNTERS_DESCRIPTOR_ID).value);
	struct proto_field field;

	learn_counters(reading, descriptor ? proto_find(descriptor->message, INTERNED_STRING).bytes
					   : proto_find(packet->data, COUNTERS_DESCRIPTOR).bytes);
	for (struct span rest = packet->data; proto_next(&rest, &field);) {
		const uint32_t id = proto_find(field.bytes, COUNTER_ID).value;
		const struct proto_field real = proto_find(field.bytes, COUNTER_DOUBLE);
		const char *name =
			g_hash_table_lookup(reading->graphics->counter_names, GUINT_TO_POINTER(id));
		char unnamed[32];

		if (field.number != COUNTERS_COUNTER)
			continue;
		snprintf(unnamed, sizeof(unnamed), "GPU counter %" PRIu32, id);
		chrome_counter_import(
			reading,
			(struct chrome_event){ .ts_ns = packet->ts_ns,
					       .name = span_of(name ?: unnamed),
					       .category = span_of("gpu_counter") },
			real.number ? proto_double_of(&real)
				    : (double)(int64_t)proto_find(field.bytes, COUNTER_INT).value);
	}
}

static struct span stage_name(const struct packet *packet, uint32_t number, uint32_t old_number,
			      const GPtrArray *old_names)
{
	const struct proto_field id = proto_find(packet->data, number);
	const uint64_t index = proto_find(packet->data, old_number).value;
	const struct span name =
		id.number ? interned_text(packet->sequence, INTERNED_STAGES, id.value)
		: index < old_names->len ? span_of(old_names->pdata[index])
					 : span_of("");

	return name.length ? name : span_of("GPU");
}

/* Stages nest and overlap, so each is a slice of its own on its queue's row. */
void graphics_read_stage(struct reading *reading, const struct packet *packet)
{
	struct graphics *graphics = reading->graphics;
	const uint64_t context = proto_find(packet->data, STAGE_CONTEXT).value;
	const struct interned *owner = interned_find(packet->sequence, INTERNED_CONTEXTS, context);
	const int32_t pid = owner ? (int32_t)proto_find(owner->message, CONTEXT_PID).value
				  : packet->trusted_pid;
	struct span names = proto_find(packet->data, STAGE_OLD_NAMES).bytes;
	const struct span name = proto_find(packet->data, STAGE_NAME).bytes;
	struct proto_field field;
	char id[32], args[80];

	if (proto_find(names, OLD_NAMES_QUEUE).number)
		graphics->old_queues->len = graphics->old_stages->len = 0;
	while (proto_next(&names, &field))
		if (field.number == OLD_NAMES_QUEUE || field.number == OLD_NAMES_STAGE)
			g_ptr_array_add(field.number == OLD_NAMES_QUEUE ? graphics->old_queues
									: graphics->old_stages,
					kept_name(reading, proto_find(field.bytes, 1).bytes));
	if (!packet->has_time || !proto_find(packet->data, STAGE_DURATION).number)
		return;
	snprintf(id, sizeof(id), "stage %" PRIu64, ++graphics->stages);
	snprintf(args, sizeof(args), "{\"context\":%" PRIu64 ",\"submission\":%" PRIu64 "}",
		 context, proto_find(packet->data, STAGE_SUBMISSION).value);

	struct chrome_event event = { 'b',
				      packet->ts_ns,
				      pid,
				      pid,
				      name.length ? name
						  : stage_name(packet, STAGE_STAGE, STAGE_OLD_STAGE,
							       graphics->old_stages),
				      span_of("gpu_render_stage"),
				      span_of(id),
				      stage_name(packet, STAGE_QUEUE, STAGE_OLD_QUEUE,
						 graphics->old_queues),
				      span_of(args) };

	chrome_event_import(reading, &event);
	event.phase = 'e';
	event.ts_ns += proto_find(packet->data, STAGE_DURATION).value;
	event.args = (struct span){ 0 };
	chrome_event_import(reading, &event);
}

static void add_frame(struct reading *reading, const struct open_frame *frame, int64_t duration_ns)
{
	const struct typed_event *typed = frame->typed;
	const struct event_type **type = &reading->graphics->timeline_types[typed->kind];
	struct import_value values[LIMIT_FIELDS] = { 0 };
	struct span message = frame->message;
	struct proto_field field;

	if (!*type) {
		g_autofree char *fields =
			g_strconcat(typed->fields + strlen("_ "), " ~dur_ns", NULL);

		*type = import_define(reading->import, typed->system, span_of(typed->name), fields);
	}
	if (!*type)
		return;
	/* The cookie is the first of the message, and no field. */
	while (proto_next(&message, &field))
		if (field.number - 2 < (*type)->field_count)
			values[field.number - 2] =
				(struct import_value){ field.value, field.bytes };
	values[(*type)->field_count - 1].number = duration_ns;
	import_event(
		reading->import,
		&(struct event){
			frame->ts_ns, *type,
			.tid = (int32_t)values[event_type_field(*type, "pid") - (*type)->fields]
				       .number,
			.buffer = import_buffer(reading->import, FRAME_TIMELINE) },
		values);
}

void graphics_read_timeline(struct reading *reading, const struct packet *packet)
{
	GHashTable *open = reading->graphics->open_frames;
	struct span rest = packet->data;
	struct proto_field field;

	if (!packet->has_time || !proto_next(&rest, &field))
		return;

	const uint64_t cookie = proto_find(field.bytes, TIMELINE_COOKIE).value;
	const struct typed_event *typed = timeline_event_of_kind(field.number);
	struct open_frame *frame = g_hash_table_lookup(open, &cookie);

	if (frame) {
		add_frame(reading, frame,
			  typed ? -1 : (int64_t)(MAX(packet->ts_ns, frame->ts_ns) - frame->ts_ns));
		reading->state_bytes -= ENTRY_OVERHEAD + frame->message.length;
		g_hash_table_remove(open, &cookie);
	}
	if (!typed)
		return;
	frame = g_malloc(sizeof(*frame) + field.bytes.length);
	*frame = (struct open_frame){ cookie,
				      packet->ts_ns,
				      typed,
				      { memcpy(frame + 1, field.bytes.data, field.bytes.length),
					field.bytes.length } };
	g_hash_table_add(open, frame);
	reading->state_bytes += ENTRY_OVERHEAD + field.bytes.length;
}

static void add_unfinished(void *frame, UNUSED void *same, void *reading)
{
	add_frame(reading, frame, -1);
}

void graphics_finish(struct reading *reading)
{
	g_hash_table_foreach(reading->graphics->open_frames, add_unfinished, reading);
}
