/*
 * The kinds of ftrace event. One comes from the table of typed events, from a description in the
 * trace, or from generic events that name their fields. Its type has the fields that any of its
 * events has, which are those of the kernel that was traced.
 */
#include "analysis/read/perfetto/reading.h"
#include "analysis/read/perfetto/typed_events.h"
#include "analysis/read/text/layouts.h"
#include "common/util/scan.h"

enum {
	MAX_COLUMNS = 64,
	KIND_OVERHEAD = 4096,
};

struct column {
	const char *name; /* NULL if it is not read */
	char mark;        /* or 0 for an int */
	bool is_seen;
	uint8_t index; /* among the type's fields */
};

struct kind {
	const char *system, *name;
	struct column columns[MAX_COLUMNS]; /* by field number; a generic kind's, as they came */
	const struct event_type *type;
};

struct ftrace_kinds {
	GPtrArray *all;
	GHashTable *by_number, *by_name;
	struct kind *sched_switch, *sched_waking;
	uint64_t callers[MAX_STACK_DEPTH];
};

struct ftrace_kinds *ftrace_kinds_new(void)
{
	struct ftrace_kinds *kinds = g_new0(struct ftrace_kinds, 1);

	kinds->all = g_ptr_array_new_with_free_func(g_free);
	kinds->by_number = g_hash_table_new(NULL, NULL);
	kinds->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	return kinds;
}

void ftrace_kinds_free(struct ftrace_kinds *kinds)
{
	g_ptr_array_unref(kinds->all);
	g_hash_table_unref(kinds->by_number);
	g_hash_table_unref(kinds->by_name);
	g_free(kinds);
}

static struct kind *add_kind(struct reading *reading, struct span system, struct span name)
{
	struct kind *kind = g_new0(struct kind, 1);

	name.length = MIN(name.length, NAME_MAX);
	kind->name = trace_intern(reading->trace, name);
	kind->system = system.length ? trace_intern(reading->trace, system) : text_system_of(name);
	g_ptr_array_add(reading->kinds->all, kind);
	reading->state_bytes += KIND_OVERHEAD + system.length;
	return kind;
}

static void name_column(struct reading *reading, struct column *column, struct span name, char mark)
{
	struct span rest = name;

	scan_while(&rest, is_word);
	if (name.length && name.length <= NAME_MAX && !rest.length && !span_is(name, "_") &&
	    !span_starts_with(name, "common_"))
		*column = (struct column){ trace_intern(reading->trace, name), mark };
}

static struct kind *typed_kind(struct reading *reading, uint32_t number)
{
	struct kind *kind =
		g_hash_table_lookup(reading->kinds->by_number, GUINT_TO_POINTER(number));
	const struct typed_event *typed = kind ? NULL : typed_event_of_kind(number);

	if (!typed)
		return kind;
	kind = add_kind(reading, span_of(typed->system), span_of(typed->name));

	struct span fields = span_of(typed->fields);

	for (size_t i = 1; fields.length; i++) {
		struct span name = scan_until(&fields, ' ');
		const char mark =
			strchr(FIELD_MARKS, *name.data) ? *scan_bytes(&name, 1).data : '\0';

		name_column(reading, &kind->columns[i], name, mark);
	}
	g_hash_table_insert(reading->kinds->by_number, GUINT_TO_POINTER(number), kind);
	return kind;
}

/* By FieldDescriptorProto's numbers. */
static char mark_of_type(uint64_t type)
{
	enum {
		UINT64 = 4,
		STRING = 9,
		BYTES = 12,
		UINT32 = 13,
	};

	return type == STRING || type == BYTES    ? MARK_STRING
	       : type == UINT64 || type == UINT32 ? MARK_U64
						  : MARK_S64;
}

