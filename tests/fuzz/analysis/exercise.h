/* Puts a file through the reader and one of the exports, and checks what must hold for any file. */
#pragma once

#include "analysis/export/export.h"
#include "analysis/frames/frames.h"
#include "analysis/query/forest.h"
#include "tests/fuzz/fuzz.h"

/* Reads every byte, so that the sanitizer sees a span that is too long. */
static inline void touch(struct span span)
{
	static volatile char sum;

	for (size_t i = 0; i < span.length; i++)
		sum = sum ^ span.data[i];
}

static inline void touch_event(const struct event *event)
{
	touch(event_text(event));
	for (uint32_t i = 0; i < event->type->field_count; i++) {
		const struct field *field = &event->type->fields[i];

		touch(event_bytes(event, field));
		event_int(event, field);
		event_task_state(event, field);
		event_array_item(event, field, event_array_length(event, field) - 1);
	}
}

static inline uint64_t walk(struct trace *trace)
{
	const struct trace_info *info = trace_info(trace);
	const struct event *event;
	struct error err;
	uint64_t events = 0, last_ns = 0;
	int result;

	for (; (result = trace_next(trace, &event, &err)) > 0; events++) {
		REQUIRE(event->ts_ns >= TAKE_VALUE(last_ns, event->ts_ns));
		REQUIRE(event->cpu < info->cpu_count && event->buffer < info->buffer_count);
		REQUIRE(event->type == trace_type_at(trace, event->type->index));
		touch_event(event);
	}
	REQUIRE(result == 0);
	trace_rewind(trace);
	return events;
}

static inline void export_and_read(struct trace *trace, enum trace_format format, uint64_t events)
{
	CLEANUP(fuzz_file_deinit) struct fuzz_file file = fuzz_file_new("", 0);
	CLEANUP(trace_closep) struct trace *again = NULL;
	CLEANUP(fclosep) FILE *out = fopen(file.path, "w");
	const bool is_dat = format <= TRACE_FORMAT_ZIP;
	struct error err;

	if (is_dat && trace_info(trace)->kind != TRACE_DAT)
		return;
	REQUIRE(export_find(format)(trace, &(struct export_options){ 0 }, out, &err) == 0);
	if (format == TRACE_FORMAT_PERFETTO || format == TRACE_FORMAT_HTML)
		return;
	REQUIRE(fflush(out) == 0);
	if (trace_open(file.path, TRACE_USE_EVENTS, &again, &err) == 0)
		REQUIRE(walk(again) == events ||
			!(format == TRACE_FORMAT_DAT || format == TRACE_FORMAT_DAT7));
	else
		REQUIRE(strstr(err.message, "limit") || strstr(err.message, "more than"));
}

static inline bool wants_all(UNUSED void *context, UNUSED struct node *node)
{
	return true;
}

static inline void see_node(UNUSED void *context, const struct node *node)
{
	REQUIRE(node->on_thread || node->depth == 0);
}

static inline void analyse(struct trace *trace)
{
	CLEANUP(forest_freep) struct forest *forest = NULL;
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	struct error err;

	REQUIRE(forest_build(trace, "state", WINDOW_ALL, &forest, &err) == 0);
	REQUIRE(forest_walk(forest, wants_all, BY_THREAD, see_node, NULL, &err) == 0);
	trace_rewind(trace);
	frames_analyse(trace, &(struct frame_options){ "frame", .late_ns = 1 }, &report, &err);
	trace_rewind(trace);
}

/* `choice` picks the export, and from 24 to 31 a window too. */
static inline void exercise(const void *data, size_t size, unsigned int choice)
{
	static const enum trace_format formats[] = {
		TRACE_FORMAT_TEXT, TRACE_FORMAT_JSON, TRACE_FORMAT_PERFETTO, TRACE_FORMAT_HTML,
		TRACE_FORMAT_DAT,  TRACE_FORMAT_DAT7, TRACE_FORMAT_GPUVIS,   TRACE_FORMAT_ZIP,
	};
	const enum trace_format format = formats[choice % ARRAY_SIZE(formats)];
	CLEANUP(fuzz_file_deinit) struct fuzz_file file = fuzz_file_new(data, size);
	CLEANUP(trace_closep) struct trace *trace = NULL;
	const struct trace_summary *summary;
	struct error err;

	if (trace_open(file.path, TRACE_USE_THREADS, &trace, &err) < 0) {
		REQUIRE(*err.message);
		return;
	}
	REQUIRE(trace_summarize(trace, &summary, &err) == 0);
	if (choice / ARRAY_SIZE(formats) % 4 == 3) {
		trace_set_window(trace,
				 (struct window){ summary->start_ns / 2 + summary->end_ns / 2,
						  summary->end_ns });
		REQUIRE(trace_summarize(trace, &summary, &err) == 0);
	}
	REQUIRE(walk(trace) == summary->events);
	if (format == TRACE_FORMAT_TEXT)
		analyse(trace);
	export_and_read(trace, format, summary->events);
}

/* Any change to the input is likely to change this. */
static inline unsigned int choice_of(const uint8_t *data, size_t size)
{
	unsigned int sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += data[i];
	return sum;
}
