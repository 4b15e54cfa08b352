/* trace.dat version 7, compressed with zstd. Its tables come before its pages. */
#include <errno.h>
#include <zstd.h>

#include "analysis/export/dat/dat.h"
#include "analysis/export/export.h"
#include "analysis/read/dat/dat.h"
#include "common/trace/record.h"

enum {
	SECTION_HEADER_SIZE = 16,
	COUNT_SIZE = 4, /* of the number of chunks, which a CPU's stated size leaves out */
};

/* Every section is described by the first string. */
static const char strings[] = "ringtap";

struct writer {
	struct dat_copy copy;
	ZSTD_CCtx *context;
	uint64_t parts[TRACEDAT_PART_COUNT];
};

static void writer_deinit(struct writer *writer)
{
	dat_copy_deinit(&writer->copy);
	ZSTD_freeCCtx(writer->context);
}

static void set_number(const struct writer *writer, void *at, unsigned int size, uint64_t number)
{
	record_store(at, size, writer->copy.header.layout.swapped, number);
}

static void add_number(const struct writer *writer, GByteArray *out, unsigned int size,
		       uint64_t number)
{
	g_byte_array_set_size(out, out->len + size);
	set_number(writer, out->data + out->len - size, size, number);
}

static void add_string(GByteArray *out, const char *text)
{
	g_byte_array_append(out, (const guint8 *)text, strlen(text) + 1);
}

static int add_compressed(struct writer *writer, GByteArray *out, const void *data, size_t size,
			  struct error *err)
{
	const guint start = out->len;
	size_t packed = ZSTD_compressBound(size);

	g_byte_array_set_size(out, start + 8 + packed);
	ZSTD_CCtx_setParameter(writer->context, ZSTD_c_checksumFlag, 1);
	packed = ZSTD_compress2(writer->context, out->data + start + 8, packed, data, size);
	if (ZSTD_isError(packed))
		return error_set(err, ENOMEM, "compressing: %s", ZSTD_getErrorName(packed));
	set_number(writer, out->data + start, 4, packed);
	set_number(writer, out->data + start + 4, 4, size);
	g_byte_array_set_size(out, start + 8 + packed);
	return 0;
}

static void add_section_header(const struct writer *writer, GByteArray *out, uint16_t id,
			       bool compressed, uint64_t size)
{
	add_number(writer, out, 2, id);
	add_number(writer, out, 2, compressed ? TRACEDAT_SECTION_COMPRESSED : 0);
	add_number(writer, out, 4, 0);
	add_number(writer, out, 8, size);
}

static int add_section(struct writer *writer, GByteArray *out, uint16_t id, const void *data,
		       size_t size, struct error *err)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();

	if (add_compressed(writer, packed, data, size, err) < 0)
		return error_result(err);
	add_section_header(writer, out, id, true, packed->len);
	g_byte_array_append(out, packed->data, packed->len);
	return 0;
}

static int add_part(struct writer *writer, GByteArray *out, enum tracedat_part part,
		    struct error *err)
{
	CLEANUP(freep) char *data = NULL;
	size_t size;
	FILE *stream = open_memstream(&data, &size);

	if (stream)
		tracedat_part_write(&writer->copy.header, part, stream);
	if (!stream || fclose(stream) != 0)
		return error_errno(err, "building the trace's header");
	writer->parts[part] = out->len;
	return add_section(writer, out, TRACEDAT_HEADER_INFO + part, data, size, err);
}

/* Replaces each chunk of the run with its compressed form, further on in the spool. */
static int compress_run(struct writer *writer, struct dat_run *run, struct error *err)
{
	struct dat_page_set *set = &writer->copy.pages;
	g_autofree void *pages = g_malloc(set->block_size);
	g_autoptr(GByteArray) packed = g_byte_array_new();

	run->bytes = COUNT_SIZE;
	for (guint i = 0; i < run->chunks->len; i++) {
		struct dat_chunk *chunk = &g_array_index(run->chunks, struct dat_chunk, i);

		g_byte_array_set_size(packed, 0);
		if (i == 0)
			add_number(writer, packed, COUNT_SIZE, run->chunks->len);
		if (dat_page_set_read(set, *chunk, pages, err) < 0 ||
		    add_compressed(writer, packed, pages, chunk->size, err) < 0)
			return error_result(err);
		*chunk = (struct dat_chunk){ set->spool.size, packed->len };
		run->bytes += packed->len - (i == 0 ? COUNT_SIZE : 0);
		if (spool_write(&set->spool, packed->data, packed->len, err) < 0)
			return error_result(err);
	}
	return 0;
}

static void add_option(const struct writer *writer, GByteArray *out, uint16_t id, const void *data,
		       size_t size)
{
	add_number(writer, out, 2, id);
	add_number(writer, out, 4, size);
	g_byte_array_append(out, data, size);
}

static void add_number_option(const struct writer *writer, GByteArray *out, uint16_t id,
			      unsigned int size, uint64_t number)
{
	uint8_t bytes[8];

	set_number(writer, bytes, size, number);
	add_option(writer, out, id, bytes, size);
}

