#include "common/trace/dat_reader.h"

#include <stdarg.h>

#include "common/trace/event_format.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

static PRINTF(2) void fail(const struct dat_reader *reader, const char *format, ...)
{
	char why[128];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(why, sizeof(why), format, arguments);
	va_end(arguments);
	reader->calls->fail(reader->input, why);
}

static uint64_t number(const struct dat_reader *reader, unsigned int size)
{
	return reader->calls->number(reader->input, size);
}

static const char *string(const struct dat_reader *reader)
{
	return reader->calls->string(reader->input);
}

/* Bytes that follow their count, which is `width` bytes wide. */
static struct span sized(const struct dat_reader *reader, unsigned int width)
{
	return reader->calls->block(reader->input, number(reader, width));
}

const char *dat_read_start(const struct dat_reader *reader)
{
	struct page_layout *layout = &reader->header->layout;
	const struct span none = span_of("");
	const char *version = string(reader);

	*reader->header = (struct dat_header){ { 0 }, none, none, none, none, none, 0 };
	layout->swapped = (number(reader, 1) != 0) != (BYTE_ORDER == BIG_ENDIAN);
	layout->long_size = number(reader, 1);
	layout->size = number(reader, 4);
	if (layout->long_size != 4 && layout->long_size != 8)
		fail(reader, "its header is damaged: a long of %u bytes", layout->long_size);
	return version;
}

static struct span read_labelled(const struct dat_reader *reader, const char *label)
{
	if (strcmp(string(reader), label) != 0)
		fail(reader, "its header is damaged: %s is missing", label);
	return sized(reader, 8);
}

static uint32_t read_count(const struct dat_reader *reader, uint32_t so_far, const char *what)
{
	const unsigned long long count = number(reader, 4);

	if (count + so_far > DAT_MAX_FORMATS)
		fail(reader, "it claims %llu %s; the limit is %d", count + so_far, what,
		     DAT_MAX_FORMATS);
	return count;
}

static void read_formats(const struct dat_reader *reader, const char *system)
{
	for (uint32_t left = read_count(reader, reader->header->format_count, "kinds of event");
	     left && !*reader->failed; left--, reader->header->format_count++)
		reader->calls->format(reader->input, system, sized(reader, 8));
}

void dat_read_part(const struct dat_reader *reader, enum tracedat_part part)
{
	struct dat_header *header = reader->header;

	switch (part) {
	case TRACEDAT_PART_HEADERS:
		header->header_page = read_labelled(reader, "header_page");
		header->header_event = read_labelled(reader, "header_event");
		/* The file's own long size is the recording program's, not always the kernel's. */
		header->layout.long_size =
			header_page_long_size(header->header_page) ?: header->layout.long_size;
		break;
	case TRACEDAT_PART_FTRACE_FORMATS:
		read_formats(reader, "ftrace");
		break;
	case TRACEDAT_PART_EVENT_FORMATS:
		for (uint32_t left = read_count(reader, 0, "event systems");
		     left && !*reader->failed; left--)
			read_formats(reader, string(reader));
		break;
	case TRACEDAT_PART_KALLSYMS:
		header->kallsyms = sized(reader, 4);
		break;
	case TRACEDAT_PART_PRINTK_FORMATS:
		header->printk_formats = sized(reader, 4);
		break;
	default:
		header->cmdlines = sized(reader, 8);
	}
}

uint32_t dat_read_options(const struct dat_reader *reader)
{
	const uint32_t cpus = number(reader, 4);
	const char *label = string(reader);

	if (strcmp(label, "options  ") == 0) {
		for (uint16_t id; (id = number(reader, 2)) != 0;) {
			struct span data = sized(reader, 4);

			if (id != TRACEDAT_BUFFER || data.length <= 8) {
				reader->calls->option(reader->input, id, data);
				continue;
			}
			const uint64_t offset = record_load(scan_bytes(&data, 8).data, 8,
							    reader->header->layout.swapped);

			reader->calls->buffer(reader->input, scan_until(&data, '\0'), offset);
		}
		label = string(reader);
	}
	if (strcmp(label, "latency  ") == 0)
		fail(reader,
		     "it holds a latency tracer's report, not events; use trace-cmd report");
	if (strcmp(label, "flyrecord") != 0)
		fail(reader, "its header is damaged: flyrecord is missing");
	return cpus;
}
