#include "analysis/read/import/stacks.h"

#include <inttypes.h>

#include "common/symbols/names.h"
#include "common/trace/record.h"

/* Functions that come by name get made-up places, beyond the end of any real file. */
#define FIRST_PLACE (UINT64_C(1) << 40)
#define FIRST_KERNEL_PLACE (UINT64_C(1) << 24)

enum {
	PLACE_BYTES = 16,
	MAX_NAME_BYTES = 4096,
};

struct stack_import {
	struct trace *trace;
	struct import *import;
	const struct event_type *sample, *mapping;
	uint32_t buffer;
	GHashTable *files, *functions; /* to their numbers, from 1 */
	GString *key, *kallsyms;
	FILE *names;
	char *names_text;
	size_t names_size;
};

struct stack_import *stack_import_new(struct trace *trace, struct import *import)
{
	struct stack_import *stacks = g_new(struct stack_import, 1);

	*stacks = (struct stack_import){
		trace,
		import,
		.files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.key = g_string_new(NULL),
		.kallsyms = g_string_new(NULL),
	};
	stacks->names = open_memstream(&stacks->names_text, &stacks->names_size);
	if (stacks->names)
		names_begin(stacks->names);
	return stacks;
}

void stack_import_free(struct stack_import *stacks)
{
	if (!stacks)
		return;
	if (stacks->names)
		fclose(stacks->names);
	free(stacks->names_text);
	g_hash_table_unref(stacks->files);
	g_hash_table_unref(stacks->functions);
	g_string_free(stacks->key, true);
	g_string_free(stacks->kallsyms, true);
	g_free(stacks);
}

static const struct event_type *define(struct stack_import *stacks, enum ringtap_event which,
				       const char *fields)
{
	stacks->buffer = import_buffer(stacks->import, "samples");
	return import_define(stacks->import, OWN_SYSTEM, span_of(ringtap_events[which].name),
			     fields);
}

static struct span keep_text(struct trace *trace, const char *text, size_t size)
{
	char *copy = g_strndup(text, size);

	g_ptr_array_add(trace->blocks, copy);
	return (struct span){ copy, size };
}

void stack_import_finish(struct stack_import *stacks, uint32_t hz, const char *source,
			 const char *boot_id)
{
	struct trace *trace = stacks->trace;

	if (stacks->kallsyms->len)
		trace->kernel_symbols.text =
			keep_text(trace, stacks->kallsyms->str, stacks->kallsyms->len);
	if (!stacks->sample)
		return;
	if (stacks->names) {
		names_end(stacks->names);
		if (fflush(stacks->names) == 0)
			trace->trailer = keep_text(trace, stacks->names_text, stacks->names_size);
	}

	const struct event_type *sampling =
		define(stacks, RINGTAP_SAMPLING, "#hz $source $boot_id");

	import_statement(stacks->import, sampling, stacks->buffer,
			 (struct import_value[]){ { hz },
						  { .bytes = span_of(source) },
						  { .bytes = span_of(boot_id) } });
}

/* Of the key. Sets `is_new` if this call gave it its number; 0 past `limit`. */
static uint32_t number_of(GHashTable *table, const GString *key, uint32_t limit, bool *is_new)
{
	uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(table, key->str));

	*is_new = !number && g_hash_table_size(table) < limit;
	if (*is_new) {
		number = g_hash_table_size(table) + 1;
		g_hash_table_insert(table, g_strdup(key->str), GUINT_TO_POINTER(number));
	}
	return number;
}

uint32_t stack_import_file(struct stack_import *stacks, const struct imported_file *file)
{
	bool is_new;

	g_string_printf(stacks->key, "%s %" PRIu64 " %.*s", file->build_id, file->inode,
			(int)MIN(file->path.length, PATH_MAX), file->path.data);

	const uint32_t id = number_of(stacks->files, stacks->key, MAX_MAPPING_ID, &is_new);

	if (!is_new)
		return id;
	stacks->mapping = stacks->mapping
				  ?: define(stacks, RINGTAP_MAPPING,
					    "#id #tgid +inode +seen_realtime_ns $build_id $path");
	import_statement(stacks->import, stacks->mapping, stacks->buffer,
			 (struct import_value[]){ { id },
						  { (uint32_t)file->tgid },
						  { file->inode },
						  { file->seen_realtime_ns },
						  { .bytes = span_of(file->build_id) },
						  { .bytes = file->path } });
	return id;
}

/* Leaves the name in the key, after a space. The kernel's have the file 0. */
static uint64_t place_of(struct stack_import *stacks, uint32_t file, struct span name, bool *is_new)
{
	g_string_printf(stacks->key, "%" PRIx32 " %.*s", file,
			(int)MIN(name.length, MAX_NAME_BYTES), name.data);
	g_strdelimit(stacks->key->str, "\n\t", ' ');
	return (uint64_t)PLACE_BYTES *
	       number_of(stacks->functions, stacks->key, LIMIT_SYMBOLS, is_new);
}

uint64_t stack_import_function(struct stack_import *stacks, uint32_t file, struct span name)
{
	bool is_new = false;
	const uint64_t start =
		FIRST_PLACE + (file && name.length ? place_of(stacks, file, name, &is_new) : 0);

	if (is_new && stacks->names)
		names_put_function(
			stacks->names, file, NAME_FUNCTION,
			&(struct symbol){ start, PLACE_BYTES, strchr(stacks->key->str, ' ') + 1 },
			UINT64_MAX);
	/* A caller's site is looked up one byte earlier. */
	return frame_make(file, start + 1);
}

uint64_t stack_import_kernel_function(struct stack_import *stacks, struct span name)
{
	bool is_new = false;
	const uint64_t address =
		FIRST_KERNEL_PLACE + (name.length ? place_of(stacks, 0, name, &is_new) : 0);

	if (is_new)
		g_string_append_printf(stacks->kallsyms, "%" PRIx64 " t%s\n", address,
				       strchr(stacks->key->str, ' '));
	return address;
}

static struct span stack_bytes(const struct trace *trace, uint64_t *frames, size_t depth)
{
	for (size_t i = 0; trace->is_swapped && i < depth; i++)
		frames[i] = bswap_64(frames[i]);
	return (struct span){ (const char *)frames, depth * sizeof(*frames) };
}

void stack_import_sample(struct stack_import *stacks, struct imported_sample *sample)
{
	const struct trace *trace = stacks->trace;

	if (sample->is_flat && sample->user_depth)
		imported_sample_push(sample, false, frame_make(0, STACK_WHOLE));
	stacks->sample =
		stacks->sample
			?: define(stacks, RINGTAP_SAMPLE, "tgid @kernel_stack @user_stack $event");
	import_event(stacks->import,
		     &(struct event){ sample->ts_ns, stacks->sample, sample->tid, sample->cpu,
				      stacks->buffer },
		     (struct import_value[]){
			     { (uint32_t)sample->tgid },
			     { .bytes = stack_bytes(trace, sample->kernel, sample->kernel_depth) },
			     { .bytes = stack_bytes(trace, sample->user, sample->user_depth) },
			     { .bytes = sample->event } });
}
