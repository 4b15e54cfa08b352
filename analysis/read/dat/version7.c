/*
 * trace.dat 7: a chain of option lists that point to sections, any of which may be compressed.
 * Compressed parts are unpacked into the spool, after which they are read as in version 6.
 */
#include "analysis/read/dat/file.h"
#include "common/trace/record.h"

enum {
	SECTION_HEADER_SIZE = 16
};

struct version7 {
	struct dat_file *file;
	struct unpacker unpacker;
	uint64_t parts[TRACEDAT_PART_COUNT]; /* offsets, from TRACEDAT_HEADER_INFO on */
	uint32_t page_size;
	const char *clock;
};

struct section {
	uint16_t id;
	bool compressed;
	struct extent content;
};

/* Returns false if the file ends before the section does. */
static bool find_section(struct dat_file *file, uint64_t offset, struct section *section)
{
	struct dat_part part = { file, extent_from(file->extent, offset) };
	uint64_t size;

	*section = (struct section){ .content = extent_from(part.rest, SECTION_HEADER_SIZE) };
	if (part.rest.size < SECTION_HEADER_SIZE)
		return false;
	section->id = dat_number(&part, 2);
	section->compressed = dat_number(&part, 2) & TRACEDAT_SECTION_COMPRESSED;
	dat_number(&part, 4);
	size = dat_number(&part, 8);
	section->content.size = MIN(size, part.rest.size);
	return size <= part.rest.size && !file->failed;
}

/*
 * Takes `count` chunks, each its two sizes and its data, and sets pages->extent to them unpacked
 * and joined. A page of zeros stands for a damaged one, so that the cursor finds the gap's times.
 */
static void unpack_chunks(struct version7 *reader, struct dat_part *part, uint32_t count,
			  struct dat_pages *pages)
{
	struct dat_file *file = reader->file;
	struct spool *spool = &file->trace->spool;
	const uint64_t start = spool->size;
	bool was_damaged = false;

	pages->extent = (struct extent){ -1, 0, 0 };
	for (; count && part->rest.size >= 8 && !file->failed; count--) {
		const uint64_t packed_size = dat_number(part, 4), size = dat_number(part, 4);
		const uint64_t before = spool->size;
		struct extent packed = part->rest;
		bool is_damaged;

		packed.size = MIN(packed.size, packed_size);
		part->rest = extent_from(part->rest, packed_size);
		file->failed =
			file->failed || unpacker_run(&reader->unpacker, packed, file->err) < 0;
		is_damaged = reader->unpacker.damaged || spool->size - before != size;
		if (file->failed || packed.size < packed_size)
			break;
		if (is_damaged)
			file->failed =
				spool_blank(spool, before,
					    was_damaged ? 0
							: MIN(pages->page_size, LIMIT_PAGE_SIZE),
					    file->err) < 0;
		/* After two in a row, the sizes that lead to the next are not to be believed. */
		if (TAKE_VALUE(was_damaged, is_damaged) && is_damaged)
			break;
	}
	pages->is_cut |= count > 0;
	if (!file->failed && spool_extent(spool, start, &pages->extent, file->err) < 0)
		file->failed = true;
}

static struct dat_part open_section(struct version7 *reader, const struct section *section)
{
	struct dat_part part = { reader->file, section->content };
	struct dat_pages content = { .extent = section->content };

	if (section->compressed)
		unpack_chunks(reader, &part, 1, &content);
	part.rest = content.extent;
	return part;
}

/* Takes a CPU's count of chunks, and the chunks. */
static void unpack_pages(struct version7 *reader, struct dat_part *part, struct dat_pages *pages)
{
	unpack_chunks(reader, part, part->rest.size >= 4 ? dat_number(part, 4) : 0, pages);
}

static void read_buffer(struct version7 *reader, struct dat_part *option)
{
	struct dat_file *file = reader->file;
	struct dat_pages pages;
	struct section section;
	const char *clock;
	uint32_t cpus;

	find_section(file, dat_number(option, 8), &section);
	pages.buffer = dat_add_buffer(file, dat_string(option));
	clock = dat_string(option);
	pages.page_size = dat_number(option, 4);
	cpus = dat_number(option, 4);
	dat_set_cpu_count(file, cpus);
	if (cpus)
		reader->clock = clock;
	for (; cpus && !file->failed; cpus--) {
		uint64_t offset, size;

		pages.cpu = dat_number(option, 4);
		offset = dat_number(option, 8);
		size = dat_number(option, 8);
		dat_locate(file, offset, size, &pages);
		if (section.compressed && size) {
			/* trace-cmd leaves the count of chunks out of the size. */
			struct dat_part part = { file, extent_from(file->extent, offset) };

			part.rest.size = MIN(part.rest.size, pages.extent.size + 4);
			unpack_pages(reader, &part, &pages);
			pages.is_cut |= part.rest.size > 4;
		}
		dat_add_pages(file, pages);
	}
}