static void learn_description(struct reading *reading, struct span descriptor)
{
	void *number = GUINT_TO_POINTER(proto_find(descriptor, DESCRIPTOR_KIND).value);
	struct span message = proto_find(descriptor, DESCRIPTOR_MESSAGE).bytes;
	struct proto_field field;
	struct kind *kind;

	if (g_hash_table_contains(reading->kinds->by_number, number) ||
	    typed_event_of_kind(GPOINTER_TO_UINT(number)))
		return;
	kind = add_kind(reading, proto_find(descriptor, DESCRIPTOR_GROUP).bytes,
			proto_find(message, MESSAGE_NAME).bytes);
	g_hash_table_insert(reading->kinds->by_number, number, kind);
	while (proto_next(&message, &field)) {
		const uint64_t at = proto_find(field.bytes, DESCRIBED_NUMBER).value;
		const char mark = mark_of_type(proto_find(field.bytes, DESCRIBED_TYPE).value);

		/* The export writes the callers of a sleep as a list of names. */
		if (field.number == MESSAGE_FIELD && at < MAX_COLUMNS)
			name_column(reading, &kind->columns[at],
				    proto_find(field.bytes, DESCRIBED_NAME).bytes,
				    mark == MARK_STRING && strcmp(kind->name, "kernel_stack") == 0
					    ? MARK_STACK
					    : mark);
	}
}

static struct kind *generic_kind(const struct ftrace_kinds *kinds, struct span message)
{
	const struct span name = proto_find(message, GENERIC_NAME).bytes;
	char key[NAME_MAX + 1];

	*(char *)mempcpy(key, name.data, MIN(name.length, NAME_MAX)) = '\0';
	return g_hash_table_lookup(kinds->by_name, key);
}

/* The column of that name, or else a free one, or else NULL. */
static struct column *generic_column(struct kind *kind, struct span field)
{
	const struct span name = proto_find(field, GENERIC_FIELD_NAME).bytes;

	for (struct column *column = kind->columns; column < kind->columns + MAX_COLUMNS; column++)
		if (!column->name || span_is(name, column->name))
			return column;
	return NULL;
}

static struct proto_field generic_value(struct span field)
{
	struct proto_field value;

	while (proto_next(&field, &value))
		if (value.number != GENERIC_FIELD_NAME)
			return value;
	return (struct proto_field){ .bytes = span_of("") };
}

static void learn_generic(struct reading *reading, struct span message)
{
	struct kind *kind = generic_kind(reading->kinds, message);
	struct proto_field field;

	if (!kind) {
		kind = add_kind(reading, span_of(""), proto_find(message, GENERIC_NAME).bytes);
		g_hash_table_insert(reading->kinds->by_name, (void *)kind->name, kind);
	}
	while (proto_next(&message, &field)) {
		struct column *column =
			field.number == GENERIC_FIELD ? generic_column(kind, field.bytes) : NULL;

		if (!column || column->name)
			continue;

		const uint32_t how = generic_value(field.bytes).number;

		name_column(reading, column, proto_find(field.bytes, GENERIC_FIELD_NAME).bytes,
			    how == GENERIC_INT    ? MARK_S64
			    : how == GENERIC_UINT ? MARK_U64
						  : MARK_STRING);
		column->is_seen = true;
	}
}

static struct kind *whole_kind(struct reading *reading, uint32_t number)
{
	struct kind *kind = typed_kind(reading, number);

	for (size_t i = 0; i < MAX_COLUMNS; i++)
		kind->columns[i].is_seen = true;
	return kind;
}

static void learn_event(struct reading *reading, struct span event)
{
	struct ftrace_kinds *kinds = reading->kinds;
	struct proto_field message, field;

	while (proto_next(&event, &message)) {
		struct kind *kind = NULL;

		if (message.number == FTRACE_GENERIC)
			learn_generic(reading, message.bytes);
		else if (message.number == FTRACE_SCHED_SWITCH)
			kinds->sched_switch =
				kinds->sched_switch ?: whole_kind(reading, message.number);
		else if (message.number == FTRACE_SCHED_WAKING)
			kinds->sched_waking =
				kinds->sched_waking ?: whole_kind(reading, message.number);
		else if (message.type == WIRE_BYTES)
			kind = typed_kind(reading, message.number);
		while (kind && proto_next(&message.bytes, &field))
			if (field.number < MAX_COLUMNS)
				kind->columns[field.number].is_seen = true;
	}
}

