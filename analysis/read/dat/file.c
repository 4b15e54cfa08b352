/* The steps that trace.dat 6 and 7 have in common. */
#include "analysis/read/dat/file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>

#include "common/trace/record.h"
#include "common/util/scan.h"

void dat_fail(struct dat_file *file, const char *format, ...)
{
	va_list args;

	if (TAKE_VALUE(file->failed, true))
		return;
	file->err->code = EINVAL;
	va_start(args, format);
	vsnprintf(file->err->message, sizeof(file->err->message), format, args);
	va_end(args);
}

static bool has_room(struct dat_part *part, uint64_t size)
{
	if (size > part->rest.size)
		dat_fail(part->file, "its header is truncated or damaged");
	return !part->file->failed;
}

static bool take(struct dat_part *part, void *data, size_t size)
{
	if (has_room(part, size) && extent_read(&part->rest, 0, data, size) != (ssize_t)size)
		dat_fail(part->file, "reading its header: %s", strerror(errno));
	part->rest = extent_from(part->rest, size);
	return !part->file->failed;
}

uint64_t dat_number(struct dat_part *part, unsigned int size)
{
	uint8_t bytes[8];

	return take(part, bytes, size)
		       ? record_load(bytes, size, part->file->header->layout.swapped)
		       : 0;
}

const char *dat_string(struct dat_part *part)
{
	char text[NAME_MAX + 1];
	const ssize_t got = extent_read(&part->rest, 0, text, sizeof(text));
	const char *end = memchr(text, '\0', MAX(got, 0));

	if (!has_room(part, end ? (size_t)(end - text) + 1 : UINT64_MAX))
		return "";
	part->rest = extent_from(part->rest, end - text + 1);
	return trace_intern(part->file->trace, span_between(text, end));
}

struct span dat_block(struct dat_part *part, uint64_t size)
{
	const uint64_t overhead = 64;
	struct dat_file *file = part->file;
	char *block;

	if (has_room(part, size) && (file->header_bytes += size + overhead) > LIMIT_HEADER_BYTES)
		dat_fail(file, "its header is larger than %s",
			 format_size(LIMIT_HEADER_BYTES).text);
	block = file->failed ? NULL : g_try_malloc(size + 1);
	if (!block) {
		dat_fail(file, "out of memory for its header");
		return span_of("");
	}
	g_ptr_array_add(file->trace->blocks, block);
	block[size] = '\0';
	return take(part, block, size) ? (struct span){ block, size } : span_of("");
}

/* Takes the next line that starts "TID ", and returns its task, or NULL. */
static struct listed_thread *next_task_line(struct trace *trace, struct span *text,
					    struct span *value)
{
	uint64_t tid;

	*value = scan_until(text, '\n');
	if (!scan_number(value, 10, &tid) || tid > INT32_MAX || !scan_literal(value, " "))
		return NULL;
	return trace_add_thread(trace, (int32_t)tid, 0);
}

void dat_name_threads(struct trace *trace, struct span text)
{
	struct span comm;

	while (text.length) {
		struct listed_thread *task = next_task_line(trace, &text, &comm);

		if (task && !span_is(comm, "<...>"))
			task->comm = trace_intern(trace, comm);
	}
}

static void read_tgids(struct trace *trace, struct span text)
{
	while (text.length) {
		struct span value;
		struct listed_thread *task = next_task_line(trace, &text, &value);
		uint64_t tgid;

		if (task && scan_number(&value, 10, &tgid) && tgid <= INT32_MAX)
			task->tgid = (int32_t)tgid;
	}
}

bool dat_count_option(struct dat_file *file)
{
	if (++file->options_seen > LIMIT_OPTIONS)
		dat_fail(file, "it has more than %d options", LIMIT_OPTIONS);
	return !file->failed;
}

void dat_set_clock(struct dat_file *file, struct span text)
{
	text = scan_until(&text, '\0');
	if (span_find(text, "["))
		scan_until(&text, '[');
	text = span_trim(scan_until(&text, ']'));
	if (text.length && !*file->trace->info.clock)
		file->trace->info.clock = trace_intern(file->trace, text);
}

void dat_set_cpu_count(struct dat_file *file, uint64_t count)
{
	if (count > LIMIT_CPUS)
		dat_fail(file, "it claims %" PRIu64 " CPUs; the limit is %d", count, LIMIT_CPUS);
	else
		file->trace->info.cpu_count = MAX(file->trace->info.cpu_count, count);
}

