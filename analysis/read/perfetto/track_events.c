/* Track events become Chrome's events, which the model already knows. */
#include <inttypes.h>

#include "analysis/read/bytes/text_buffer.h"
#include "analysis/read/perfetto/reading.h"
#include "common/util/json.h"

enum {
	EVENT_DELTA_US = 1,
	EVENT_CATEGORY_ID = 3,
	EVENT_LEGACY = 6,
	EVENT_NAME_ID = 10,
	EVENT_ABSOLUTE_US = 16,
	EVENT_INTEGER_VALUE = 30,
	DEFAULTS_TRACK_EVENT = 11,
	INTERNED_CATEGORIES = 1,
	INTERNED_NAMES = 2,

	LEGACY_NAME_ID = 1,
	LEGACY_PHASE = 2,
	LEGACY_DURATION_US = 3,
	LEGACY_ID = 6,
	LEGACY_LOCAL_ID = 10,
	LEGACY_GLOBAL_ID = 11,
	LEGACY_PID = 18,
	LEGACY_TID = 19,

	MAX_OPEN_TRACKS = 4096,
	MAX_OPEN_SLICES = 32,
};

struct track_event {
	struct chrome_event chrome;
	enum track_event_type type;
	uint64_t uuid;
	bool has_track, has_time;
	double value;
	struct span legacy;
	struct json_object *args;
	struct text categories;
	char category_text[256], id[48];
};

void chrome_event_import(struct reading *reading, const struct chrome_event *event)
{
	char digits[48];
	struct text text = { digits, digits + sizeof(digits) };
	struct span values[CHROME_VALUES] = {
		[CHROME_PH] = { &event->phase, 1 }, [CHROME_NAME] = event->name,
		[CHROME_CAT] = event->category,     [CHROME_ID] = event->id,
		[CHROME_ARGS] = event->args,        [CHROME_TRACK] = event->track,
	};

	text_add_signed(&text, event->pid);
	values[CHROME_PID] = (struct span){ digits, text.at - digits };
	if (event->has_duration) {
		values[CHROME_DURATION].data = text.at;
		text_add_unsigned(&text, event->duration_ns);
		values[CHROME_DURATION].length = text.at - values[CHROME_DURATION].data;
	}
	import_chrome(reading->import, event->ts_ns, event->tid, values);
}

/* A counter of one series leaves that without a name. */
void chrome_counter_import(struct reading *reading, struct chrome_event event, double value)
{
	char args[48];

	if (!__builtin_isfinite(value))
		return;
	event.phase = 'C';
	event.args = (struct span){ args, snprintf(args, sizeof(args), "{\"\":%.17g}", value) };
	chrome_event_import(reading, &event);
}

static void add_category(struct track_event *event, struct span name)
{
	text_add_string(&event->categories, event->categories.at > event->category_text ? "," : "");
	text_add(&event->categories, name);
	event->chrome.category =
		(struct span){ event->category_text, event->categories.at - event->category_text };
}

static void take_old_time(struct reading *reading, struct sequence *sequence,
			  const struct proto_field *field, struct track_event *event)
{
	uint64_t *ts_ns = &event->chrome.ts_ns;

	*ts_ns = field->number == EVENT_DELTA_US ? sequence->reference_us += field->value
						 : field->value;
	*ts_ns *= NS_PER_US;
	clocks_convert(reading->clocks, sequence, BUILTIN_MONO, ts_ns);
	event->has_time = true;
}

