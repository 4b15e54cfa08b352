#include "client/symbols/scan_header.h"

#include "common/trace/dat_reader.h"
#include "common/trace/record.h"
#include "common/trace/ringtap_events.h"
#include "common/util/scan.h"

enum {
	MIN_PAGE_BYTES = 512,
	MAX_PAGE_BYTES = 1 << 24,
	MAX_CPUS = 1 << 16,
};

struct input {
	struct span rest;
	struct scan_header *header;
	bool failed, ran_out;
};

static struct span take_block(void *context, uint64_t size)
{
	struct input *input = context;

	if (!input->failed && size > input->rest.length)
		input->failed = input->ran_out = true;
	return input->failed ? span_of("") : scan_bytes(&input->rest, size);
}

static uint64_t take_number(void *input, unsigned int size)
{
	const struct span bytes = take_block(input, size);

	return bytes.length ? record_load(bytes.data, size, false) : 0;
}

static const char *take_string(void *context)
{
	struct input *input = context;

	return take_block(input, strnlen(input->rest.data, input->rest.length) + 1).data;
}

static void fail(void *input, UNUSED const char *why)
{
	((struct input *)input)->failed = true;
}

static void on_format(void *input, const char *system, struct span text)
{
	struct sampler_formats *formats = &((struct input *)input)->header->formats;
	struct event_format format;

	if (strcmp(system, OWN_SYSTEM) != 0 ||
	    event_format_parse(&format, text, &(struct error){ 0 }) < 0)
		return;
	if (span_is(format.name, ringtap_events[RINGTAP_SAMPLE].name)) {
		formats->sample.id = format.id;
		formats->sample.user_stack = event_format_field(&format, "user_stack");
	} else if (span_is(format.name, ringtap_events[RINGTAP_SAMPLING].name)) {
		formats->sampling.id = format.id;
		formats->sampling.boot_id = event_format_field(&format, "boot_id");
	} else if (span_is(format.name, ringtap_events[RINGTAP_MAPPING].name)) {
		formats->mapping.id = format.id;
		formats->mapping.number = event_format_field(&format, "id");
		formats->mapping.tgid = event_format_field(&format, "tgid");
		formats->mapping.inode = event_format_field(&format, "inode");
		formats->mapping.seen = event_format_field(&format, "seen_realtime_ns");
		formats->mapping.build_id = event_format_field(&format, "build_id");
		formats->mapping.path = event_format_field(&format, "path");
	}
}

static void on_option(UNUSED void *input, UNUSED uint16_t id, UNUSED struct span data)
{
}

static void on_buffer(void *input, struct span name, uint64_t offset)
{
	if (span_is(name, "samples"))
		((struct input *)input)->header->samples_offset = offset + sizeof("flyrecord");
}

enum scan_header_result scan_header_parse(struct span bytes, struct scan_header *header)
{
	static const struct dat_calls calls = { take_number, take_string, take_block, fail,
						on_format,   on_option,   on_buffer };
	struct input input = { bytes, header, false, false };
	struct dat_header parts;
	const struct dat_reader reader = { &calls, &input, &parts, &input.failed };

	*header = (struct scan_header){ 0 };
	if (!span_is(take_block(&input, strlen(TRACEDAT_MAGIC)), TRACEDAT_MAGIC) ||
	    strcmp(dat_read_start(&reader), "6") != 0 || parts.layout.swapped)
		input.failed = true;
	for (enum tracedat_part part = 0; part < TRACEDAT_PART_COUNT && !input.failed; part++)
		dat_read_part(&reader, part);
	header->cpu_count = dat_read_options(&reader);
	if (input.failed)
		return input.ran_out ? HEADER_INCOMPLETE : HEADER_FOREIGN;
	header->layout = parts.layout;
	if (header->layout.size < MIN_PAGE_BYTES || header->layout.size > MAX_PAGE_BYTES ||
	    header->cpu_count == 0 || header->cpu_count > MAX_CPUS)
		return HEADER_FOREIGN;
	return HEADER_READ;
}