void dat_apply_option(struct dat_file *file, uint16_t id, struct span data)
{
	const bool swapped = file->header->layout.swapped;
	struct trace *trace = file->trace;
	struct span text = span_of(data.data);
	uint64_t number;

	/* gpuvis used this id for tgids before trace-cmd gave it a meaning. */
	if (id == TRACEDAT_CPUCOUNT && data.length != 4)
		id = TRACEDAT_TGIDS;
	switch (id) {
	case TRACEDAT_CPUCOUNT:
		dat_set_cpu_count(file, record_load(data.data, 4, swapped));
		return;
	case TRACEDAT_TRACECLOCK:
		dat_set_clock(file, text);
		return;
	case TRACEDAT_DATE:
	case TRACEDAT_OFFSET:
		if (scan_integer(&text, 10, &number))
			trace->info.offset_ns =
				(int64_t)((uint64_t)trace->info.offset_ns +
					  number * (id == TRACEDAT_DATE ? NS_PER_US : 1));
		break;
	case TRACEDAT_CPUSTAT:
		if (span_find_number(text, "\nentries:", &number))
			trace->coverage.written += number;
		if (span_find_number(text, "\nread events:", &number))
			trace->coverage.written += number;
		if (span_find_number(text, "\noverrun:", &number))
			trace->coverage.overrun += number;
		if (span_find_number(text, "\ncommit overrun:", &number))
			trace->coverage.lost += number;
		if (span_find_number(text, "\ndropped events:", &number))
			trace->coverage.lost += number;
		break;
	case TRACEDAT_UNAME:
		trace->info.uname = text.data;
		break;
	case TRACEDAT_TGIDS:
		read_tgids(trace, text);
		break;
	case TRACEDAT_TSC2NSEC:
		if (data.length >= 8)
			file->scale = (struct dat_scale){ record_load(data.data, 4, swapped),
							  record_load(data.data + 4, 4, swapped) };
		break;
	case TRACEDAT_COVERAGE:
		coverage_parse(&trace->coverage, text);
		break;
	case TRACEDAT_GAPS:
		while (text.length)
			trace_read_gap_line(trace, scan_until(&text, '\n'));
		return;
	default:
		break;
	}
	g_array_append_vals(trace->options, &(struct trace_option){ id, data }, 1);
}

uint32_t dat_add_buffer(struct dat_file *file, const char *name)
{
	GPtrArray *buffers = file->trace->buffers;

	if (!*name)
		return 0;
	if (buffers->len >= LIMIT_BUFFERS)
		dat_fail(file, "it has more than %d buffers", LIMIT_BUFFERS);
	g_ptr_array_add(buffers, (void *)name);
	return buffers->len - 1;
}

void dat_lose_table(struct dat_file *file, const char *reason)
{
	trace_warn(file->trace,
		   "it is truncated or damaged; the events that it still holds were read");
	trace_add_gap(file->trace, (struct gap){ 0, UINT64_MAX, GAP_ALL_CPUS, .reason = reason });
}

void dat_locate(struct dat_file *file, uint64_t offset, uint64_t size, struct dat_pages *pages)
{
	struct extent extent = extent_from(file->extent, offset);

	pages->is_cut = size > extent.size;
	extent.size = MIN(extent.size, size);
	pages->extent = extent;
	/* Else a small file could list the same pages for thousands of CPUs. */
	if ((file->page_bytes += extent.size) > file->extent.size)
		dat_fail(file, "its header is damaged: the data of its CPUs overlap");
}

void dat_add_pages(struct dat_file *file, struct dat_pages pages)
{
	const uint32_t smallest = 64;

	dat_set_cpu_count(file, (uint64_t)pages.cpu + 1);
	if (pages.page_size < smallest || pages.page_size > LIMIT_PAGE_SIZE)
		dat_fail(file,
			 "it claims pages of %" PRIu32 " bytes; the limits are %u bytes and %s",
			 pages.page_size, smallest, format_size(LIMIT_PAGE_SIZE).text);
	if ((uint64_t)file->trace->buffers->len * file->trace->info.cpu_count > LIMIT_STREAMS ||
	    file->pages->len >= LIMIT_STREAMS)
		dat_fail(file, "its buffers have more than %d CPUs in all", LIMIT_STREAMS);
	if ((pages.extent.size || pages.is_cut) &&
	    (file->page_memory += pages.page_size) > LIMIT_PAGE_MEMORY)
		dat_fail(file, "one page for each of its CPUs takes more than %s",
			 format_size(LIMIT_PAGE_MEMORY).text);
	if (file->failed || (!pages.extent.size && !pages.is_cut))
		return;
	file->header->layout.size = MAX(file->header->layout.size, pages.page_size);
	g_array_append_val(file->pages, pages);
}
