/* trace.dat from trace.dat. Each record is kept byte for byte; only the pages are new. */
#include "analysis/export/dat/dat.h"

#include <errno.h>

#include "analysis/export/export.h"
#include "analysis/read/dat/dat.h"
#include "analysis/read/gap.h"
#include "common/trace/record.h"
#include "common/util/units.h"

static struct tracedat_bytes bytes_of(struct span span)
{
	return (struct tracedat_bytes){ span.data, span.length };
}

static void *keep(struct dat_copy *copy, void *memory)
{
	g_ptr_array_add(copy->memory, memory);
	return memory;
}

/* Whether it lacks some of the file's events, so that the file's own figures no longer hold. */
static bool is_trimmed(const struct trace *trace)
{
	return !window_is_all(trace_window(trace)) || trace_info(trace)->is_rewritten;
}

static bool is_skipped(const struct event_type *type, const char *skipped_system)
{
	return skipped_system && strcmp(type->system, skipped_system) == 0;
}

/* gpuvis needs a power of two. */
static struct page_layout choose_layout(struct page_layout layout)
{
	const uint32_t needed = layout.size;

	for (layout.size = 4 * KIB; layout.size < needed;)
		layout.size *= 2;
	return layout;
}

static char *describe_page(const struct page_layout *layout)
{
	return g_strdup_printf("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
			       "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
			       "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
			       "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
			       layout->long_size, page_header_size(layout),
			       layout->size - page_header_size(layout));
}

static void copy_options(struct dat_copy *copy, const struct trace_summary *summary)
{
	const bool trimmed = is_trimmed(copy->trace);

	for (uint32_t i = 0; i < trace_option_count(copy->trace); i++) {
		const struct trace_option *option = trace_option_at(copy->trace, i);
		const bool counts_all =
			option->id == TRACEDAT_CPUSTAT || option->id == TRACEDAT_COVERAGE;

		/* The times are nanoseconds already. */
		if (option->id != TRACEDAT_TSC2NSEC && !(trimmed && counts_all))
			g_array_append_vals(
				copy->options,
				&(struct tracedat_option){ option->id, bytes_of(option->data) }, 1);
	}
	if (trimmed) {
		char *line = keep(copy, g_strdup(trace_summary_line(summary).text));

		g_array_append_vals(
			copy->options,
			&(struct tracedat_option){ TRACEDAT_COVERAGE, { line, strlen(line) + 1 } },
			1);
	}
}

static void state_gaps(struct dat_copy *copy)
{
	GString *lines = g_string_new(NULL);
	struct tracedat_option option = { .id = TRACEDAT_GAPS };
	struct gap gap;

	for (size_t position = 0; trace_next_gap(copy->trace, &position, &gap);)
		g_string_append_printf(lines, "%s\n", gap_line(&gap).text);
	option.payload = (struct tracedat_bytes){ lines->str, lines->len + 1 };
	if (lines->len)
		g_array_append_val(copy->options, option);
	keep(copy, g_string_free(lines, FALSE));
}

static void copy_header(struct dat_copy *copy, const char *skipped_system)
{
	const struct dat_header *source = trace_dat_header(copy->trace);
	const struct trace_info *info = trace_info(copy->trace);

	copy->header = (struct tracedat_header){
		.layout = copy->pages.layout,
		.header_page = bytes_of(span_of(keep(copy, describe_page(&copy->pages.layout)))),
		.header_event = bytes_of(source->header_event),
		.kallsyms = bytes_of(source->kallsyms),
		.printk_formats = bytes_of(source->printk_formats),
		.cmdlines = bytes_of(source->cmdlines),
		.cpus = info->cpu_count,
		.clock = *info->clock ? info->clock : NULL,
	};
	for (uint32_t i = 0; i < trace_type_count(copy->trace); i++) {
		const struct event_type *type = trace_type_at(copy->trace, i);

		if (type->format.length && !is_skipped(type, skipped_system))
			g_array_append_vals(
				copy->formats,
				&(struct tracedat_format){ type->system, bytes_of(type->format) },
				1);
	}
	for (uint32_t i = 0; i < info->buffer_count; i++)
		g_ptr_array_add(copy->buffer_names, (void *)info->buffers[i]);
}

static uint64_t without_offset(const struct trace *trace, uint64_t ts_ns)
{
	const int64_t offset_ns = trace_info(trace)->offset_ns;

	return offset_ns > 0 && ts_ns < (uint64_t)offset_ns ? 0 : ts_ns - offset_ns;
}

int dat_copy_add(struct dat_copy *copy, struct event event, struct error *err)
{
	event.ts_ns = without_offset(copy->trace, event.ts_ns);
	/* A trimmed file states what was evicted, and its marks all mean loss. */
	event.after_eviction &= !is_trimmed(copy->trace);
	return dat_page_set_add(&copy->pages, &event, err);
}

static void set_integer(const struct event *event, uint8_t *record, const char *name,
			uint64_t value)
{
	const struct field *field = event_type_field(event->type, name);

	if (event_has(event, field) && field->kind == FIELD_INTEGER)
		record_store(record + field->offset, field->size, field->swapped, value);
}