static void take_field(struct reading *reading, struct sequence *sequence, struct proto_field field,
		       struct track_event *event)
{
	switch (field.number) {
	case EVENT_TYPE:
		event->type = field.value;
		break;
	case EVENT_TRACK:
		event->uuid = field.value;
		event->has_track = true;
		break;
	case EVENT_NAME:
		event->chrome.name = field.bytes;
		break;
	case EVENT_NAME_ID:
		event->chrome.name = interned_text(sequence, INTERNED_NAMES, field.value);
		break;
	case EVENT_CATEGORY:
		add_category(event, field.bytes);
		break;
	case EVENT_CATEGORY_ID:
		for (uint64_t id; proto_next_item(&field, &id);)
			add_category(event, interned_text(sequence, INTERNED_CATEGORIES, id));
		break;
	case EVENT_INTEGER_VALUE:
		event->value = (double)(int64_t)field.value;
		break;
	case EVENT_COUNTER_VALUE:
		event->value = proto_double_of(&field);
		break;
	case EVENT_ANNOTATION:
		event->args = event->args ?: json_object_new_object();
		annotation_add(sequence, field.bytes, event->args);
		break;
	case EVENT_LEGACY:
		event->legacy = field.bytes;
		break;
	case EVENT_DELTA_US:
	case EVENT_ABSOLUTE_US:
		take_old_time(reading, sequence, &field, event);
		break;
	default:
		break;
	}
}

static void set_id(struct track_event *event, uint64_t id)
{
	event->chrome.id = (struct span){ event->id, snprintf(event->id, sizeof(event->id),
							      "0x%" PRIx64, id) };
}

static void apply_legacy(const struct sequence *sequence, struct track_event *event)
{
	struct chrome_event *chrome = &event->chrome;
	struct proto_field field;

	while (proto_next(&event->legacy, &field)) {
		if (field.number == LEGACY_NAME_ID) {
			chrome->name = interned_text(sequence, INTERNED_NAMES, field.value);
		} else if (field.number == LEGACY_PHASE) {
			chrome->phase = (char)field.value;
		} else if (field.number == LEGACY_DURATION_US) {
			chrome->has_duration = (int64_t)field.value >= 0;
			chrome->duration_ns = field.value * NS_PER_US;
		} else if (field.number == LEGACY_PID) {
			chrome->pid = chrome->tid = (int32_t)field.value;
		} else if (field.number == LEGACY_TID && (int32_t)field.value > 0) {
			chrome->tid = (int32_t)field.value;
		} else if (field.number == LEGACY_ID || field.number == LEGACY_LOCAL_ID ||
			   field.number == LEGACY_GLOBAL_ID) {
			set_id(event, field.value);
		}
	}
}

static double counter_value(struct reading *reading, struct sequence *sequence,
			    const struct track *track, double value)
{
	struct sum {
		uint64_t uuid;
		double value;
	} *sum = g_hash_table_lookup(sequence->sums, &track->uuid);

	value *= (double)track->multiplier;
	if (!track->is_incremental)
		return value;
	if (!sum) {
		sum = g_memdup2(&(struct sum){ track->uuid, 0 }, sizeof(*sum));
		g_hash_table_add(sequence->sums, sum);
		reading->state_bytes += sizeof(*sum);
	}
	return sum->value += value;
}

/* What the export made of markers and of a suspend, whose own events it holds too. */
static bool is_restated(const struct sequence *sequence, const struct track_event *event,
			const struct track *track)
{
	return sequence->id == SEQUENCE_MAIN &&
	       ((track && track->is_restated) || span_is(event->chrome.category, "android") ||
		(track && strcmp(track->name, "Markers") == 0) ||
		(track && strcmp(track->name, "Suspend") == 0));
}

/* On a thread's own track they are that thread's slices, and on any other asynchronous ones. */
static void place(struct track_event *event, const struct track *track)
{
	struct chrome_event *chrome = &event->chrome;
	const bool is_thread = track ? track->is_thread : !event->uuid && chrome->tid;

	if (track && (track->pid != chrome->pid || track->tid))
		chrome->tid = track->tid ?: track->pid;
	chrome->pid = track ? track->pid : chrome->pid;
	if (event->type < TYPE_BEGIN || event->type > TYPE_INSTANT)
		return;
	chrome->phase = (is_thread ? "BEi" : "ben")[event->type - TYPE_BEGIN];
	if (is_thread)
		return;
	set_id(event, event->uuid);
	chrome->track = span_of(track ? track->name : "");
}

