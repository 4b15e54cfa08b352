/* The redacted trace starts empty, so whatever is not copied here does not reach it. */
#include "analysis/read/redact/redact.h"

#include <errno.h>

#include "analysis/read/dat/dat.h"
#include "analysis/read/format.h"
#include "analysis/read/redact/events.h"
#include "analysis/read/text/layouts.h"
#include "common/trace/record.h"
#include "common/util/scan.h"

struct redacting_cursor {
	struct cursor cursor;
	struct trace *trace, *original;
	struct redaction_policy policy;
	struct rewriter rewriter;
	struct kept_type *types; /* by the original's index */
	/* The `redaction` events, which come first. */
	struct event statement;
	size_t stated;
};

static void *keep(struct trace *trace, void *memory)
{
	g_ptr_array_add(trace->blocks, memory);
	return memory;
}

static const char *intern_redacted(struct redacting_cursor *cursor, enum treatment treatment,
				   const char *text)
{
	GString *bytes = g_string_truncate(cursor->rewriter.bytes, 0);

	rewriter_add(&cursor->rewriter, treatment, 0, span_of(text));
	return trace_intern(cursor->trace, span_of(bytes->str));
}

static void give_statement(struct redacting_cursor *cursor, const char *dropped)
{
	const bool swapped = cursor->rewriter.redactor->layout.swapped;
	const size_t start = sizeof(struct redaction_record), length = strlen(dropped) + 1;
	GString *bytes = g_string_set_size(cursor->rewriter.bytes, start);

	memset(bytes->str, 0, start);
	record_store(bytes->str, sizeof(uint16_t), swapped, cursor->statement.type->id);
	record_store(bytes->str + offsetof(struct redaction_record, dropped), sizeof(own_location),
		     swapped, length << 16 | start);
	g_string_append_len(bytes, dropped, (gssize)length);
	cursor->cursor.event = cursor->statement;
	cursor->cursor.event.data = (const uint8_t *)bytes->str;
	cursor->cursor.event.size = bytes->len;
}

/* Returns false if the event is dropped. */
static bool rewrite(struct redacting_cursor *cursor, struct event *event)
{
	const struct kept_type *kept = &cursor->types[event->type->index];
	struct rewriter *rewriter = &cursor->rewriter;

	if (!kept->type)
		return false;
	event->type = kept->type;
	if (kept->type->format.length) {
		uint8_t *record = (uint8_t *)g_string_set_size(rewriter->bytes, event->size)->str;

		event->size =
			redactor_write_record(rewriter->redactor, event->data, event->size, record);
		event->data = record;
		return event->size;
	}
	if (!event_is_chrome(kept->type))
		rewrite_text_event(rewriter, kept, event);
	else if (rewriter->redactor->level == REDACT_ALL)
		rewrite_chrome_event(rewriter, event);
	return true;
}

static int next_kept(struct redacting_cursor *cursor, bool adds_gaps, struct error *err)
{
	const struct string_list *dropped = &cursor->rewriter.redactor->dropped;
	const struct event *event;
	int result;

	if (cursor->stated < dropped->count) {
		give_statement(cursor, dropped->items[cursor->stated++]);
		return 1;
	}
	while ((result = trace_next(cursor->original, &event, err)) > 0) {
		cursor->cursor.event = *event;
		if (rewrite(cursor, &cursor->cursor.event))
			break;
		if (adds_gaps && event->after_loss)
			trace_add_gap(cursor->trace,
				      (struct gap){ event->loss_start_ns, event->ts_ns,
						    (int32_t)event->cpu,
						    cursor->trace->info.buffers[event->buffer],
						    event->lost, .reason = GAP_OVERFLOW });
	}
	return result;
}

static int redacting_next(struct cursor *cursor, struct error *err)
{
	return next_kept((struct redacting_cursor *)cursor, false, err);
}

static int redacting_inspect(struct cursor *cursor, UNUSED bool in_order, struct error *err)
{
	return next_kept((struct redacting_cursor *)cursor, true, err);
}

static void redacting_rewind(struct cursor *base)
{
	struct redacting_cursor *cursor = (struct redacting_cursor *)base;

	cursor->stated = 0;
	trace_rewind(cursor->original);
}

static void redacting_free(struct cursor *base)
{
	struct redacting_cursor *cursor = (struct redacting_cursor *)base;

	for (uint32_t i = 0; i < trace_type_count(cursor->original); i++)
		g_free(cursor->types[i].treatments);
	g_free(cursor->types);
	g_string_free(cursor->rewriter.bytes, true);
	redactor_free(cursor->rewriter.redactor);
	redaction_policy_deinit(&cursor->policy);
	trace_close(cursor->original);
	g_free(cursor);
}

