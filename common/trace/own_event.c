#include "common/trace/own_event.h"

#include <string.h>

#include "common/util/macros.h"

static void print_argument(FILE *out, const struct own_field *field)
{
	if (strcmp(field->type, "__data_loc char[]") == 0)
		fprintf(out, ", __get_str(%s)", field->name);
	else if (strcmp(field->type, "__data_loc u64[]") == 0)
		fprintf(out,
			", __print_array(__get_dynamic_array(%s), __get_dynamic_array_len(%s) / 8, "
			"8)",
			field->name, field->name);
	else
		fprintf(out, ", REC->%s", field->name);
}

char *own_event_format(const struct own_event *event)
{
	CLEANUP(freep) char *text = NULL;
	const struct own_field *field;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out,
		"name: %s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		event->name, event->id);
	for (field = event->fields; field->name; field++)
		fprintf(out, "\tfield:%s %s;\toffset:%u;\tsize:%u;\tsigned:%d;\n", field->type,
			field->name, field->offset, field->size, field->is_signed);
	fputs("\nprint fmt: \"", out);
	for (field = event->fields; field->name; field++)
		fprintf(out, "%s%s=%s", field == event->fields ? "" : " ", field->name,
			field->conversion);
	fputc('"', out);
	for (field = event->fields; field->name; field++)
		print_argument(out, field);
	fputc('\n', out);
	return fclose(out) == 0 ? TAKE(text) : NULL;
}

void own_payload_init(struct own_payload *payload, const struct own_event *event,
		      const void *record)
{
	memcpy(payload->bytes, record, event->size);
	memcpy(payload->bytes + offsetof(struct own_header, id), &event->id, sizeof(event->id));
	payload->size = event->size;
}

void own_payload_attach(struct own_payload *payload, size_t offset, const void *data, size_t size)
{
	own_location location;

	size = MIN(size, sizeof(payload->bytes) - payload->size);
	location = size << 16 | payload->size;
	memcpy(payload->bytes + offset, &location, sizeof(location));
	memcpy(payload->bytes + payload->size, data, size);
	payload->size += size;
}

void own_payload_attach_string(struct own_payload *payload, size_t offset, const char *text)
{
	own_payload_attach(payload, offset, text, strlen(text) + 1);
	payload->bytes[payload->size - 1] = '\0';
}