struct open_slices {
	uint64_t uuid;
	GPtrArray *labels; /* each a category, a NUL and a name */
};

void open_slices_free(void *slices)
{
	g_ptr_array_unref(((struct open_slices *)slices)->labels);
	g_free(slices);
}

/* In JSON, an asynchronous end must repeat the category and the name of its beginning. */
static void import_async(struct reading *reading, struct chrome_event *chrome, uint64_t uuid)
{
	struct open_slices *open = g_hash_table_lookup(reading->open_slices, &uuid);
	g_autofree char *label = NULL;

	if (chrome->phase == 'b' && !open &&
	    g_hash_table_size(reading->open_slices) < MAX_OPEN_TRACKS) {
		open = g_memdup2(
			&(struct open_slices){ uuid, g_ptr_array_new_with_free_func(g_free) },
			sizeof(*open));
		g_hash_table_add(reading->open_slices, open);
	}
	if (chrome->phase == 'b' && open && open->labels->len < MAX_OPEN_SLICES) {
		g_ptr_array_add(open->labels,
				g_strdup_printf("%.*s%c%.*s", (int)chrome->category.length,
						chrome->category.data ?: "", '\0',
						(int)MIN(chrome->name.length, NAME_MAX),
						chrome->name.data ?: ""));
	} else if (chrome->phase == 'e' && open) {
		label = g_ptr_array_steal_index(open->labels, open->labels->len - 1);
		chrome->category = span_of(label);
		chrome->name = span_of(label + chrome->category.length + 1);
		if (!open->labels->len)
			g_hash_table_remove(reading->open_slices, &uuid);
	}
	chrome_event_import(reading, chrome);
}

static void read_event(struct reading *reading, const struct packet *packet,
		       struct track_event *event)
{
	struct sequence *sequence = packet->sequence;
	const struct span defaults = proto_find(sequence->defaults, DEFAULTS_TRACK_EVENT).bytes;
	const uint64_t usual_uuid = proto_find(defaults, EVENT_TRACK).value;
	const struct track *usual = usual_uuid ? tracks_find(reading->tracks, usual_uuid) : NULL;
	struct chrome_event *chrome = &event->chrome;
	struct proto_field field;

	chrome->pid = usual ? usual->pid : sequence->pid;
	chrome->tid = usual ? usual->tid ?: usual->pid : sequence->tid;
	event->uuid = usual_uuid;
	for (struct span rest = packet->data; proto_next(&rest, &field);)
		take_field(reading, sequence, field, event);

	const struct track *track = event->uuid ? tracks_find(reading->tracks, event->uuid) : NULL;

	if (is_restated(sequence, event, track))
		return;
	if (event->has_track && !event->uuid && !event->legacy.length)
		chrome->pid = chrome->tid = 0;
	place(event, track);
	if (!event->type)
		apply_legacy(sequence, event);
	if (event->args)
		chrome->args = span_of(json_compact(event->args));
	if (!event->has_time ||
	    (event->type == TYPE_COUNTER ? !track : !g_ascii_isalpha(chrome->phase))) {
		trace_count_skipped(reading->trace,
				    "track events without a time, a type or a track");
	} else if (event->type == TYPE_COUNTER) {
		chrome->name = span_of(track->name);
		chrome_counter_import(reading, *chrome,
				      counter_value(reading, sequence, track, event->value));
	} else if (chrome->track.data) {
		import_async(reading, chrome, event->uuid);
	} else if (chrome->phase != 'M') {
		chrome_event_import(reading, chrome);
	}
}

void track_event_read(struct reading *reading, const struct packet *packet)
{
	struct track_event event = { .chrome.ts_ns = packet->ts_ns, .has_time = packet->has_time };

	event.categories = (struct text){ event.category_text,
					  event.category_text + sizeof(event.category_text) };
	read_event(reading, packet, &event);
	json_object_put(event.args);
}