void ftrace_learn(struct reading *reading, const struct packet *packet)
{
	struct ftrace_kinds *kinds = reading->kinds;
	struct proto_field field;

	for (struct span rest = packet->data; proto_next(&rest, &field);)
		if (field.number == BUNDLE_DESCRIPTOR)
			learn_description(reading, field.bytes);
	for (struct span rest = packet->data;
	     kinds->all->len < LIMIT_TYPES && proto_next(&rest, &field);) {
		if (field.number == BUNDLE_EVENT)
			learn_event(reading, field.bytes);
		if (field.number != BUNDLE_COMPACT_SCHED)
			continue;
		if (!kinds->sched_switch &&
		    proto_find(field.bytes, COMPACT_SWITCH_TIME).bytes.length)
			kinds->sched_switch = whole_kind(reading, FTRACE_SCHED_SWITCH);
		if (!kinds->sched_waking &&
		    proto_find(field.bytes, COMPACT_WAKING_TIME).bytes.length)
			kinds->sched_waking = whole_kind(reading, FTRACE_SCHED_WAKING);
	}
}

static void define(struct reading *reading, struct kind *kind)
{
	g_autoptr(GString) fields = g_string_new(NULL);
	uint8_t count = 0;

	for (struct column *column = kind->columns; column < kind->columns + MAX_COLUMNS;
	     column++) {
		if (!column->is_seen || !column->name) {
			column->name = NULL;
			continue;
		}
		g_string_append_printf(fields, "%s%.*s%s", count ? " " : "", column->mark != '\0',
				       &column->mark, column->name);
		column->index = count++;
	}
	kind->type = import_define(reading->import, kind->system, span_of(kind->name), fields->str);
}

/* A type is found by its name, so the typed one of a name comes before any other. */
void ftrace_define(struct reading *reading)
{
	struct ftrace_kinds *kinds = reading->kinds;

	if (kinds->sched_switch)
		define(reading, kinds->sched_switch);
	for (guint i = 0; i < kinds->all->len; i++)
		if (kinds->all->pdata[i] != kinds->sched_switch)
			define(reading, kinds->all->pdata[i]);
}

const struct event_type *ftrace_switch_type(const struct ftrace_kinds *kinds)
{
	return kinds->sched_switch ? kinds->sched_switch->type : NULL;
}

const struct event_type *ftrace_waking_type(const struct ftrace_kinds *kinds)
{
	return kinds->sched_waking ? kinds->sched_waking->type : NULL;
}

/* "{schedule,io_schedule}". */
static struct span callers_of(struct reading *reading, struct span text)
{
	uint64_t *callers = reading->kinds->callers;
	size_t depth = 0;

	scan_literal(&text, "{");
	for (text = scan_until(&text, '}'); text.length && depth < MAX_STACK_DEPTH;)
		callers[depth++] =
			stack_import_kernel_function(reading->stacks, scan_until(&text, ','));
	return (struct span){ (const char *)callers, depth * sizeof(*callers) };
}

static uint64_t kernel_symbol(struct reading *reading, const struct sequence *sequence, uint64_t id)
{
	struct interned *symbol = interned_find(sequence, INTERNED_KERNEL_SYMBOLS, id);

	if (symbol && !symbol->meaning)
		symbol->meaning = stack_import_kernel_function(
			reading->stacks, proto_find(symbol->message, INTERNED_STRING).bytes);
	return symbol ? symbol->meaning : 0;
}

const struct event_type *ftrace_decode(struct reading *reading, const struct sequence *sequence,
				       struct proto_field message, struct import_value *values)
{
	const bool is_generic = message.number == FTRACE_GENERIC;
	struct kind *kind = is_generic ? generic_kind(reading->kinds, message.bytes)
				       : g_hash_table_lookup(reading->kinds->by_number,
							     GUINT_TO_POINTER(message.number));
	struct proto_field field;

	if (!kind || !kind->type)
		return NULL;
	memset(values, 0, kind->type->field_count * sizeof(*values));
	while (proto_next(&message.bytes, &field)) {
		const struct column *column = NULL;

		if (is_generic && field.number == GENERIC_FIELD) {
			column = generic_column(kind, field.bytes);
			field = generic_value(field.bytes);
		} else if (!is_generic && field.number < MAX_COLUMNS) {
			column = &kind->columns[field.number];
		}
		if (!column || !column->name)
			continue;
		values[column->index] = (struct import_value){
			column->mark == MARK_SYMBOL ? kernel_symbol(reading, sequence, field.value)
						    : field.value,
			column->mark == MARK_STACK ? callers_of(reading, field.bytes) : field.bytes
		};
	}
	return kind->type;
}