/* Returns the offset of the next list, or 0. */
static uint64_t read_options(struct version7 *reader, struct dat_part part)
{
	struct dat_file *file = reader->file;

	while (dat_count_option(file)) {
		const uint16_t id = dat_number(&part, 2);
		const uint32_t size = dat_number(&part, 4);
		struct dat_part option = part;

		option.rest.size = MIN(option.rest.size, size);
		part.rest = extent_from(part.rest, size);
		if (id == 0)
			return dat_number(&option, 8);
		if (id == TRACEDAT_BUFFER)
			read_buffer(reader, &option);
		else if (id == TRACEDAT_BUFFER_TEXT)
			dat_fail(file, "it holds a latency tracer's report, not events; use "
				       "trace-cmd report");
		else if (id >= TRACEDAT_HEADER_INFO && id <= TRACEDAT_CMDLINES)
			reader->parts[id - TRACEDAT_HEADER_INFO] = dat_number(&option, 8);
		else
			dat_apply_option(file, id, dat_block(&option, size));
	}
	return 0;
}

/* Takes pages until time runs backwards, which is where the next CPU's begin. */
static struct extent take_rising_pages(struct version7 *reader, struct dat_part *part)
{
	struct extent pages = part->rest;

	for (uint64_t last = 0; part->rest.size;) {
		struct dat_part page = *part;
		const uint64_t ts = page.rest.size >= 8 ? dat_number(&page, 8) : last;

		if (ts < last)
			break;
		last = ts;
		part->rest = extent_from(part->rest, reader->page_size);
	}
	pages.size -= part->rest.size;
	return pages;
}

static void recover_pages(struct version7 *reader, const struct section *section)
{
	struct dat_file *file = reader->file;
	struct dat_part part = { file, section->content };
	struct dat_pages pages = { .page_size = reader->page_size };

	trace_warn(file->trace, "its table of CPUs is missing, so they are numbered in file order");
	for (; part.rest.size && pages.page_size && !file->failed; pages.cpu++) {
		const uint64_t at = part.rest.offset - file->extent.offset;

		part.rest = extent_from(part.rest, roundup(at, pages.page_size) - at);
		if (section->compressed)
			unpack_pages(reader, &part, &pages);
		else
			pages.extent = take_rising_pages(reader, &part);
		if (pages.extent.size)
			dat_add_pages(file, pages);
		else
			break;
	}
}

/* A buffer's table follows its pages, so a truncated file has lost it. Walks the sections. */
static void recover(struct version7 *reader, uint64_t offset)
{
	struct dat_file *file = reader->file;
	struct section section;

	dat_lose_table(file, GAP_TRUNCATION);
	for (bool whole = true; whole && dat_count_option(file);
	     offset += SECTION_HEADER_SIZE + section.content.size) {
		whole = find_section(file, offset, &section) &&
			(section.id || section.content.size);
		if (section.id >= TRACEDAT_HEADER_INFO && section.id <= TRACEDAT_CMDLINES)
			reader->parts[section.id - TRACEDAT_HEADER_INFO] = offset;
		else if (section.id == TRACEDAT_BUFFER && !file->pages->len && section.content.size)
			recover_pages(reader, &section);
	}
}

void dat_read_version7(struct dat_part *part)
{
	struct dat_file *file = part->file;
	const char *packing = dat_string(part);
	struct version7 reader = {
		.file = file,
		.unpacker = { file->trace,
			      .packing = strcmp(packing, "zstd") ? PACKING_ZLIB : PACKING_ZSTD },
		.page_size = file->header->layout.size,
		.clock = "",
	};
	struct section section;
	uint64_t next;

	if (!g_strv_contains((const char *[]){ "none", "zstd", "zlib", NULL }, packing))
		dat_fail(file, "it is compressed with '%s', which ringtap does not know", packing);
	dat_string(part);
	next = dat_number(part, 8);
	while (next && find_section(file, next, &section) && section.id == 0 &&
	       section.content.size)
		next = read_options(&reader, open_section(&reader, &section));
	if (next || !reader.parts[0])
		recover(&reader, part->rest.offset - file->extent.offset);
	/* trace-cmd 3.1 writes "local" for an instance whatever its clock, so the option wins. */
	dat_set_clock(file, span_of(reader.clock));

	if (!reader.parts[0])
		dat_fail(file, "its header is truncated or damaged");
	for (enum tracedat_part i = 0; i < TRACEDAT_PART_COUNT && !file->failed; i++) {
		if (reader.parts[i]) {
			struct dat_part content = { .file = file };
			const struct dat_reader parts = dat_reader_of(&content);

			find_section(file, reader.parts[i], &section);
			content = open_section(&reader, &section);
			dat_read_part(&parts, i);
		}
	}
	unpacker_deinit(&reader.unpacker);
}
