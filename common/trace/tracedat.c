#include "common/trace/tracedat.h"

#include <errno.h>

struct writer {
	const struct tracedat_header *header;
	FILE *out;
	/* Found by a first pass, since the options point at what follows them. */
	uint64_t tables_at, data_at;
};

static void put_number(struct writer *writer, uint64_t number, int width)
{
	const bool big_endian = page_is_big_endian(writer->header->layout.swapped);

	for (int i = 0; i < width; i++)
		fputc((int)(number >> 8 * (big_endian ? width - 1 - i : i) & 0xff), writer->out);
}

static void put_string(struct writer *writer, const char *text)
{
	fwrite(text, strlen(text) + 1, 1, writer->out);
}

static void put_sized(struct writer *writer, struct tracedat_bytes bytes, int width)
{
	put_number(writer, bytes.size, width);
	if (bytes.size)
		fwrite(bytes.data, bytes.size, 1, writer->out);
}

static size_t system_length(const struct tracedat_header *header, size_t first)
{
	size_t end = first;

	while (end < header->format_count &&
	       strcmp(header->formats[end].system, header->formats[first].system) == 0)
		end++;
	return end - first;
}

static bool is_ftrace(const struct tracedat_format *format)
{
	return strcmp(format->system, "ftrace") == 0;
}

static void put_ftrace_formats(struct writer *writer)
{
	const struct tracedat_header *header = writer->header;
	uint32_t ftrace_formats = 0;

	for (size_t i = 0; i < header->format_count; i++)
		ftrace_formats += is_ftrace(&header->formats[i]);
	put_number(writer, ftrace_formats, 4);
	for (size_t i = 0; i < header->format_count; i++)
		if (is_ftrace(&header->formats[i]))
			put_sized(writer, header->formats[i].text, 8);
}

static void put_event_formats(struct writer *writer)
{
	const struct tracedat_header *header = writer->header;
	uint32_t systems = 0;

	for (size_t i = 0; i < header->format_count; i += system_length(header, i))
		systems += !is_ftrace(&header->formats[i]);
	put_number(writer, systems, 4);
	for (size_t i = 0, length; i < header->format_count; i += length) {
		length = system_length(header, i);
		if (is_ftrace(&header->formats[i]))
			continue;
		put_string(writer, header->formats[i].system);
		put_number(writer, length, 4);
		for (size_t j = i; j < i + length; j++)
			put_sized(writer, header->formats[j].text, 8);
	}
}

void tracedat_part_write(const struct tracedat_header *header, enum tracedat_part part, FILE *out)
{
	struct writer writer = { .header = header, .out = out };

	switch (part) {
	case TRACEDAT_PART_HEADERS:
		put_string(&writer, "header_page");
		put_sized(&writer, header->header_page, 8);
		put_string(&writer, "header_event");
		put_sized(&writer, header->header_event, 8);
		break;
	case TRACEDAT_PART_FTRACE_FORMATS:
		put_ftrace_formats(&writer);
		break;
	case TRACEDAT_PART_EVENT_FORMATS:
		put_event_formats(&writer);
		break;
	case TRACEDAT_PART_KALLSYMS:
		put_sized(&writer, header->kallsyms, 4);
		break;
	case TRACEDAT_PART_PRINTK_FORMATS:
		put_sized(&writer, header->printk_formats, 4);
		break;
	default:
		put_sized(&writer, header->cmdlines, 8);
	}
}

static void put_clock(struct writer *writer, int width)
{
	put_number(writer, strlen(writer->header->clock) + sizeof("[]"), width);
	fprintf(writer->out, "[%s]%c", writer->header->clock, '\0');
}

static void put_options(struct writer *writer)
{
	const struct tracedat_header *header = writer->header;
	const uint64_t table_size = sizeof("flyrecord") + 16 * (uint64_t)header->cpus +
				    (header->clock ? 8 + strlen(header->clock) + sizeof("[]") : 0);

	put_string(writer, "options  ");
	for (size_t i = 0; i < header->option_count; i++) {
		put_number(writer, header->options[i].id, 2);
		put_sized(writer, header->options[i].payload, 4);
	}
	put_number(writer, TRACEDAT_CPUCOUNT, 2);
	put_number(writer, 4, 4);
	put_number(writer, header->cpus, 4);
	if (header->clock) {
		put_number(writer, TRACEDAT_TRACECLOCK, 2);
		put_clock(writer, 4);
	}
	for (size_t i = 1; i < header->buffer_count; i++) {
		put_number(writer, TRACEDAT_BUFFER, 2);
		put_number(writer, 8 + strlen(header->buffers[i].name) + 1, 4);
		put_number(writer, writer->tables_at + i * table_size, 8);
		put_string(writer, header->buffers[i].name);
	}
	put_number(writer, 0, 2);
}

static void put_tables(struct writer *writer)
{
	const struct tracedat_header *header = writer->header;
	uint64_t offset = writer->data_at;

	for (size_t i = 0; i < header->buffer_count; i++) {
		put_string(writer, "flyrecord");
		for (uint32_t cpu = 0; cpu < header->cpus; cpu++) {
			put_number(writer, offset, 8);
			put_number(writer, header->buffers[i].cpu_bytes[cpu], 8);
			offset += header->buffers[i].cpu_bytes[cpu];
		}
		if (header->clock)
			put_clock(writer, 8);
	}
}

static void put_all(struct writer *writer)
{
	const struct tracedat_header *header = writer->header;

	put_string(writer, TRACEDAT_MAGIC "6");
	put_number(writer, page_is_big_endian(header->layout.swapped), 1);
	put_number(writer, header->layout.long_size, 1);
	put_number(writer, header->layout.size, 4);
	for (enum tracedat_part part = 0; part < TRACEDAT_PART_COUNT; part++)
		tracedat_part_write(header, part, writer->out);
	put_number(writer, header->cpus, 4);
	put_options(writer);
	writer->tables_at = ftello(writer->out);
	put_tables(writer);
	writer->data_at = roundup(ftello(writer->out), header->layout.size);
	for (uint64_t at = ftello(writer->out); at < writer->data_at; at++)
		fputc(0, writer->out);
}

int tracedat_header_build(const struct tracedat_header *header, char **bytes, size_t *size,
			  struct error *err)
{
	CLEANUP(freep) char *built = NULL;
	struct writer writer = { .header = header, .out = open_memstream(&built, size) };
	bool failed;

	if (!writer.out)
		return error_errno(err, "building the trace's header");
	put_all(&writer);
	failed = ferror(writer.out);
	rewind(writer.out);
	put_all(&writer);
	failed |= ferror(writer.out);
	if (fclose(writer.out) != 0 || failed)
		return error_set(err, ENOMEM, "out of memory for the trace's header");
	*bytes = TAKE(built);
	return 0;
}