/* Its section starts at `offset`. Returns where that ends. */
static uint64_t add_buffer_option(const struct writer *writer, GByteArray *out, size_t index,
				  uint64_t offset)
{
	const struct tracedat_header *header = &writer->copy.header;
	const struct dat_run *runs = writer->copy.runs->pdata[index];
	g_autoptr(GByteArray) option = g_byte_array_new();
	uint32_t with_events = 0;

	for (uint32_t cpu = 0; cpu < header->cpus; cpu++)
		with_events += runs[cpu].bytes > 0;
	add_number(writer, option, 8, offset);
	add_string(option, header->buffers[index].name);
	add_string(option, header->clock ?: "local");
	add_number(writer, option, 4, header->layout.size);
	add_number(writer, option, 4, with_events);
	offset += SECTION_HEADER_SIZE;
	for (uint32_t cpu = 0; cpu < header->cpus; cpu++) {
		if (!runs[cpu].bytes)
			continue;
		add_number(writer, option, 4, cpu);
		add_number(writer, option, 8, offset);
		add_number(writer, option, 8, runs[cpu].bytes - COUNT_SIZE);
		offset += runs[cpu].bytes;
	}
	add_option(writer, out, TRACEDAT_BUFFER, option->data, option->len);
	return offset;
}

static GByteArray *build_options(const struct writer *writer, uint64_t pages_at)
{
	const struct tracedat_header *header = &writer->copy.header;
	g_autofree char *clock = g_strdup_printf("[%s]", header->clock ?: "local");
	GByteArray *out = g_byte_array_new();

	for (enum tracedat_part part = 0; part < TRACEDAT_PART_COUNT; part++)
		add_number_option(writer, out, TRACEDAT_HEADER_INFO + part, 8, writer->parts[part]);
	for (size_t i = 0; i < header->option_count; i++) {
		const struct tracedat_option *option = &header->options[i];

		/* Version 6 gives these ids no meaning, and here they would point to sections. */
		if (option->id < TRACEDAT_STRINGS || option->id > TRACEDAT_BUFFER_TEXT)
			add_option(writer, out, option->id, option->payload.data,
				   option->payload.size);
	}
	add_option(writer, out, TRACEDAT_TRACECLOCK, clock, strlen(clock) + 1);
	add_number_option(writer, out, TRACEDAT_CPUCOUNT, 4, header->cpus);
	for (size_t i = 0; i < header->buffer_count; i++)
		pages_at = add_buffer_option(writer, out, i, pages_at);
	add_number_option(writer, out, 0, 8, 0);
	return out;
}

static int write_header(struct writer *writer, FILE *out, struct error *err)
{
	const struct page_layout *layout = &writer->copy.header.layout;
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	g_autoptr(GByteArray) sized = build_options(writer, 0);
	g_autoptr(GByteArray) options = NULL;
	guint pointer_at;

	add_string(bytes, "\x17\x08\x44tracing7");
	add_number(writer, bytes, 1, page_is_big_endian(layout->swapped));
	add_number(writer, bytes, 1, layout->long_size);
	add_number(writer, bytes, 4, layout->size);
	add_string(bytes, "zstd");
	add_string(bytes, ZSTD_versionString());
	pointer_at = bytes->len;
	add_number(writer, bytes, 8, 0);
	for (enum tracedat_part part = 0; part < TRACEDAT_PART_COUNT; part++)
		if (add_part(writer, bytes, part, err) < 0)
			return error_result(err);
	if (add_section(writer, bytes, TRACEDAT_STRINGS, strings, sizeof(strings), err) < 0)
		return error_result(err);

	set_number(writer, bytes->data + pointer_at, 8, bytes->len);
	add_section_header(writer, bytes, 0, false, sized->len);
	options = build_options(writer, bytes->len + sized->len);
	fwrite(bytes->data, 1, bytes->len, out);
	fwrite(options->data, 1, options->len, out);
	return 0;
}

static int write_buffer(struct writer *writer, const struct dat_run *runs, FILE *out,
			struct error *err)
{
	g_autoptr(GByteArray) section = g_byte_array_new();
	uint64_t size = 0;

	for (uint32_t cpu = 0; cpu < writer->copy.header.cpus; cpu++)
		size += runs[cpu].bytes;
	add_section_header(writer, section, TRACEDAT_BUFFER, true, size);
	fwrite(section->data, 1, section->len, out);
	for (uint32_t cpu = 0; cpu < writer->copy.header.cpus; cpu++)
		if (dat_run_write(&writer->copy, &runs[cpu], out, err) < 0)
			return error_result(err);
	return 0;
}

int export_dat7(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
		struct error *err)
{
	CLEANUP(writer_deinit) struct writer writer = { .context = ZSTD_createCCtx() };
	const struct span trailer = trace_trailer(trace);
	struct dat_copy *copy = &writer.copy;

	if (!writer.context)
		return error_set(err, ENOMEM, "out of memory");
	if (dat_copy_init(copy, trace, NULL, err) < 0 || dat_copy_finish(copy, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < (size_t)copy->pages.buffers * copy->pages.cpus; i++)
		if (copy->pages.runs[i].chunks &&
		    compress_run(&writer, &copy->pages.runs[i], err) < 0)
			return error_result(err);
	if (write_header(&writer, out, err) < 0)
		return error_result(err);
	for (guint i = 0; i < copy->runs->len; i++)
		if (write_buffer(&writer, copy->runs->pdata[i], out, err) < 0)
			return error_result(err);
	fwrite(trailer.data, 1, trailer.length, out);
	return 0;
}
