#include "analysis/samples/functions.h"

#include <glib.h>
#include <libiberty/demangle.h>

#include "analysis/read/trace.h"
#include "common/symbols/names.h"

struct module {
	struct code_module shown;
	/* Itself, or an earlier one of the same file; NULL until a stack uses it. */
	struct module *owner;
	struct mapped_file file;
	bool described;               /* by a `mapping` event */
	struct symbol_table *carried; /* the names that came with the trace */
	struct symbol_table *local;   /* those found here, once one is missing */
	GHashTable *by_address;       /* of struct known_address */
	GHashTable *by_name;          /* of struct code_function */
};

struct known_address {
	uint64_t address; /* first, as the key */
	const struct code_function *function;
};

struct functions {
	struct trace *trace;
	struct binary_search search;
	GHashTable *modules; /* by id */
	GHashTable *by_path; /* the first module of each path that a stack has used */
	struct module *kernel, *unknown;
	uint32_t modules_used;
	GPtrArray *all;
	GStringChunk *strings;
};

static struct module *module_new(void)
{
	struct module *module = g_new0(struct module, 1);

	module->file.path = (char *)"[unknown]";
	module->carried = symbol_table_new();
	module->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	module->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	return module;
}

static void module_free(void *pointer)
{
	struct module *module = pointer;

	symbol_table_free(module->carried);
	symbol_table_free(module->local);
	g_hash_table_unref(module->by_address);
	g_hash_table_unref(module->by_name);
	g_free(module);
}

static struct module *module_of(struct functions *functions, uint32_t id)
{
	struct module *module = g_hash_table_lookup(functions->modules, GUINT_TO_POINTER(id));

	if (!module) {
		module = module_new();
		g_hash_table_insert(functions->modules, GUINT_TO_POINTER(id), module);
	}
	return module;
}

static void on_build_id(void *functions, uint32_t id, const char *build_id)
{
	struct mapped_file *file = &module_of(functions, id)->file;

	g_strlcpy(file->build_id, build_id, sizeof(file->build_id));
}

static void on_function(void *functions, uint32_t id, const struct symbol *symbol)
{
	symbol_table_add(module_of(functions, id)->carried, symbol, strlen(symbol->name));
}

struct functions *functions_new(struct trace *trace, const char *symfs)
{
	struct functions *functions = g_new0(struct functions, 1);

	functions->modules = g_hash_table_new_full(NULL, NULL, NULL, module_free);
	functions->unknown = module_new();
	functions->all = g_ptr_array_new_with_free_func(g_free);
	functions->strings = g_string_chunk_new(1 << 14);
	functions->search.symfs = symfs ? g_string_chunk_insert(functions->strings, symfs) : NULL;

	functions->trace = trace;
	functions->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	functions->kernel = module_new();
	functions->kernel->file.path = (char *)"[kernel]";
	functions->kernel->shown.kernel = true;

	names_parse(trace_trailer(trace),
		    &(struct names_visitor){ functions, on_build_id, on_function });
	return functions;
}

void functions_free(struct functions *functions)
{
	g_hash_table_unref(functions->modules);
	g_hash_table_unref(functions->by_path);
	module_free(functions->kernel);
	module_free(functions->unknown);
	g_ptr_array_unref(functions->all);
	g_string_chunk_free(functions->strings);
	g_free(functions);
}

void functions_set_boot_id(struct functions *functions, const char *boot_id)
{
	functions->search.same_boot = is_this_boot(boot_id);
}

void functions_add_mapping(struct functions *functions, uint32_t id, const struct mapped_file *file)
{
	struct module *module = module_of(functions, id);
	struct mapped_file copy = *file;

	if (module->described)
		return;
	if (!*copy.build_id)
		memcpy(copy.build_id, module->file.build_id, sizeof(copy.build_id));
	copy.path = g_string_chunk_insert(functions->strings, file->path);
	module->file = copy;
	module->described = true;
}

/* NULL if it has none. */
static const char *find_name(const struct functions *functions, struct module *module,
			     uint64_t address)
{
	const struct symbol *symbol = symbol_table_find(module->carried, address);

	if (module == functions->kernel)
		return trace_kernel_symbol(functions->trace, address, NULL);
	if (!symbol && !module->local) {
		module->local = symbol_table_new();
		module->owner->shown.fault = binary_result_text(
			binary_read_symbols(&module->file, &functions->search, module->local));
	}
	if (!symbol)
		symbol = symbol_table_find(module->local, address);
	return symbol ? symbol->name : NULL;
}

/* One file has several ids after a restart of the daemon, or if only some came with a build id. */
static void choose_owner(struct functions *functions, struct module *module)
{
	const struct mapped_file *file = &module->file;
	struct module *first = g_hash_table_lookup(functions->by_path, file->path);
	const char *slash = strrchr(file->path, '/');

	if (first && (!*first->file.build_id || !*file->build_id ||
		      strcmp(first->file.build_id, file->build_id) == 0)) {
		module->owner = first;
		return;
	}
	if (!first)
		g_hash_table_insert(functions->by_path, file->path, module);
	module->owner = module;
	module->shown.index = functions->modules_used++;
	module->shown.path = file->path;
	module->shown.name = slash ? slash + 1 : file->path;
	module->shown.build_id = file->build_id;
}

static char *display_name(const struct module *module, const char *symbol)
{
	const char *file = module->shown.name;

	if (!symbol)
		return *file == '[' ? g_strdup(file) : g_strdup_printf("[%s]", file);
	return cplus_demangle(symbol, DMGL_AUTO) ?: g_strdup(symbol);
}

static const struct code_function *intern(struct functions *functions, struct module *module,
					  const char *symbol)
{
	g_autofree char *name = display_name(module, symbol);
	struct code_function *function = g_hash_table_lookup(module->by_name, name);

	if (function)
		return function;
	function = g_new(struct code_function, 1);
	*function = (struct code_function){
		.index = functions->all->len,
		.name = g_string_chunk_insert(functions->strings, name),
		.module = &module->shown,
		.named = symbol != NULL,
	};
	g_ptr_array_add(functions->all, function);
	g_hash_table_insert(module->by_name, (char *)function->name, function);
	return function;
}

static const struct code_function *find(struct functions *functions, struct module *module,
					uint64_t address)
{
	struct known_address *known = g_hash_table_lookup(module->by_address, &address);

	if (known)
		return known->function;
	if (!module->owner)
		choose_owner(functions, module);
	known = g_new(struct known_address, 1);
	known->address = address;
	known->function = intern(functions, module->owner, find_name(functions, module, address));
	g_hash_table_add(module->by_address, known);
	return known->function;
}

const struct code_function *functions_find_user(struct functions *functions, uint64_t frame)
{
	const uint32_t id = frame_mapping(frame);
	struct module *module = g_hash_table_lookup(functions->modules, GUINT_TO_POINTER(id));

	if (!id || !module || !module->described)
		return find(functions, functions->unknown, 0);
	return find(functions, module, frame_offset(frame));
}

const struct code_function *functions_find_kernel(struct functions *functions, uint64_t address)
{
	return find(functions, functions->kernel, address);
}

size_t functions_count(const struct functions *functions)
{
	return functions->all->len;
}

const struct code_function *functions_at(const struct functions *functions, size_t index)
{
	return functions->all->pdata[index];
}
