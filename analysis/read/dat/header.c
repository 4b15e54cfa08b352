/* Feeds the reader of trace.dat headers from a file, and keeps what it finds. */
#include "analysis/read/dat/file.h"
#include "analysis/read/format.h"

static struct dat_file *file_of(void *part)
{
	return ((struct dat_part *)part)->file;
}

static uint64_t take_number(void *part, unsigned int size)
{
	return dat_number(part, size);
}

static const char *take_string(void *part)
{
	return dat_string(part);
}

static struct span take_block(void *part, uint64_t size)
{
	return dat_block(part, size);
}

static void fail(void *part, const char *why)
{
	dat_fail(file_of(part), "%s", why);
}

static void on_format(void *part, const char *system, struct span text)
{
	const struct dat_file *file = file_of(part);

	file->trace->info.long_size = file->header->layout.long_size;
	if (text.length > LIMIT_FORMAT_BYTES ||
	    !format_parse(file->trace, system, text, file->header->layout.swapped))
		trace_warn(file->trace, "an event format of system '%s' is damaged", system);
}

static void on_option(void *part, uint16_t id, struct span data)
{
	if (dat_count_option(file_of(part)))
		dat_apply_option(file_of(part), id, data);
}

static void on_buffer(void *part, struct span name, uint64_t offset)
{
	struct dat_file *file = file_of(part);
	const struct dat_instance instance = { offset, name.data };

	if (dat_count_option(file))
		g_array_append_val(file->instances, instance);
}

struct dat_reader dat_reader_of(struct dat_part *part)
{
	static const struct dat_calls calls = { take_number, take_string, take_block, fail,
						on_format,   on_option,   on_buffer };

	return (struct dat_reader){ &calls, part, part->file->header, &part->file->failed };
}
