/*
 * Each binary record is written anew from its fields, so nothing that lay between or after them is
 * passed on. Its layout stays that of its format.
 */
#include <errno.h>
#include <limits.h>
#include <xxhash.h>

#include "common/redact/redactor.h"
#include "common/trace/event_format.h"
#include "common/trace/record.h"
#include "common/trace/stack.h"
#include "common/util/scan.h"

enum {
	COMMON_BYTES = 8,
	MAX_STEPS = 256,
	SHORTEST_SURE_STRING = 16, /* shorter arrays of char often hold binary data */
};

enum action {
	ACTION_COPY,
	ACTION_STRING,
	ACTION_ADDRESSES,
	/* These four hide the items that look like kernel addresses. */
	ACTION_POINTERS,
	ACTION_WORDS,
	ACTION_SIGNED_WORDS,
	ACTION_BYTES, /* wherever in it they begin */
	ACTION_USER_STACK,
	ACTION_EMPTY,
};

struct step {
	struct event_field field;
	enum action action;
	enum treatment treatment;
	uint32_t item_size;
};

/* Its steps are those of fixed fields, then of the tail, then of dynamic fields. */
struct record_rule {
	uint32_t fixed_size, count;
	struct step steps[];
};

static bool is_string(const struct field_line *line, const struct event_format *format,
		      enum treatment treatment)
{
	char use[NAME_MAX + 8];

	if (!span_find(line->type, "char") || span_find(line->type, "unsigned") ||
	    span_find(line->type, "*") || (line->field.place == PLACE_FIXED && !line->is_array))
		return false;
	if (treatment != TREAT_UNREVIEWED || line->field.place == PLACE_TAIL)
		return true;
	snprintf(use, sizeof(use), "str(%.*s)", (int)MIN(line->name.length, NAME_MAX),
		 line->name.data);
	return line->field.place == PLACE_FIXED ? line->field.size >= SHORTEST_SURE_STRING
						: span_find(format->print, use) != NULL;
}

/* 0 where the items are none that could hold an address by themselves. */
static uint32_t word_size(const struct redactor *redactor, const struct field_line *line)
{
	if (line->field.place == PLACE_FIXED && !line->is_array)
		return line->field.size == 4 || line->field.size == 8 ? line->field.size : 0;
	if (span_find(line->type, "64") || span_find(line->type, "long long"))
		return 8;
	return span_find(line->type, "long") || span_find(line->type, "*")
		       ? redactor->layout.long_size
		       : 0;
}

static enum action action_of(const struct redactor *redactor, const struct field_line *line,
			     const struct step *step)
{
	const bool is_pointer = span_find(line->type, "*"), is_all = redactor->level == REDACT_ALL;
	const bool is_scalar = line->field.place == PLACE_FIXED && !line->is_array;

	if (step->treatment == TREAT_DROP)
		return ACTION_EMPTY;
	if (step->treatment == TREAT_USER_STACK)
		return is_all ? ACTION_USER_STACK : ACTION_COPY;
	if (step->item_size && (step->treatment == TREAT_ADDRESS ||
				(is_all && (is_pointer || step->treatment == TREAT_SECRET))))
		return ACTION_ADDRESSES;
	if (is_all && step->treatment > TREAT_TEXT)
		return ACTION_EMPTY;
	if (!step->item_size)
		return is_scalar ? ACTION_COPY : ACTION_BYTES;
	if (is_pointer)
		return ACTION_POINTERS;
	if (step->item_size == 8)
		return line->is_signed ? ACTION_SIGNED_WORDS : ACTION_WORDS;
	return step->treatment == TREAT_UNREVIEWED && span_find(line->type, "unsigned long")
		       ? ACTION_WORDS
		       : ACTION_COPY;
}

static struct step step_of(struct redactor *redactor, const char *system, const char *event,
			   const struct event_format *format, const struct field_line *line)
{
	struct step step = { line->field,
			     .treatment = redactor_admit_field(redactor, system, event, line->name),
			     .item_size = word_size(redactor, line) };

	step.action = is_string(line, format, step.treatment) ? ACTION_STRING
							      : action_of(redactor, line, &step);
	/* The kernel declares eight callers, and writes as many as there are. */
	if (line->is_array && strcmp(event, "kernel_stack") == 0)
		step.field = (struct event_field){ line->field.offset, 0, PLACE_TAIL, true };
	/* trace_printk() packs its arguments, pointers too, into words of 32 bits. */
	if (step.action == ACTION_BYTES && redactor->layout.long_size == 4 &&
	    strcmp(event, "bprint") == 0) {
		step.action = ACTION_WORDS;
		step.item_size = 4;
	}
	return step;
}

