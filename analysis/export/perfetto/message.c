#include "analysis/export/perfetto/message.h"

#include <inttypes.h>

enum {
	/* Described kinds start at 65536, and traced numbers its own from there. */
	FIRST_DESCRIBED_KIND = 0x20000,
	MAX_DESCRIBED_FIELDS = 31,
};

enum value_type {
	/* As FieldDescriptorProto numbers them. */
	VALUE_INT = 3,
	VALUE_UINT = 4,
	VALUE_STRING = 9,
	/* Written as strings. */
	VALUE_ARRAY,
	VALUE_CALLERS,
	VALUE_EVENT_TEXT,
	/* Of typed messages alone. */
	VALUE_SYMBOL,
};

struct column {
	uint32_t number;
	enum value_type type;
	const char *name;
	const struct field *field;
};

struct message {
	uint32_t kind;
	uint32_t count;
	struct column columns[];
};

static struct message *message_new(uint32_t kind, size_t max_columns)
{
	struct message *message = g_malloc0(sizeof(*message) + max_columns * sizeof(struct column));

	message->kind = kind;
	return message;
}

struct message *message_new_typed(const struct event_type *type, const struct typed_event *typed)
{
	g_auto(GStrv) names = g_strsplit(typed->fields, " ", 0);
	struct message *message = message_new(typed->kind, g_strv_length(names));

	for (uint32_t i = 0; names[i]; i++) {
		const char *name = names[i] + strspn(names[i], "#~+$&");
		struct column column = { i + 1, VALUE_INT, NULL, event_type_field(type, name) };

		if (names[i][0] == '$')
			column.type = VALUE_STRING;
		else if (names[i][0] == '&')
			column.type = VALUE_SYMBOL;
		if (column.field)
			message->columns[message->count++] = column;
	}
	return message;
}

static void describe(struct perfetto *perfetto, const struct event_type *type,
		     const struct message *message)
{
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t bundle = proto_begin(packet, PACKET_FTRACE_EVENTS);
	const size_t descriptor = proto_begin(packet, BUNDLE_DESCRIPTOR);
	const size_t layout = proto_begin(packet, DESCRIPTOR_MESSAGE);

	proto_string(packet, MESSAGE_NAME, type->name);
	for (uint32_t i = 0; i < message->count; i++) {
		const struct column *column = &message->columns[i];
		const size_t field = proto_begin(packet, MESSAGE_FIELD);

		proto_string(packet, DESCRIBED_NAME, column->name);
		proto_int(packet, DESCRIBED_NUMBER, column->number);
		proto_int(packet, DESCRIBED_TYPE, MIN(column->type, VALUE_STRING));
		proto_end(packet, field);
	}
	proto_end(packet, layout);
	proto_int(packet, DESCRIPTOR_KIND, message->kind);
	proto_string(packet, DESCRIPTOR_GROUP, type->system);
	proto_end(packet, descriptor);
	proto_int(packet, BUNDLE_CPU, perfetto->event->cpu);
	proto_end(packet, bundle);
	perfetto_packet_end(perfetto);
}

static enum value_type value_type_of(const struct field *field)
{
	if (field->kind == FIELD_INTEGER)
		return field->is_signed ? VALUE_INT : VALUE_UINT;
	if (field->kind == FIELD_STRING)
		return VALUE_STRING;
	return strcmp(field->type->name, "kernel_stack") == 0 ? VALUE_CALLERS : VALUE_ARRAY;
}

/* trace_printk() stores addresses, and text of an unknown layout has more than its key=value. */
static bool fields_tell_all(const struct event_type *type)
{
	return *type->system && type->field_count > 0 && strcmp(type->name, "bprint") != 0 &&
	       strcmp(type->name, "bputs") != 0;
}

struct message *message_new_generic(struct perfetto *perfetto, const struct event_type *type)
{
	struct message *message =
		message_new(FIRST_DESCRIBED_KIND + type->index, type->field_count + 1);

	for (uint32_t i = 0; i < type->field_count; i++) {
		const struct field *field = &type->fields[i];

		message->columns[message->count++] =
			(struct column){ i + 1, value_type_of(field), field->name, field };
	}
	if (!fields_tell_all(type))
		message->columns[message->count++] =
			(struct column){ type->field_count + 1, VALUE_EVENT_TEXT, "text", NULL };

	if (message->count > MAX_DESCRIBED_FIELDS)
		message->kind = FTRACE_GENERIC;
	else
		describe(perfetto, type, message);
	return message;
}

