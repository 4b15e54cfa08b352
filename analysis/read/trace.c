/* What every kind of trace has: its tables, and the merged and windowed stream. */
#include "analysis/read/trace.h"

#include <stdarg.h>

#include "analysis/read/cursor.h"

static void cursor_free(void *pointer)
{
	struct cursor *cursor = pointer;

	cursor->free(cursor);
}

static void type_free(void *pointer)
{
	struct type *type = pointer;

	if (type->print)
		type->print_free(type->print);
	g_array_unref(type->fields);
	g_free(type);
}

struct trace *trace_new(const char *path)
{
	struct trace *trace = g_new(struct trace, 1);

	*trace = (struct trace){
		.info = { .description = "", .clock = "", .uname = "", .long_size = 8 },
		.trailer = span_of(""),
		.fd = -1,
		.strings = g_string_chunk_new(16 * KIB),
		.cursors = g_ptr_array_new_with_free_func(cursor_free),
		.types = g_ptr_array_new_with_free_func(type_free),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.buffers = g_ptr_array_new(),
		.warnings = g_ptr_array_new(),
		.blocks = g_ptr_array_new_with_free_func(g_free),
		.threads_by_tid = g_hash_table_new(NULL, NULL),
		.options = g_array_new(FALSE, FALSE, sizeof(struct trace_option)),
		.skipped = g_array_new(FALSE, FALSE, sizeof(struct skipped)),
		.text = g_malloc(LIMIT_LINE),
		.window = WINDOW_ALL,
	};
	trace->info.path =
		trace_intern(trace, span_of(strcmp(path, "-") ? path : "standard input"));
	g_ptr_array_add(trace->buffers, "");
	return trace;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	g_ptr_array_unref(trace->cursors);
	g_ptr_array_unref(trace->types);
	g_ptr_array_unref(trace->threads);
	g_ptr_array_unref(trace->buffers);
	g_ptr_array_unref(trace->warnings);
	g_ptr_array_unref(trace->blocks);
	g_hash_table_unref(trace->threads_by_tid);
	g_array_unref(trace->options);
	g_array_unref(trace->skipped);
	g_clear_pointer(&trace->gaps, g_array_unref);
	g_clear_pointer(&trace->namesakes, g_hash_table_unref);
	g_string_chunk_free(trace->strings);
	symbols_deinit(&trace->kernel_symbols);
	symbols_deinit(&trace->kernel_strings);
	string_list_clear(&trace->dropped);
	spool_deinit(&trace->spool);
	closep(&trace->fd);
	g_free((void *)trace->summary.counts);
	g_free((void *)trace->summary.lost_per_cpu);
	g_free(trace->text);
	g_free(trace);
}

/* Makes trace->current the cursor with the earliest event. Returns as trace_next() does. */
static int step(struct trace *trace, struct error *err)
{
	struct cursor *earliest = NULL;

	/* Most traces have one. */
	if (trace->current && trace->cursors->len == 1) {
		const int result = trace->current->next(trace->current, err);

		if (result == 0)
			TAKE(trace->current)->ended = true;
		return result < 0 ? error_prefix(err, "%s", trace->info.path) : result;
	}

	for (guint i = 0; i < trace->cursors->len; i++) {
		struct cursor *cursor = trace->cursors->pdata[i];

		if (!cursor->ended && (!trace->current || cursor == trace->current)) {
			int result = cursor->next(cursor, err);

			if (result < 0)
				return error_prefix(err, "%s", trace->info.path);
			cursor->ended = result == 0;
		}
		if (!cursor->ended && (!earliest || cursor->event.ts_ns < earliest->event.ts_ns))
			earliest = cursor;
	}
	trace->current = earliest;
	return earliest != NULL;
}

/* A ringtap:gap stands at the trace's start, wherever its interval lies. */
static bool is_gap_outside_window(const struct trace *trace, const struct event *event)
{
	const uint64_t offset_ns = trace->info.offset_ns;
	const struct window window = trace->window;
	const struct event_type *type = event->type;

	if (!event_type_is(type, RINGTAP_GAP) || window_is_all(window))
		return false;
	return event_uint(event, event_type_field(type, "start_ns")) + offset_ns >= window.to_ns ||
	       event_uint(event, event_type_field(type, "end_ns")) + offset_ns < window.from_ns;
}

int trace_next(struct trace *trace, const struct event **out, struct error *err)
{
	int result;

	while ((result = step(trace, err)) > 0) {
		struct event *event = &trace->current->event;

		/* Damage, or a clock that stepped back. */
		event->ts_ns = trace->last_ns = MAX(event->ts_ns, trace->last_ns);
		if (event->ts_ns >= trace->window.to_ns)
			return 0;
		if (type_of(event->type)->is_state && is_gap_outside_window(trace, event))
			continue;
		if (event->after_loss)
			event->loss_start_ns =
				MIN(MAX(event->loss_start_ns, trace->window.from_ns), event->ts_ns);
		if (event->ts_ns >= trace->window.from_ns) {
			*out = event;
			return 1;
		}
		if (type_of(event->type)->is_state) {
			trace->restamped = *event;
			trace->restamped.ts_ns = trace->window.from_ns;
			trace->restamped.after_loss = false;
			trace->restamped.lost = 0;
			*out = &trace->restamped;
			return 1;
		}
	}
	return result;
}

