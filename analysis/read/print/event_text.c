/* What only its print format can tell of an event: its text, and the meaning of a task's state. */
#include "analysis/read/cursor.h"
#include "analysis/read/print/print_format.h"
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

struct span event_text(const struct event *event)
{
	char *buffer = type_of(event->type)->trace->text;
	struct text text = { buffer, buffer + LIMIT_LINE };

	if (event->values)
		return (struct span){ (const char *)event->data, event->size };
	print_format_render(print_format_of(event->type), event, &text);
	return span_between(buffer, text.at);
}
