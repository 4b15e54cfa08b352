/* trace.dat 6: the parts in a fixed order, then a table of CPUs for each buffer. */
#include "analysis/read/dat/file.h"

static void read_cpu_table(struct dat_part *part, uint32_t buffer, uint32_t cpus)
{
	struct dat_file *file = part->file;

	for (uint32_t cpu = 0; cpu < cpus && !file->failed; cpu++) {
		const uint64_t offset = dat_number(part, 8), size = dat_number(part, 8);

		dat_add_pages(file, (struct dat_pages){ dat_locate(file, offset, size), buffer, cpu,
							file->header->layout.size });
	}
}

/* Old files leave the TRACECLOCK option empty, and have the clock only here. */
static void read_clock(struct dat_part *part)
{
	uint64_t size = part->rest.size >= 8 ? dat_number(part, 8) : 0;
	struct span text = dat_block(part, size <= MIN(part->rest.size, KIB) ? size : 0);

	if (strchr(text.data, '['))
		dat_set_clock(part->file, text);
}

static void read_instance(struct dat_file *file, const struct dat_instance *instance, uint32_t cpus)
{
	struct dat_part part = { file, extent_from(file->extent, instance->offset) };

	if (!*instance->name)
		return;
	if (part.rest.size < sizeof("flyrecord") + 16 * (uint64_t)cpus)
		dat_warn_truncated(file);
	else if (strcmp(dat_string(&part), "flyrecord") == 0)
		read_cpu_table(&part, dat_add_buffer(file, instance->name), cpus);
	else
		trace_warn(file->trace, "its buffer '%s' is damaged", instance->name);
}

void dat_read_version6(struct dat_part *part)
{
	const struct dat_reader reader = dat_reader_of(part);
	struct dat_file *file = part->file;
	uint32_t cpus;

	for (enum tracedat_part each = 0; each < TRACEDAT_PART_COUNT; each++)
		dat_read_part(&reader, each);
	cpus = dat_read_options(&reader);
	dat_set_cpu_count(file, cpus);
	read_cpu_table(part, 0, cpus);
	read_clock(part);
	for (guint i = 0; i < file->instances->len && !file->failed; i++)
		read_instance(file, &g_array_index(file->instances, struct dat_instance, i), cpus);
}
