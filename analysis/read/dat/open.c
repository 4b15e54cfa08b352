/* Opening a trace.dat, and what ringtap's own files add to it (docs/trace-format.md). */
#include "analysis/read/bytes/scan.h"
#include "analysis/read/dat/file.h"

const struct dat_header *trace_dat_header(const struct trace *trace)
{
	return trace->dat_header;
}

static void read_start(struct dat_part *part)
{
	struct dat_file *file = part->file;
	struct page_layout *layout = &file->header->layout;
	const char *version = dat_string(part);

	layout->swapped = (dat_number(part, 1) != 0) != (BYTE_ORDER == BIG_ENDIAN);
	layout->long_size = dat_number(part, 1);
	layout->size = dat_number(part, 4);
	if (layout->long_size != 4 && layout->long_size != 8)
		dat_fail(file, "its header is damaged: a long of %u bytes", layout->long_size);
	dat_add_pages(file, (struct dat_pages){ .page_size = layout->size });
	if (strcmp(version, "6") == 0) {
		trace_describe(file->trace, TRACE_DAT, "trace.dat version 6");
		dat_read_version6(part);
	} else if (strcmp(version, "7") == 0) {
		trace_describe(file->trace, TRACE_DAT, "trace.dat version 7");
		dat_read_version7(part);
	} else {
		dat_fail(file, "it is trace.dat version '%s'; ringtap reads 6 and 7", version);
	}
}

/* The last line gives the size of those before it. */
static void read_trailer(struct dat_file *file)
{
	char last[sizeof("ringtap-symbols 0123456789abcdef\n") - 1];
	struct span line = { last, sizeof(last) };
	const uint64_t at = file->extent.size - MIN(file->extent.size, sizeof(last));
	struct dat_part part = { .file = file };
	uint64_t size;

	if (extent_read(&file->extent, at, last, sizeof(last)) != sizeof(last) ||
	    !scan_literal(&line, "ringtap-symbols ") || !scan_number(&line, 16, &size) || size > at)
		return;
	part.rest = extent_from(file->extent, at - size);
	file->trace->trailer = dat_block(&part, part.rest.size);
}

static int64_t integer(const struct event *event, const char *name)
{
	return event_int(event, event_type_field(event->type, name));
}

static int read_own_events(struct dat_file *file, struct error *err)
{
	struct trace *trace = file->trace;
	const struct event_type *task = trace_own_type(trace, RINGTAP_TASK);
	const struct event_type *coverage = trace_own_type(trace, RINGTAP_COVERAGE);
	struct cursor *cursor = dat_cursor_new(file, true);
	const struct event *event = &cursor->event;
	int result;

	cursor->rewind(cursor);
	while ((result = cursor->next(cursor, err)) > 0) {
		if (event->type == task)
			trace_note_task_event(trace, event);
		else if (event->type == coverage)
			trace->coverage = (struct coverage){
				.stated = true,
				.start_ns = (uint64_t)integer(event, "start_ns") +
					    trace->info.offset_ns,
				.end_ns =
					(uint64_t)integer(event, "end_ns") + trace->info.offset_ns,
				.lost = integer(event, "lost"),
				.evicted = integer(event, "evicted"),
			};
	}
	cursor->free(cursor);
	return result;
}

int dat_open(struct trace *trace, struct extent extent, struct error *err)
{
	g_autoptr(GArray) pages = g_array_new(FALSE, FALSE, sizeof(struct dat_pages));
	struct dat_header *header = g_new(struct dat_header, 1);
	struct dat_file file = { trace, extent, header, .pages = pages, .err = err };
	struct dat_part part = { &file, extent_from(extent, strlen("\x17\x08\x44tracing")) };
	const struct span none = span_of("");

	*header = (struct dat_header){ { 0 }, none, none, none, none, none };
	g_ptr_array_add(trace->blocks, header);
	read_start(&part);
	read_trailer(&file);
	if (file.failed)
		return error_result(err);

	trace->dat_header = header;
	trace->kernel_symbols.text = header->kallsyms;
	trace->kernel_strings.text = header->printk_formats;
	file.unknown = &trace_add_type(trace, "", span_of("unknown"))->public;
	g_ptr_array_add(trace->cursors, dat_cursor_new(&file, false));
	return read_own_events(&file, err);
}