void trace_rewind(struct trace *trace)
{
	for (guint i = 0; i < trace->cursors->len; i++) {
		struct cursor *cursor = trace->cursors->pdata[i];

		cursor->rewind(cursor);
		cursor->ended = false;
	}
	trace->current = NULL;
	trace->last_ns = 0;
}

void trace_set_window(struct trace *trace, struct window window)
{
	if (window.from_ns != trace->window.from_ns || window.to_ns != trace->window.to_ns)
		trace->summarized = false;
	trace->window = window;
	trace_rewind(trace);
}

struct window trace_window(const struct trace *trace)
{
	return trace->window;
}

const struct trace_info *trace_info(const struct trace *trace)
{
	return &trace->info;
}

bool trace_counts_ticks(const struct trace *trace)
{
	static const char *const clocks[] = { "ticks",   "counter", "uptime",
					      "x86-tsc", "ppc-tb",  NULL };

	return g_strv_contains(clocks, trace->info.clock);
}

const char *trace_intern(struct trace *trace, struct span text)
{
	g_autofree char *ended = g_strndup(text.data, text.length);

	return g_string_chunk_insert_const(trace->strings, ended);
}

struct type *trace_add_type(struct trace *trace, const char *system, struct span name)
{
	struct type *type = g_new0(struct type, 1);

	type->public = (struct event_type){
		.system = trace_intern(trace, span_of(system)),
		.name = trace_intern(trace, name),
		.index = trace->types->len,
		.format = span_of(""),
	};
	type->trace = trace;
	type->print_spec = span_of("");
	type->fields = g_array_new(FALSE, TRUE, sizeof(struct field));
	type->own = ringtap_event_find(system, type->public.name);
	type->is_state = type->own && type->own->is_state;
	g_ptr_array_add(trace->types, type);
	return type;
}

struct field *type_add_field(struct type *type, struct span name)
{
	struct field field = { .name = trace_intern(type->trace, name), .type = &type->public };

	if (type->fields->len >= LIMIT_FIELDS)
		return NULL;
	g_array_append_val(type->fields, field);
	type->public.fields = &g_array_index(type->fields, struct field, 0);
	return &g_array_index(type->fields, struct field, type->public.field_count++);
}

uint32_t trace_type_count(const struct trace *trace)
{
	return trace->types->len;
}

const struct event_type *trace_type_at(const struct trace *trace, uint32_t index)
{
	return trace->types->pdata[index];
}

const struct event_type *trace_find_type(const struct trace *trace, const char *system,
					 const char *name)
{
	for (uint32_t i = 0; i < trace->types->len; i++) {
		const struct event_type *type = trace_type_at(trace, i);

		if (strcmp(type->name, name) == 0 && (!system || strcmp(type->system, system) == 0))
			return type;
	}
	return NULL;
}

uint32_t trace_option_count(const struct trace *trace)
{
	return trace->options->len;
}

const struct trace_option *trace_option_at(const struct trace *trace, uint32_t index)
{
	return &g_array_index(trace->options, struct trace_option, index);
}

struct span trace_trailer(const struct trace *trace)
{
	return trace->trailer;
}

const char *trace_kernel_symbol(struct trace *trace, uint64_t address, uint64_t *start)
{
	return symbols_find_function(&trace->kernel_symbols, address, start);
}

void trace_describe(struct trace *trace, enum trace_kind kind, const char *description)
{
	if (*trace->info.description)
		return;
	trace->info.kind = kind;
	trace->info.description = description;
}

void trace_warn(struct trace *trace, const char *format, ...)
{
	char text[512];
	const char *warning;
	va_list args;

	if (trace->warnings->len >= LIMIT_WARNINGS)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	warning = trace_intern(trace, span_of(text));
	if (!g_ptr_array_find(trace->warnings, warning, NULL))
		g_ptr_array_add(trace->warnings, (void *)warning);
}

void trace_count_skipped(struct trace *trace, const char *kind_format, ...)
{
	struct skipped *known = (struct skipped *)trace->skipped->data;
	char kind[128] = "other kinds";
	va_list args;
	guint i = 0;

	va_start(args, kind_format);
	if (trace->skipped->len < LIMIT_SKIPPED_KINDS)
		vsnprintf(kind, sizeof(kind), kind_format, args);
	va_end(args);
	while (i < trace->skipped->len && strcmp(known[i].kind, kind) != 0)
		i++;
	if (i < trace->skipped->len)
		known[i].count++;
	else
		g_array_append_vals(trace->skipped,
				    &(struct skipped){ trace_intern(trace, span_of(kind)), 1 }, 1);
}

uint32_t trace_skipped_count(const struct trace *trace)
{
	return trace->skipped->len;
}

const struct skipped *trace_skipped_at(const struct trace *trace, uint32_t index)
{
	return &g_array_index(trace->skipped, struct skipped, index);
}

const struct string_list *trace_dropped(const struct trace *trace)
{
	return &trace->dropped;
}

uint32_t trace_warning_count(const struct trace *trace)
{
	return trace->warnings->len;
}

const char *trace_warning_at(const struct trace *trace, uint32_t index)
{
	return trace->warnings->pdata[index];
}