static void keep_text_type(struct redacting_cursor *cursor, const struct event_type *from)
{
	struct kept_type *kept = &cursor->types[from->index];
	struct type *type = trace_add_type(cursor->trace, from->system, span_of(from->name));

	*kept = (struct kept_type){ &type->public, g_new0(enum treatment, from->field_count + 1),
				    text_layout_find(span_of(from->name)) };
	for (uint32_t i = 0; i < from->field_count; i++) {
		const struct span name = span_of(from->fields[i].name);
		/* Text may have made a key of a piece of someone's name, so none is listed. */
		const enum treatment treatment =
			redaction_policy_treatment(&cursor->policy, from->system, from->name, name);
		const bool stays = treatment != TREAT_DROP || event_is_chrome(from) ||
				   cursor->rewriter.redactor->level != REDACT_ALL;
		struct field *field = type_add_field(type, stays ? name : span_of("redacted"));
		const char *own_name = field->name;

		*field = from->fields[i];
		field->name = own_name;
		field->type = &type->public;
		kept->treatments[i] = treatment;
	}
}

static bool keep_types(struct redacting_cursor *cursor, const struct trace_summary *summary)
{
	struct redactor *redactor = cursor->rewriter.redactor;

	for (uint32_t i = 0; i < trace_type_count(cursor->original); i++) {
		const struct event_type *from = trace_type_at(cursor->original, i);
		const struct type *type = NULL;
		int result = 0;

		/* A format without events can still tell that they were looked for. */
		if (!summary->counts[i] && redactor->level == REDACT_ALL &&
		    !redaction_policy_keeps(&cursor->policy, from->system, from->name))
			continue;
		if (from->format.length)
			result = redactor_add_format(redactor, from->system, from->format);
		else if (cursor->original->info.kind != TRACE_DAT &&
			 redactor_admit_event(redactor, from->system, from->name, false))
			keep_text_type(cursor, from);
		if (result < 0)
			return false;
		if (result && (type = format_parse(cursor->trace, from->system, from->format,
						   redactor->layout.swapped)))
			cursor->types[i].type = &type->public;
	}
	return true;
}

static void add_statement_type(struct redacting_cursor *cursor, uint64_t ts_ns)
{
	struct trace *trace = cursor->trace;
	const struct event_type *type = trace_own_type(trace, RINGTAP_REDACTION);
	CLEANUP(freep) char *format = own_event_format(&ringtap_events[RINGTAP_REDACTION]);
	guint buffer = 0;

	if (!type || !type->format.length)
		type = &format_parse(trace, OWN_SYSTEM,
				     span_of(trace_intern(trace, span_of(format))),
				     cursor->rewriter.redactor->layout.swapped)
				->public;
	if (trace->dat_header &&
	    !g_ptr_array_find_with_equal_func(trace->buffers, "ringtap", g_str_equal, &buffer)) {
		buffer = trace->buffers->len;
		g_ptr_array_add(trace->buffers, "ringtap");
	}
	cursor->statement = (struct event){ .ts_ns = ts_ns, .type = type, .buffer = buffer };
}

static const char *buffer_name(struct redacting_cursor *cursor, const char *name)
{
	static const char *const own[] = { "",        "ringtap",       "sched", "markers",
					   "samples", "frametimeline", NULL };

	return intern_redacted(cursor, g_strv_contains(own, name) ? TREAT_TEXT : TREAT_SECRET,
			       name);
}

static void take_threads(struct redacting_cursor *cursor)
{
	struct trace *trace = cursor->trace, *original = cursor->original;

	trace->threads = TAKE_VALUE(original->threads, trace->threads);
	trace->threads_by_tid = TAKE_VALUE(original->threads_by_tid, trace->threads_by_tid);
	trace->namesakes = TAKE(original->namesakes);
	trace->lifetimes_stated = original->lifetimes_stated;
	trace->surveyed = true;
	for (guint i = 0; i < trace->threads->len; i++) {
		const struct listed_thread *thread = trace->threads->pdata[i];

		redactor_learn_thread(cursor->rewriter.redactor,
				      &(struct redactor_thread){ thread->tid, thread->tgid,
								 thread->ppid, thread->comm,
								 thread->cmdline });
	}
	for (guint i = 0; i < trace->threads->len; i++) {
		struct listed_thread *thread = trace->threads->pdata[i];

		thread->comm = intern_redacted(cursor, TREAT_NAME, thread->comm);
		thread->cmdline = intern_redacted(cursor, TREAT_PROGRAM, thread->cmdline);
	}
}

/* What was worked out from all the events is stated, since some of them are now gone. */
static void copy_losses(struct redacting_cursor *cursor, const struct trace_summary *summary)
{
	static const char *const reasons[] = { GAP_OVERFLOW, GAP_OVERFLOW_AT_END, GAP_DAMAGE,
					       GAP_TRUNCATION, NULL };
	struct trace *trace = cursor->trace;
	struct gap gap;

	trace->coverage =
		(struct coverage){ true, summary->covered_start_ns, summary->covered_end_ns,
				   summary->lost, summary->evicted };
	for (size_t position = 0; trace_next_gap(cursor->original, &position, &gap);) {
		gap.buffer = buffer_name(cursor, gap.buffer);
		if (cursor->rewriter.redactor->level == REDACT_ALL &&
		    !g_strv_contains(reasons, gap.reason))
			gap.reason = "events are missing";
		trace_add_gap(trace, gap);
	}
	for (guint i = 0; i < trace_warning_count(cursor->original); i++)
		trace_warn(trace, "%s", trace_warning_at(cursor->original, i));
}