static int add_trimmed_coverage(struct dat_copy *copy, struct event event,
				const struct trace_summary *summary, struct error *err)
{
	g_autofree uint8_t *record = g_memdup2(event.data, event.size);

	set_integer(&event, record, "start_ns",
		    without_offset(copy->trace, summary->covered_start_ns));
	set_integer(&event, record, "end_ns", without_offset(copy->trace, summary->covered_end_ns));
	set_integer(&event, record, "lost", summary->lost);
	event.data = record;
	return dat_copy_add(copy, event, err);
}

int dat_copy_init(struct dat_copy *copy, struct trace *trace, const char *skipped_system,
		  struct error *err)
{
	const struct trace_info *info = trace_info(trace);
	const struct event_type *coverage =
		is_trimmed(trace) ? trace_own_type(trace, RINGTAP_COVERAGE) : NULL;
	const struct trace_summary *summary;
	const struct event *event;
	int result;

	if (!trace_dat_header(trace))
		return error_set(err, EINVAL,
				 "%s is %s, and trace.dat can be made only from trace.dat; write "
				 ".pftrace, .html, .json or .txt",
				 info->path, info->description);
	if (trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	*copy = (struct dat_copy){
		.trace = trace,
		.formats = g_array_new(FALSE, FALSE, sizeof(struct tracedat_format)),
		.options = g_array_new(FALSE, FALSE, sizeof(struct tracedat_option)),
		.buffer_names = g_ptr_array_new(),
		.buffers = g_array_new(FALSE, FALSE, sizeof(struct tracedat_buffer)),
		.runs = g_ptr_array_new(),
		.memory = g_ptr_array_new_with_free_func(g_free),
	};
	dat_page_set_init(&copy->pages, choose_layout(trace_dat_header(trace)->layout),
			  info->buffer_count + 1, info->cpu_count);
	copy_header(copy, skipped_system);
	copy_options(copy, summary);
	state_gaps(copy);

	trace_rewind(trace);
	while ((result = trace_next(trace, &event, err)) > 0)
		if (!is_skipped(event->type, skipped_system) &&
		    (event->type == coverage ? add_trimmed_coverage(copy, *event, summary, err)
					     : dat_copy_add(copy, *event, err)) < 0)
			return error_result(err);
	return result;
}

int dat_copy_finish(struct dat_copy *copy, struct error *err)
{
	struct tracedat_header *header = &copy->header;

	if (dat_page_set_finish(&copy->pages, err) < 0)
		return error_result(err);
	for (guint i = 0; i < copy->buffer_names->len; i++) {
		struct dat_run *runs = &copy->pages.runs[(size_t)i * header->cpus];
		uint64_t *sizes = keep(copy, g_new(uint64_t, header->cpus)), total = 0;

		for (uint32_t cpu = 0; cpu < header->cpus; cpu++)
			total += sizes[cpu] = runs[cpu].bytes;
		if (i && !total)
			continue;
		g_array_append_vals(
			copy->buffers,
			&(struct tracedat_buffer){ copy->buffer_names->pdata[i], sizes }, 1);
		g_ptr_array_add(copy->runs, runs);
	}
	header->formats = (const void *)copy->formats->data;
	header->format_count = copy->formats->len;
	header->options = (const void *)copy->options->data;
	header->option_count = copy->options->len;
	header->buffers = (const void *)copy->buffers->data;
	header->buffer_count = copy->buffers->len;
	return 0;
}

void dat_copy_deinit(struct dat_copy *copy)
{
	if (!copy->trace)
		return;
	dat_page_set_deinit(&copy->pages);
	g_array_unref(copy->formats);
	g_array_unref(copy->options);
	g_ptr_array_unref(copy->buffer_names);
	g_array_unref(copy->buffers);
	g_ptr_array_unref(copy->runs);
	g_ptr_array_unref(copy->memory);
}

int dat_run_write(struct dat_copy *copy, const struct dat_run *run, FILE *out, struct error *err)
{
	g_autofree void *data = NULL;

	for (guint i = 0; run->chunks && i < run->chunks->len && !ferror(out); i++) {
		const struct dat_chunk chunk = g_array_index(run->chunks, struct dat_chunk, i);

		data = g_realloc(data, chunk.size);
		if (dat_page_set_read(&copy->pages, chunk, data, err) < 0)
			return error_result(err);
		fwrite(data, 1, chunk.size, out);
	}
	return 0;
}

int dat_copy_write_version6(struct dat_copy *copy, FILE *out, struct error *err)
{
	const struct span trailer = trace_trailer(copy->trace);
	CLEANUP(freep) char *header = NULL;
	size_t size;

	if (tracedat_header_build(&copy->header, &header, &size, err) < 0)
		return error_result(err);
	fwrite(header, 1, size, out);
	for (guint i = 0; i < copy->runs->len; i++) {
		const struct dat_run *runs = copy->runs->pdata[i];

		for (uint32_t cpu = 0; cpu < copy->header.cpus; cpu++)
			if (dat_run_write(copy, &runs[cpu], out, err) < 0)
				return error_result(err);
	}
	fwrite(trailer.data, 1, trailer.length, out);
	return 0;
}

int export_dat(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
	       struct error *err)
{
	CLEANUP(dat_copy_deinit) struct dat_copy copy = { 0 };

	if (dat_copy_init(&copy, trace, NULL, err) < 0 || dat_copy_finish(&copy, err) < 0)
		return error_result(err);
	return dat_copy_write_version6(&copy, out, err);
}
