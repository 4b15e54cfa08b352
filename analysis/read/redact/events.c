/* Events that are text, written anew from the fields that may stay. */
#include "analysis/read/redact/events.h"

#include <inttypes.h>

#include "analysis/read/text/layouts.h"
#include "common/util/json.h"
#include "common/util/scan.h"

void rewriter_add(struct rewriter *rewriter, enum treatment treatment, int32_t tid,
		  struct span text)
{
	GString *bytes = rewriter->bytes;
	const size_t start = bytes->len;

	g_string_set_size(bytes, start + text.length);
	g_string_truncate(bytes, start + redactor_write_text(rewriter->redactor, treatment, tid,
							     text, bytes->str + start));
}

static void add(struct rewriter *rewriter, struct span text)
{
	g_string_append_len(rewriter->bytes, text.data, (gssize)text.length);
}

static bool is_of_number(char c)
{
	return g_ascii_isxdigit(c) || (c && strchr("xX.:+-", c));
}

/* A name that has fooled the parser may have left anything in its place. */
static struct span as_number(struct span value)
{
	struct span word = scan_until(&value, ' '), rest = word;

	scan_while(&rest, is_of_number);
	return !rest.length || span_is(word, "true") || span_is(word, "false") ? word
									       : span_of("0");
}

/* The kernel writes a function's name where it knows one. */
static void add_address(struct rewriter *rewriter, int32_t tid, struct span value)
{
	struct span rest = value;
	uint64_t address;

	if (!scan_integer(&rest, 16, &address) || rest.length) {
		rewriter_add(rewriter, TREAT_TEXT, tid, value);
		return;
	}
	g_string_append_printf(rewriter->bytes, "%s%" PRIx64,
			       span_starts_with(value, "0x") ? "0x" : "",
			       addresses_hide(&rewriter->redactor->addresses, address));
}

static void add_value(struct rewriter *rewriter, enum treatment treatment, int32_t tid,
		      const struct text_field *field)
{
	const bool is_all = rewriter->redactor->level == REDACT_ALL;

	if (treatment == TREAT_ADDRESS)
		add_address(rewriter, tid, field->value);
	else if (is_all && treatment == TREAT_NUMBER)
		rewriter_add(rewriter, TREAT_TEXT, tid, as_number(field->value));
	else if (is_all && treatment == TREAT_DROP)
		add(rewriter, span_of(field->is_string ? "" : "0"));
	else
		rewriter_add(rewriter, treatment, tid, field->value);
}

static const struct field *field_named(const struct event_type *type, struct span name)
{
	for (uint32_t i = 0; i < type->field_count; i++)
		if (span_is(name, type->fields[i].name))
			return &type->fields[i];
	return NULL;
}

static bool lies_in(struct span text, const char *at)
{
	return (uintptr_t)at - (uintptr_t)text.data <= text.length;
}

static void add_fields(struct rewriter *rewriter, const struct kept_type *kept,
		       const struct event *event)
{
	const bool is_all = rewriter->redactor->level == REDACT_ALL;
	const struct span body = { (const char *)event->data, event->size };
	struct text_field fields[LIMIT_FIELDS];
	const struct text_split split = text_fields_split(kept->layout, body, fields);
	/* Up to there, what lies between the values is the layout's own text. */
	const char *done = body.data, *trusted = is_all ? split.layout_end : span_end(body);

	for (const struct text_field *found = fields; found < fields + split.count; found++) {
		const struct field *field = field_named(kept->type, found->name);
		const enum treatment treatment =
			field ? kept->treatments[field->offset] : TREAT_DROP;
		const bool has_key = lies_in(body, found->name.data);

		if (!lies_in(body, found->value.data))
			continue;
		if (done < trusted)
			rewriter_add(rewriter, TREAT_TEXT, 0,
				     span_between(done, MIN(trusted, found->value.data)));
		done = span_end(found->value);
		if (is_all && has_key && treatment == TREAT_DROP)
			continue;
		if (is_all && has_key) {
			const bool follows_comma =
				found->name.data > body.data + 1 && found->name.data[-2] == ',';

			if (rewriter->bytes->len && !g_str_has_suffix(rewriter->bytes->str, " "))
				add(rewriter, span_of(follows_comma ? ", " : " "));
			add(rewriter, span_between(found->name.data, found->value.data));
		}
		add_value(rewriter, treatment, event->tid, found);
	}
	if (done < trusted)
		rewriter_add(rewriter, TREAT_TEXT, 0, span_between(done, trusted));
}