/* Numbers that follow each other are copied at once. */
static void add_step(struct record_rule *rule, struct step step)
{
	struct step *last = rule->count ? &rule->steps[rule->count - 1] : NULL;
	size_t at = rule->count;

	rule->fixed_size = MAX(rule->fixed_size, step.field.offset + step.field.size);
	if (step.field.place == PLACE_FIXED && step.action == ACTION_EMPTY)
		return;
	if (last && last->action == ACTION_COPY && step.action == ACTION_COPY &&
	    last->field.place == PLACE_FIXED && step.field.place == PLACE_FIXED &&
	    last->field.offset + last->field.size == step.field.offset) {
		last->field.size += step.field.size;
		return;
	}
	for (rule->count++; at && rule->steps[at - 1].field.place > step.field.place; at--)
		rule->steps[at] = rule->steps[at - 1];
	rule->steps[at] = step;
}

static bool is_probe(const char *system, const struct event_format *format)
{
	return span_find(format->fields, " __probe_") || strcmp(system, "synthetic") == 0 ||
	       strcmp(system, "eprobes") == 0 || span_starts_with(span_of(system), "user_events");
}

int redactor_add_format(struct redactor *redactor, const char *system, struct span text)
{
	char event[NAME_MAX + 1];
	struct event_format format;
	struct field_line line;
	struct record_rule *rule;

	if (event_format_parse(&format, text, &(struct error){ 0 }) < 0 ||
	    redactor->rules[format.id])
		return 0;
	snprintf(event, sizeof(event), "%.*s", (int)format.name.length, format.name.data);
	if (!redactor_admit_event(redactor, system, event, is_probe(system, &format)))
		return 0;
	if (!(rule = calloc(1, sizeof(*rule) + MAX_STEPS * sizeof(struct step))))
		return -ENOMEM;
	rule->fixed_size = COMMON_BYTES;
	for (struct span lines = format.fields;
	     rule->count < MAX_STEPS && field_line_next(&lines, &line);)
		add_step(rule, step_of(redactor, system, event, &format, &line));
	redactor->rules[format.id] =
		realloc(rule, sizeof(*rule) + rule->count * sizeof(struct step)) ?: rule;
	return 1;
}

static bool is_address(const struct step *step, uint64_t value)
{
	if (step->action == ACTION_ADDRESSES)
		return true;
	if (step->item_size == 4)
		return is_32_bit_kernel_address(value);
	return step->action == ACTION_POINTERS
		       ? value >> 63 && value < -(UINT64_C(1) << 12) /* not an ERR_PTR */
		       : is_kernel_address(value, step->action == ACTION_SIGNED_WORDS);
}

static size_t write_words(struct redactor *redactor, const struct step *step, struct span from,
			  uint8_t *out)
{
	const bool swapped = redactor->layout.swapped;
	const uint32_t size = step->action == ACTION_USER_STACK ? 8 : step->item_size;
	size_t at = 0;

	for (; at + size <= from.length; at += size) {
		uint64_t value = record_load(from.data + at, size, swapped);

		if (step->action == ACTION_USER_STACK)
			value = value <= STACK_NOT_UNWOUND ? value
							   : frame_make(frame_mapping(value), 0);
		else if (is_address(step, value))
			value = addresses_hide(&redactor->addresses, value);
		record_store(out + at, size, swapped, value);
	}
	return at;
}

static size_t write_bytes(struct redactor *redactor, struct span from, uint8_t *out)
{
	const bool swapped = redactor->layout.swapped;

	memcpy(out, from.data, from.length);
	for (size_t at = 0; at + 8 <= from.length; at++) {
		const uint64_t value = record_load(out + at, 8, swapped);

		if (is_surely_kernel_address(value))
			record_store(out + at, 8, swapped,
				     addresses_hide(&redactor->addresses, value));
	}
	return from.length;
}

/* A marker's newline is no part of its text. The NUL is left to the zeros that follow. */
static size_t write_string(struct redactor *redactor, const struct step *step, int32_t tid,
			   struct span from, uint8_t *out)
{
	const size_t whole = strnlen(from.data, from.length);
	size_t length = whole;

