#include "daemon/store/mentions.h"

#include <ctype.h>
#include <errno.h>

#include "common/trace/own_event.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

enum {
	MAX_FIELDS = 6,
	FIRST_SLOT_COUNT = 256,
};

struct mention_rule {
	uint8_t tid_count, address_count;
	uint16_t tids[MAX_FIELDS];
	struct event_field addresses[MAX_FIELDS];
	struct event_field marker_ip, kernel_stack;
	uint16_t callers_offset; /* of the kernel's own stack event, which they fill to its end */
};

static uint64_t *find_slot(const struct mention_set *set, uint64_t mention)
{
	uint32_t at = (mention * UINT64_C(0x9e3779b97f4a7c15)) >> 32;

	for (;; at++) {
		uint64_t *slot = &set->slots[at & (set->slot_count - 1)];

		if (*slot == mention || *slot == 0)
			return slot;
	}
}

static bool grow(struct mention_set *set)
{
	const uint32_t slot_count = MAX(2 * set->slot_count, FIRST_SLOT_COUNT);
	uint64_t *items = reallocarray(set->items, slot_count / 2, sizeof(*items));
	uint64_t *slots = items ? calloc(slot_count, sizeof(*slots)) : NULL;

	if (items)
		set->items = items;
	if (!slots)
		return false;
	free(set->slots);
	set->slots = slots;
	set->slot_count = slot_count;
	for (uint32_t i = 0; i < set->count; i++)
		*find_slot(set, items[i]) = items[i];
	return true;
}

void mention_set_add(struct mention_set *set, uint64_t mention)
{
	uint64_t *slot;

	if (set->count == set->slot_count / 2 && !grow(set)) {
		set->failed = true;
		return;
	}
	slot = find_slot(set, mention);
	if (*slot != mention)
		*slot = set->items[set->count++] = mention;
}

bool mention_set_has(const struct mention_set *set, uint64_t mention)
{
	return set->count && *find_slot(set, mention) != 0;
}

void mention_set_clear(struct mention_set *set)
{
	if (set->count)
		memset(set->slots, 0, set->slot_count * sizeof(*set->slots));
	set->count = 0;
	set->failed = false;
}

void mention_set_deinit(struct mention_set *set)
{
	free(set->items);
	free(set->slots);
	*set = (struct mention_set){ 0 };
}

static bool is_scalar(const struct field_line *line)
{
	return line->field.place == PLACE_FIXED && !line->is_array;
}

static bool names_thread(const struct field_line *line)
{
	const char *underscore = memrchr(line->name.data, '_', line->name.length);
	const struct span last_word =
		underscore ? span_between(underscore + 1, span_end(line->name)) : line->name;

	return line->field.size == 4 && is_scalar(line) &&
	       (span_is(line->type, "pid_t") || span_is(last_word, "pid") ||
		span_is(last_word, "tid"));
}

/* Steps past a string literal, or else past one character. */
static const char *skip_token(const char *at)
{
	if (*at++ != '"')
		return at;
	for (; *at && *at != '"'; at++)
		if (*at == '\\' && at[1])
			at++;
	return at + (*at != '\0');
}

/* Returns the comma that ends the argument at `at`, or the end of the text. */
static const char *argument_end(const char *at)
{
	for (int depth = 0; *at && (depth || *at != ','); at = skip_token(at))
		depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	return at;
}

static void add_address_field(struct mention_rule *rule, const struct event_format *format,
			      const char *argument, const char *end)
{
	const char *record = memmem(argument, end - argument, "REC->", 5);
	struct field_line line;
	char name[64];

	/* With a condition or a table, the field picks a literal, and is no address. */
	if (!record || memchr(argument, '"', end - argument) ||
	    sscanf(record, "REC->%63[A-Za-z0-9_]", name) != 1)
		return;
	if (field_line_find(format->fields, name, &line) && is_scalar(&line) &&
	    rule->address_count < MAX_FIELDS)
		rule->addresses[rule->address_count++] = line.field;
}