void rewrite_text_event(struct rewriter *rewriter, const struct kept_type *kept,
			struct event *event)
{
	struct text_field fields[LIMIT_FIELDS];
	GString *bytes = g_string_truncate(rewriter->bytes, 0);

	/* A driver's marker is all of its text. */
	if (!kept->layout && (g_str_has_suffix(kept->type->name, "tracing_mark_write") ||
			      g_str_has_prefix(kept->type->name, "gpuvis_print")))
		rewriter_add(rewriter, TREAT_MARKER, event->tid, event_text(event));
	else
		add_fields(rewriter, kept, event);

	const size_t count =
		text_fields_split(kept->layout, (struct span){ bytes->str, bytes->len }, fields)
			.count;

	memset(rewriter->values, 0, kept->type->field_count * sizeof(*rewriter->values));
	for (size_t i = count; i-- > 0;) {
		const struct field *field = field_named(kept->type, fields[i].name);

		if (field)
			rewriter->values[field->offset] = fields[i].value;
	}
	event->data = (const uint8_t *)bytes->str;
	event->size = bytes->len;
	event->values = rewriter->values;
}

static const char *redacted(struct rewriter *rewriter, enum treatment treatment, struct span text)
{
	g_string_truncate(rewriter->bytes, 0);
	rewriter_add(rewriter, treatment, 0, text);
	return rewriter->bytes->str;
}

static bool is_number(struct json_object *value)
{
	const struct span text = span_of(json_object_get_string(value) ?: "");

	return json_object_is_type(value, json_type_boolean) ||
	       json_object_is_type(value, json_type_double) ||
	       (text.length && pattern_number_length(text) == text.length);
}

/* A counter's arguments are its series. Chrome puts some others inside one named "data". */
static void copy_arguments(struct rewriter *rewriter, bool of_counter, struct json_object *from,
			   struct json_object *to)
{
	if (!json_object_is_type(from, json_type_object))
		return;
	json_object_object_foreach(from, key, value)
	{
		if (!of_counter && strcmp(key, "data") == 0)
			copy_arguments(rewriter, false, value, to);
		else if (of_counter && is_number(value))
			json_object_object_add(
				to, *key ? redacted(rewriter, TREAT_SLICE, span_of(key)) : "",
				json_object_get(value));
		else if (is_number(value) &&
			 redaction_policy_treatment(rewriter->redactor->policy, "chrome",
						    "trace_event", span_of(key)) != TREAT_DROP)
			json_object_object_add(to, key, json_object_get(value));
	}
}

static char *redacted_arguments(struct rewriter *rewriter, const struct event *event)
{
	const struct span args = event->values[CHROME_ARGS];
	g_autofree char *text = g_strndup(args.data ?: "", args.length);
	CLEANUP(json_object_putp) struct json_object *from = json_tokener_parse(text);
	CLEANUP(json_object_putp) struct json_object *to = json_object_new_object();

	copy_arguments(rewriter, span_is(event->values[CHROME_PH], "C"), from, to);
	return g_strdup(json_compact(to));
}

void rewrite_chrome_event(struct rewriter *rewriter, struct event *event)
{
	static const struct {
		enum chrome_value value;
		enum treatment treatment;
	} texts[] = { { CHROME_NAME, TREAT_SLICE },
		      { CHROME_TRACK, TREAT_SLICE },
		      { CHROME_CAT, TREAT_SECRET },
		      { CHROME_ID, TREAT_SECRET } };
	g_autofree char *args = redacted_arguments(rewriter, event);
	GString *bytes = g_string_assign(rewriter->bytes, args);
	struct span *values =
		memcpy(rewriter->values, event->values, CHROME_JSON * sizeof(*values));
	size_t start = bytes->len;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct span *value = &values[texts[i].value];
		const size_t before = bytes->len;

		if (value->length)
			rewriter_add(rewriter, texts[i].treatment, 0, *value);
		value->length = bytes->len - before;
	}
	values[CHROME_ARGS] = (struct span){ bytes->str, start };
	for (size_t i = 0; i < ARRAY_SIZE(texts); start += values[texts[i++].value].length)
		if (values[texts[i].value].data)
			values[texts[i].value].data = bytes->str + start;
	values[CHROME_PH].length = MIN(values[CHROME_PH].length, 1);
	values[CHROME_SCOPE] = (struct span){ 0 };
	event->data = NULL;
	event->size = 0;
	event->values = values;
}
