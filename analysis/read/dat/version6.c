/* trace.dat 6: the parts in a fixed order, then a table of CPUs for each buffer. */
#include "analysis/read/dat/file.h"

static void read_cpu_table(struct dat_part *part, uint32_t buffer, uint32_t cpus)
{
	struct dat_file *file = part->file;

	for (uint32_t cpu = 0; cpu < cpus && !file->failed; cpu++) {
		const uint64_t offset = dat_number(part, 8), size = dat_number(part, 8);
		struct dat_pages pages = { .buffer = buffer, cpu, file->header->layout.size };

		dat_locate(file, offset, size, &pages);
		dat_add_pages(file, pages);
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

/* Where the pages that follow a table start. */
static uint64_t padded_end(const struct dat_part *part)
{
	const struct dat_file *file = part->file;

	return roundup(part->rest.offset - file->extent.offset,
		       MAX(file->header->layout.size, 4 * KIB));
}

static void read_instance(struct dat_file *file, const struct dat_instance *instance, uint32_t cpus,
			  uint64_t *header_bytes)
{
	struct dat_part part = { file, extent_from(file->extent, instance->offset) };

	if (!*instance->name)
		return;
	if (part.rest.size < sizeof("flyrecord") + 16 * (uint64_t)cpus) {
		dat_lose_table(file, GAP_TRUNCATION);
	} else if (strcmp(dat_block(&part, sizeof("flyrecord")).data, "flyrecord") == 0) {
		read_cpu_table(&part, dat_add_buffer(file, instance->name), cpus);
		*header_bytes += padded_end(&part) - instance->offset;
	} else {
		dat_lose_table(file, GAP_DAMAGE);
	}
}

void dat_read_version6(struct dat_part *part)
{
	const struct dat_reader reader = dat_reader_of(part);
	struct dat_file *file = part->file;
	uint64_t header_bytes;
	uint32_t cpus;

	for (enum tracedat_part each = 0; each < TRACEDAT_PART_COUNT; each++)
		dat_read_part(&reader, each);
	cpus = dat_read_options(&reader);
	dat_set_cpu_count(file, cpus);
	read_cpu_table(part, 0, cpus);
	read_clock(part);
	header_bytes = padded_end(part);
	for (guint i = 0; i < file->instances->len && !file->failed; i++)
		read_instance(file, &g_array_index(file->instances, struct dat_instance, i), cpus,
			      &header_bytes);
	/* A zeroed or shrunken row of a table looks like a quiet CPU, but leaves pages over. */
	if (!file->failed && !file->trace->gaps &&
	    header_bytes + file->page_bytes + file->trace->trailer.length +
			    file->header->layout.size <=
		    file->extent.size) {
		trace_warn(file->trace, "it is damaged: some of its pages belong to no CPU");
		trace_add_unplaced_gap(file->trace, 0, GAP_DAMAGE);
	}
}