static struct span lasting(struct trace *trace, char *text)
{
	return span_of(text ? keep(trace, text) : "");
}

static void copy_dat_header(struct redacting_cursor *cursor)
{
	struct trace *trace = cursor->trace, *original = cursor->original;
	struct redactor *redactor = cursor->rewriter.redactor;
	struct dat_header *header = keep(trace, g_memdup2(original->dat_header, sizeof(*header)));

	header->cmdlines = lasting(trace, redactor_cmdlines(redactor, header->cmdlines));
	trace->dat_header = header;
	for (uint32_t i = 0; i < trace_option_count(original); i++) {
		struct trace_option option = *trace_option_at(original, i);
		const bool is_numbers =
			strspn(option.data.data, "0123456789abcdefx- \n") + 1 >= option.data.length;

		if (option.id == TRACEDAT_UNAME)
			option.data =
				(struct span){ trace->info.uname, strlen(trace->info.uname) + 1 };
		if (option.id == TRACEDAT_UNAME ||
		    (is_numbers && (option.id == TRACEDAT_DATE || option.id == TRACEDAT_OFFSET ||
				    option.id == TRACEDAT_TGIDS)))
			g_array_append_val(trace->options, option);
	}
}

static void copy_info(struct redacting_cursor *cursor)
{
	struct trace *trace = cursor->trace, *original = cursor->original;

	trace->info = original->info;
	trace->info.is_rewritten = true;
	trace->is_swapped = original->is_swapped;
	trace->info.uname =
		lasting(trace, redactor_uname(cursor->rewriter.redactor, original->info.uname))
			.data;
	for (guint i = 1; i < original->buffers->len; i++)
		g_ptr_array_add(trace->buffers,
				(void *)buffer_name(cursor, original->buffers->pdata[i]));
	if (cursor->rewriter.redactor->level != REDACT_ALL)
		trace->trailer = original->trailer;
	if (original->dat_header)
		copy_dat_header(cursor);
}

/* Only after a walk is it known which symbols are used. */
static void list_symbols(struct redacting_cursor *cursor)
{
	const struct addresses *addresses = &cursor->rewriter.redactor->addresses;
	struct trace *trace = cursor->trace;
	struct dat_header *header = (struct dat_header *)trace->dat_header;

	symbols_deinit(&trace->kernel_symbols);
	symbols_deinit(&trace->kernel_strings);
	trace->kernel_symbols.text = lasting(trace, addresses_kallsyms(addresses));
	trace->kernel_strings.text = lasting(trace, addresses_printk_formats(addresses));
	if (!header)
		return;
	header->kallsyms = trace->kernel_symbols.text;
	header->printk_formats = trace->kernel_strings.text;
}

static struct redacting_cursor *cursor_new(struct trace *original)
{
	struct redacting_cursor *cursor = g_new0(struct redacting_cursor, 1);

	cursor->cursor = (struct cursor){ redacting_next, redacting_inspect, redacting_rewind,
					  redacting_free };
	cursor->trace = trace_new(original->info.path);
	cursor->original = original;
	cursor->types = g_new0(struct kept_type, trace_type_count(original) + 1);
	cursor->rewriter.bytes = g_string_new(NULL);
	g_ptr_array_add(cursor->trace->cursors, cursor);
	return cursor;
}

static struct span or_empty(struct span text)
{
	return text.data ? text : span_of("");
}

int trace_redact(struct trace **trace, enum redaction level, const char *policy_dir,
		 struct error *err)
{
	struct trace *original = *trace;
	const struct window window = trace_window(original);
	const struct page_layout layout =
		original->dat_header ? original->dat_header->layout
				     : (struct page_layout){ .long_size = original->info.long_size,
							     .swapped = original->is_swapped };
	struct redacting_cursor *cursor = cursor_new(original);
	const struct trace_summary *summary;

	*trace = cursor->trace;
	trace_set_window(original, WINDOW_ALL);
	trace_survey(original);
	if (redaction_policy_load(&cursor->policy, policy_dir, err) < 0 ||
	    trace_summarize(original, &summary, err) < 0)
		return error_result(err);
	cursor->rewriter.redactor = redactor_new(level, &cursor->policy, layout,
						 or_empty(original->kernel_symbols.text),
						 or_empty(original->kernel_strings.text));
	cursor->trace->info.long_size = original->info.long_size;
	if (!cursor->rewriter.redactor || !keep_types(cursor, summary))
		return error_set(err, ENOMEM, "out of memory for redacting the trace");
	take_threads(cursor);
	copy_info(cursor);
	copy_losses(cursor, summary);
	if (level == REDACT_ALL)
		add_statement_type(cursor, summary->start_ns);
	cursor->trace->info.buffers = (const char *const *)cursor->trace->buffers->pdata;
	cursor->trace->info.buffer_count = cursor->trace->buffers->len;
	if (trace_inspect(cursor->trace, TRACE_USE_EVENTS, err) < 0)
		return error_result(err);
	list_symbols(cursor);
	trace_set_window(cursor->trace, window);
	return 0;
}