	while (step->treatment == TREAT_MARKER && length &&
	       (from.data[length - 1] == '\n' || from.data[length - 1] == '\r'))
		length--;

	const size_t written = redactor_write_text(redactor, step->treatment, tid,
						   (struct span){ from.data, length }, (char *)out);

	if (whole > length)
		memcpy(out + written, from.data + length, whole - length);
	return MIN(written + whole - length + 1, from.length);
}

static size_t write_field(struct redactor *redactor, const struct step *step, int32_t tid,
			  struct span from, uint8_t *out)
{
	switch (step->action) {
	case ACTION_EMPTY:
		return 0;
	case ACTION_COPY:
		memcpy(out, from.data, from.length);
		return from.length;
	case ACTION_STRING:
		return write_string(redactor, step, tid, from, out);
	case ACTION_BYTES:
		return write_bytes(redactor, from, out);
	default:
		return write_words(redactor, step, from, out);
	}
}

uint32_t redactor_write_record(struct redactor *redactor, const uint8_t *record, uint32_t size,
			       uint8_t *out)
{
	const bool swapped = redactor->layout.swapped;
	const struct record_rule *rule =
		size >= COMMON_BYTES ? redactor->rules[record_load(record, 2, swapped)] : NULL;

	if (!rule)
		return 0;

	const int32_t tid = (int32_t)page_u32(record + 4, swapped);
	uint32_t end = MIN(rule->fixed_size, size);

	memset(out, 0, size);
	memcpy(out, record, COMMON_BYTES);
	for (const struct step *step = rule->steps; step < rule->steps + rule->count; step++) {
		const struct event_field field = step->field;
		const bool is_located =
			field.place == PLACE_DYNAMIC || field.place == PLACE_RELATIVE;
		const uint32_t at = is_located ? end : field.offset;

		if (field.offset + (is_located ? field.size : 0) > size)
			continue;

		struct span from = field_bytes(field, record, size, swapped);

		from.length = MIN(from.length, size - at);

		const uint32_t length = write_field(redactor, step, tid, from, out + at);

		if (is_located)
			record_store(out + field.offset, 4, swapped,
				     length << 16 |
					     (at - (field.place == PLACE_RELATIVE ? field.offset + 4
										  : 0)));
		end = MAX(end, at + length);
	}
	return end;
}

static void redact_event(struct redactor *redactor, struct page_event *event, uint8_t *spare)
{
	if (event->size > RECENT_RECORD_BYTES) {
		event->size = redactor_write_record(redactor, event->data, event->size, spare);
		event->data = spare;
		return;
	}

	const uint64_t fingerprint = XXH3_64bits(event->data, event->size);
	struct recent_record *recent = &redactor->recent[fingerprint % RECENT_RECORDS];

	if (recent->fingerprint != fingerprint || recent->size > event->size) {
		recent->fingerprint = fingerprint;
		recent->size =
			redactor_write_record(redactor, event->data, event->size, recent->bytes);
	}
	event->data = recent->bytes;
	event->size = recent->size;
}

static void mark_loss(const struct page_layout *layout, const struct page_reader *from,
		      uint8_t *page)
{
	const uint32_t length = page_length(layout, page);

	record_store(page + 8, layout->long_size, layout->swapped,
		     length | PAGE_LOSS | (from->lost ? PAGE_LOSS_COUNTED : 0));
	if (from->lost)
		record_store(page + page_header_size(layout) + length, layout->long_size,
			     layout->swapped, from->lost);
}

/* No record grows, and one that is dropped leaves room for the longer time that follows it. */
void redactor_write_page(struct redactor *redactor, const uint8_t *page, uint8_t *out)
{
	const struct page_layout *layout = &redactor->layout;
	struct page_writer writer = { .layout = *layout };
	uint8_t *record = out + layout->size;
	struct page_reader reader;
	struct page_event event;

	page_reader_init(&reader, layout, page);
	page_writer_begin(&writer, out);
	record_store(out, 8, layout->swapped, reader.ts);
	while (page_reader_next(&reader, &event)) {
		redact_event(redactor, &event, record);
		if (event.size)
			page_writer_add(&writer, &event);
	}
	if (reader.loss)
		mark_loss(layout, &reader, out);
}