/* Writes the symbol's name the first time. That packet precedes the bundle that is being filled. */
static G_GNUC_NO_INLINE uint32_t intern_symbol(struct perfetto *perfetto, const struct field *field)
{
	const uint64_t address = event_uint(perfetto->event, field);
	struct proto *packet;
	size_t data, symbol;
	char name[256];
	uint32_t id;

	if (field && field->kind == FIELD_STRING)
		event_copy_string(perfetto->event, field, name, sizeof(name));
	else if (!g_strlcpy(name, trace_kernel_symbol(perfetto->trace, address, NULL) ?: "",
			    sizeof(name)))
		snprintf(name, sizeof(name), "0x%" PRIx64, address);
	id = GPOINTER_TO_UINT(g_hash_table_lookup(perfetto->symbols, name));
	if (id)
		return id;

	id = g_hash_table_size(perfetto->symbols) + 1;
	g_hash_table_insert(perfetto->symbols, g_strdup(name), GUINT_TO_POINTER(id));
	packet = packet_begin_untimed(perfetto);
	data = proto_begin(packet, PACKET_INTERNED_DATA);
	symbol = proto_begin(packet, INTERNED_KERNEL_SYMBOLS);
	proto_int(packet, INTERNED_ID, id);
	proto_string(packet, INTERNED_STRING, name);
	proto_end(packet, symbol);
	proto_end(packet, data);
	perfetto_packet_end(perfetto);
	return id;
}

static G_GNUC_NO_INLINE void write_array(struct proto *out, uint32_t number,
					 const struct event *event, const struct field *field)
{
	g_autoptr(GString) text = g_string_new("{");
	const size_t length = event_array_length(event, field);

	for (size_t i = 0; i < length; i++)
		g_string_append_printf(text, "%s0x%" PRIx64, i ? "," : "",
				       event_array_item(event, field, i));
	g_string_append_c(text, '}');
	proto_bytes(out, number, text->str, text->len);
}

static G_GNUC_NO_INLINE void write_callers(struct perfetto *perfetto, struct proto *out,
					   uint32_t number, const struct field *field)
{
	const struct event *event = perfetto->event;
	const struct field *size = event_type_field(event->type, "size");
	const size_t length =
		MIN(event_array_length(event, field), event_uint(event, size) ?: SIZE_MAX);
	g_autoptr(GString) text = g_string_new("{");

	for (size_t i = 0; i < length; i++)
		g_string_append_printf(text, "%s%s", i ? "," : "",
				       trace_kernel_symbol(perfetto->trace,
							   event_array_item(event, field, i), NULL)
					       ?: "");
	proto_string(out, number, g_string_append_c(text, '}')->str);
}

static inline G_ALWAYS_INLINE void write_value(struct perfetto *perfetto, struct proto *out,
					       uint32_t number, const struct column *column)
{
	const struct event *event = perfetto->event;

	switch (column->type) {
	case VALUE_INT:
	case VALUE_UINT:
		proto_int(out, number, event_uint(event, column->field));
		break;
	case VALUE_STRING:
		proto_span(out, number, event_string(event, column->field));
		break;
	case VALUE_ARRAY:
		write_array(out, number, event, column->field);
		break;
	case VALUE_CALLERS:
		write_callers(perfetto, out, number, column->field);
		break;
	case VALUE_EVENT_TEXT:
		proto_span(out, number, event_text(event));
		break;
	case VALUE_SYMBOL:
		proto_int(out, number, intern_symbol(perfetto, column->field));
		break;
	}
}

static void write_named_value(struct perfetto *perfetto, struct proto *out,
			      const struct column *column)
{
	const size_t field = proto_begin(out, GENERIC_FIELD);
	uint32_t number = GENERIC_STRING;

	if (column->type == VALUE_INT || column->type == VALUE_UINT)
		number = column->type == VALUE_INT ? GENERIC_INT : GENERIC_UINT;
	proto_string(out, GENERIC_FIELD_NAME, column->name);
	write_value(perfetto, out, number, column);
	proto_end(out, field);
}

void message_write_fields(struct perfetto *perfetto, const struct message *message,
			  struct proto *out)
{
	const struct event *event = perfetto->event;
	const bool may_lack_fields = event->values;

	if (message->kind == FTRACE_GENERIC)
		proto_string(out, GENERIC_NAME, event->type->name);
	for (uint32_t i = 0; i < message->count; i++) {
		const struct column *column = &message->columns[i];

		if (may_lack_fields && column->field && !event_has(event, column->field))
			continue;
		if (message->kind == FTRACE_GENERIC)
			write_named_value(perfetto, out, column);
		else
			write_value(perfetto, out, column->number, column);
	}
}

void message_write(struct perfetto *perfetto, const struct message *message, uint64_t ts_ns)
{
	const struct event *event = perfetto->event;
	struct proto *out = ftrace_begin(perfetto, message->kind, ts_ns, event->tid, false);

	message_write_fields(perfetto, message, out);
	if (ts_ns != event->ts_ns)
		proto_int(out, FTRACE_RINGTAP_DELAY, event->ts_ns - ts_ns);
	ftrace_end(perfetto);
}
