/* What only its print format can tell of an event: its text, and the meaning of a task's state. */
#include <inttypes.h>

#include "analysis/read/cursor.h"
#include "analysis/read/print/print_format.h"
#include "common/util/json.h"
#include "common/util/scan.h"

/* Before Linux 4.14, a dead task was `x` and an idle kernel thread `D|N`. */
static uint32_t state_from_letters(struct span letters)
{
	enum {
		BLOCKED = 0x02,
		DEAD = 0x10,
		IDLE = 0x80
	};
	static const char modern[] = "SDTtXZPI+";
	uint32_t state = 0;

	/* trace-cmd's plugin has stale letters. */
	if (span_is(letters, "W"))
		return IDLE;
	for (size_t i = 0; i < letters.length; i++) {
		const char *found = memchr(modern, letters.data[i], sizeof(modern) - 1);

		if (found)
			state |= 1U << (found - modern);
		else if (letters.data[i] == 'x')
			state |= DEAD;
		else if (letters.data[i] == 'N')
			state = (state & ~BLOCKED) | IDLE;
	}
	return state;
}

static const struct print_format *print_format_of(const struct event_type *event_type)
{
	struct type *type = type_of(event_type);

	if (!type->print) {
		type->print = print_format_compile(event_type, type->print_spec);
		type->print_free = print_format_free;
	}
	return type->print;
}

static uint32_t state_from_bits(const struct event_type *type, uint64_t raw)
{
	size_t count, length = 0;
	const struct value_name *names = print_format_flag_names(print_format_of(type), &count);
	uint64_t named = 0;
	char letters[64];

	if (!names)
		return raw;
	for (size_t i = 0; i < MIN(count, sizeof(letters)); i++) {
		named |= names[i].value;
		if (raw & names[i].value)
			letters[length++] = names[i].name[0];
	}
	/* Every kernel marks preemption with a bit above those that it names. */
	return state_from_letters((struct span){ letters, length }) |
	       (raw > named ? TASK_STATE_PREEMPTED : 0);
}

uint32_t event_task_state(const struct event *event, const struct field *field)
{
	const uint64_t raw = event_uint(event, field);
	struct known_state *known = &type_of(event->type)->states[raw % KNOWN_STATES];

	if (field && field->place == PLACE_TEXT)
		return raw ? raw : state_from_letters(event_string(event, field));
	if (known->raw != raw)
		*known = (struct known_state){ raw, state_from_bits(event->type, raw) };
	return known->state;
}

static void set_microseconds(struct json_object *object, const char *key, uint64_t ns)
{
	char us[32];

	snprintf(us, sizeof(us), "%" PRIu64 ".%03" PRIu64, ns / NS_PER_US, ns % NS_PER_US);
	json_set(object, key, json_object_new_double_s((double)ns / NS_PER_US, us));
}

/* For one that did not come as JSON. Arguments that would not fit are left out. */
static void add_chrome_json(const struct event *event, struct text *text)
{
	CLEANUP(json_object_putp) struct json_object *json = json_object_new_object();
	const struct field *fields = event->type->fields;
	const struct span args = event->values[CHROME_ARGS];
	g_autofree char *args_text =
		g_strndup(args.data, args.length < LIMIT_LINE / 2 ? args.length : 0);

	for (size_t i = 0; i < CHROME_PID; i++)
		if (event->values[i].data && i != CHROME_ARGS)
			json_set(json, fields[i].name,
				 json_text_sized(event->values[i].data,
						 MIN(event->values[i].length, 4 * KIB)));
	json_set_int(json, "pid", event_int(event, &fields[CHROME_PID]));
	json_set_int(json, "tid", event->tid);
	set_microseconds(json, "ts",
			 event->ts_ns - type_of(event->type)->trace->info.chrome_offset_ns);
	if (event_has(event, &fields[CHROME_DURATION]))
		set_microseconds(json, "dur", event_uint(event, &fields[CHROME_DURATION]));
	json_set(json, "args", json_tokener_parse(args_text ?: "") ?: json_object_new_object());
	text_add_string(text, json_compact(json));
}

struct span event_text(const struct event *event)
{
	char *buffer = type_of(event->type)->trace->text;
	struct text text = { buffer, buffer + LIMIT_LINE };

	if (!event->values)
		print_format_render(print_format_of(event->type), event, &text);
	else if (event->data)
		return (struct span){ (const char *)event->data, event->size };
	else
		add_chrome_json(event, &text);
	return span_between(buffer, text.at);
}