/* Pairs the print format's conversions with its arguments, to find %s and %ps of a field. */
static void find_address_fields(struct mention_rule *rule, const struct event_format *format)
{
	const char *at = format->print.data, *literal_end, *comma;

	if (*at != '"')
		return;
	literal_end = skip_token(at);
	comma = argument_end(at);
	while (*comma && (at = memchr(at, '%', literal_end - at))) {
		const char *argument;

		for (at++; at < literal_end && strchr("-+ #.*0123456789hlLzZjt", *at); at++)
			if (*at == '*' && *comma)
				comma = argument_end(comma + 1);
		if (at == literal_end || !*comma)
			return;
		if (*at++ == '%')
			continue;
		argument = comma + 1;
		comma = argument_end(argument);
		if (at[-1] == 's' || (at[-1] == 'p' && *at && strchr("sSfF", *at)))
			add_address_field(rule, format, argument, comma);
	}
}

static struct mention_rule make_rule(const struct event_format *format, const char *system)
{
	struct mention_rule rule = { 0 };
	struct field_line line;

	for (struct span lines = format->fields; field_line_next(&lines, &line);)
		if (names_thread(&line) && rule.tid_count < MAX_FIELDS)
			rule.tids[rule.tid_count++] = line.field.offset;
	if (strcmp(system, "ftrace") == 0 && span_is(format->name, "print"))
		rule.marker_ip = event_format_field(format, "ip");
	else
		find_address_fields(&rule, format);
	if (strcmp(system, "ftrace") == 0 && span_is(format->name, "kernel_stack"))
		rule.callers_offset = event_format_field(format, "caller").offset;
	if (strcmp(system, OWN_SYSTEM) == 0)
		rule.kernel_stack = event_format_field(format, "kernel_stack");
	return rule;
}

int mention_rules_add(struct mention_rules *rules, const char *system, const char *format_text,
		      struct error *err)
{
	struct event_format format;
	struct mention_rule *grown;
	uint16_t id;

	if (event_format_parse(&format, span_of(format_text), err) < 0)
		return error_result(err);
	id = format.id;
	if (!rules->index_by_id)
		rules->index_by_id = calloc(UINT16_MAX + 1, sizeof(*rules->index_by_id));
	if (rules->index_by_id && rules->index_by_id[id])
		return 0;
	grown = reallocarray(rules->rules, rules->count + 1, sizeof(*grown));
	if (grown)
		rules->rules = grown;
	if (!grown || !rules->index_by_id)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	rules->rules[rules->count++] = make_rule(&format, system);
	rules->index_by_id[id] = rules->count;
	return 1;
}

static void add_address(struct mention_set *set, uint64_t address)
{
	if (address && mention_kind(address) == MENTION_ADDRESS)
		mention_set_add(set, address);
}

static void add_kernel_stack(struct mention_set *set, struct event_field field,
			     const struct page_event *event)
{
	for (struct span stack = event_field_bytes(field, event); stack.length >= 8;)
		add_address(set, record_load(scan_bytes(&stack, 8).data, 8, false));
}

void mention_rules_apply(const struct mention_rules *rules, const uint8_t *payload, uint32_t size,
			 struct mention_set *set)
{
	const struct page_event event = { .data = payload, .size = size };
	const uint16_t id = event_id(&event);
	const struct mention_rule *rule;

	mention_set_add(set, mention_of(MENTION_EVENT_ID, id));
	mention_set_add(set, mention_of(MENTION_TID, event_pid(&event)));
	if (!rules->index_by_id || !rules->index_by_id[id])
		return;
	rule = &rules->rules[rules->index_by_id[id] - 1];
	for (unsigned int i = 0; i < rule->tid_count; i++)
		if (rule->tids[i] + 4U <= size)
			mention_set_add(set, mention_of(MENTION_TID,
							page_u32(payload + rule->tids[i], false)));
	for (unsigned int i = 0; i < rule->address_count; i++)
		add_address(set, event_field_number(rule->addresses[i], &event));
	if (rule->marker_ip.present) {
		const uint64_t ip = event_field_number(rule->marker_ip, &event);

		mention_set_add(set, mention_of(MENTION_MARKER_IP, ip));
		mention_set_add(set, mention_of(MENTION_MARKER_IP_HIGH, ip >> 32));
	}
	if (rule->kernel_stack.present)
		add_kernel_stack(set, rule->kernel_stack, &event);

	/* They follow an int, at the alignment of the kernel's long. */
	const uint32_t word = rule->callers_offset % 8 ? 4 : 8;

	for (uint32_t at = rule->callers_offset; at && at + word <= size; at += word)
		add_address(set, record_load(payload + at, word, false));
}

void mention_rules_deinit(struct mention_rules *rules)
{
	free(rules->index_by_id);
	free(rules->rules);
	*rules = (struct mention_rules){ 0 };
}
