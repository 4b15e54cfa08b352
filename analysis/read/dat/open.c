/* Opening a trace.dat, and what ringtap's own files add to it (docs/trace-format.md). */
#include "analysis/read/dat/file.h"
#include "common/symbols/names.h"
#include "common/util/scan.h"

const struct dat_header *trace_dat_header(const struct trace *trace)
{
	return trace->dat_header;
}

static void read_start(struct dat_part *part)
{
	struct dat_file *file = part->file;
	const struct dat_reader reader = dat_reader_of(part);
	const char *version = dat_read_start(&reader);

	dat_add_pages(file, (struct dat_pages){ .page_size = file->header->layout.size });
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

static void read_trailer(struct dat_file *file)
{
	const uint64_t end = file->extent.size;
	char last[NAMES_LAST_LINE_BYTES];
	struct dat_part part = { .file = file };

	if (extent_read(&file->extent, end - MIN(end, sizeof(last)), last, sizeof(last)) !=
	    sizeof(last))
		return;
	part.rest = extent_from(file->extent, end - names_size(last, end));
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

static bool has_buffer(const struct trace *trace, const char *name)
{
	return g_ptr_array_find_with_equal_func(trace->buffers, name, g_str_equal, NULL);
}

static int dat_open(struct trace *trace, struct extent extent, struct error *err)
{
	g_autoptr(GArray) pages = g_array_new(FALSE, FALSE, sizeof(struct dat_pages));
	g_autoptr(GArray) instances = g_array_new(FALSE, FALSE, sizeof(struct dat_instance));
	struct dat_header *header = g_new0(struct dat_header, 1);
	struct dat_file file = { trace,     extent, header, .pages = pages, .instances = instances,
				 .err = err };
	struct dat_part part = { &file, extent_from(extent, strlen(TRACEDAT_MAGIC)) };

	g_ptr_array_add(trace->blocks, header);
	read_trailer(&file);
	read_start(&part);
	if (file.failed)
		return error_result(err);

	if (file.scale.multiplier && trace_counts_ticks(trace))
		trace->info.clock = "tsc2nsec";
	/* The daemon keeps filtered events in a buffer of their own. */
	trace->info.filter_stated = has_buffer(trace, "ringtap") && has_buffer(trace, "sched");
	trace->dat_header = header;
	trace->is_swapped = header->layout.swapped;
	dat_name_threads(trace, header->cmdlines);
	trace->kernel_symbols.text = header->kallsyms;
	trace->kernel_strings.text = header->printk_formats;
	file.unknown = &trace_add_type(trace, "", span_of("unknown"))->public;
	g_ptr_array_add(trace->cursors, dat_cursor_new(&file, false));
	return read_own_events(&file, err);
}

int dat_read_formats(struct trace *trace, struct extent extent, struct error *err)
{
	struct dat_header header = { 0 };
	struct dat_file file = { trace, extent, &header, .err = err };
	struct dat_part part = { &file, extent_from(extent, strlen(TRACEDAT_MAGIC)) };
	const struct dat_reader reader = dat_reader_of(&part);

	dat_read_start(&reader);
	for (enum tracedat_part each = 0; each < TRACEDAT_PART_CMDLINES; each++)
		dat_read_part(&reader, each);
	trace->kernel_strings.text = header.printk_formats;
	return file.failed ? error_result(err) : 0;
}

static bool has_magic(struct span head)
{
	return span_starts_with(head, TRACEDAT_MAGIC);
}

const struct input_format dat_format = { "trace.dat", has_magic, dat_open };
