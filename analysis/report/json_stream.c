#include "analysis/report/json_stream.h"

#include <glib.h>

#include "common/util/terminal.h"

static void begin_item(struct json_stream *stream, const char *key)
{
	if (stream->depth)
		fprintf(stream->out, "%s\n%*s", stream->has_items ? "," : "",
			2 * (int)stream->depth, "");
	if (key)
		fprintf(stream->out, "\"%s\": ", key);
	stream->has_items = true;
}

void json_stream_open(struct json_stream *stream, const char *key, char bracket)
{
	begin_item(stream, key);
	fputc(bracket, stream->out);
	stream->depth++;
	stream->has_items = false;
}

void json_stream_close(struct json_stream *stream, char bracket)
{
	stream->depth--;
	stream->has_items = true;
	fprintf(stream->out, "\n%*s%c%s", 2 * (int)stream->depth, "", bracket,
		stream->depth ? "" : "\n");
}

void json_stream_put(struct json_stream *stream, const char *key, struct json_object *value)
{
	const char *text = json_object_to_json_string_ext(
		value,
		JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
	g_autoptr(GString) indented = g_string_sized_new(2 * strlen(text));

	for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
		g_string_append_len(indented, text, end + 1 - text);
		for (unsigned int i = 0; i < 2 * stream->depth; i++)
			g_string_append_c(indented, ' ');
	}
	begin_item(stream, key);
	terminal_print(stream->out, g_string_append(indented, text)->str);
	json_object_put(value);
}

void json_stream_put_members(struct json_stream *stream, struct json_object *object)
{
	json_object_object_foreach(object, key, value)
		json_stream_put(stream, key, json_object_get(value));
	json_object_put(object);
}
