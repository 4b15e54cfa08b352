#include "analysis/samples/functions.h"

#include <glib.h>
#include <inttypes.h>
#include <libiberty/demangle.h>

#include "analysis/read/trace.h"
#include "common/symbols/inlines.h"

enum {
	MAX_INLINED = 16
};

struct module {
	struct code_module shown;
	/* Itself, or an earlier one of the same file; NULL until a stack uses it. */
	struct module *owner;
	struct mapped_file file;
	bool described;                           /* by a `mapping` event */
	struct symbol_table *carried[NAME_KINDS]; /* the names that came with the trace */
	struct binary *local;                     /* opened once one is missing */
	GHashTable *by_address;                   /* of struct known_address */
	GHashTable *by_name;                      /* of struct code_function */
};

struct known_address {
	uint64_t address;                        /* first, as the key */
	const struct code_function *functions[]; /* outermost first, then NULL */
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
	for (size_t i = 0; i < NAME_KINDS; i++)
		module->carried[i] = symbol_table_new();
	module->by_address = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	module->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	return module;
}

static void module_free(void *pointer)
{
	struct module *module = pointer;

	for (size_t i = 0; i < NAME_KINDS; i++)
		symbol_table_free(module->carried[i]);
	binary_close(module->local);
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

static void on_function(void *functions, uint32_t id, enum name_kind kind,
			const struct symbol *symbol)
{
	symbol_table_add(module_of(functions, id)->carried[kind], symbol, strlen(symbol->name));
}

struct functions *functions_new(struct trace *trace, const char *symfs)
{
	struct functions *functions = g_new0(struct functions, 1);

	functions->modules = g_hash_table_new_full(NULL, NULL, NULL, module_free);
	functions->unknown = module_new();
	functions->all = g_ptr_array_new_with_free_func(g_free);
	functions->strings = g_string_chunk_new(1 << 14);
	functions->search.symfs = symfs ? g_string_chunk_insert(functions->strings, symfs) : NULL;
	functions->search.asks_servers = *(getenv("DEBUGINFOD_URLS") ?: "");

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

/* The files here are opened for a function that has no name, or if the user has pointed to some. */
static const struct symbol *find_symbol(const struct functions *functions, struct module *module,
					enum name_kind kind, uint64_t address)
{
	const struct binary_search *search = &functions->search;
	const struct symbol *symbol = symbol_table_find(module->carried[kind], address);

	if (symbol ||
	    (kind == NAME_INLINED && !module->local && !search->symfs && !search->asks_servers))
		return symbol;
	if (!module->local) {
		module->local = binary_open(&module->file, search);
		module->owner->shown.fault = binary_result_text(binary_result(module->local));
	}
	return binary_find(module->local, kind, address);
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

static char *display_name(const struct module *module, const char *symbol,
			  const struct symbol *outline)
{
	const char *file = module->shown.name;

	if (symbol)
		return cplus_demangle(symbol, DMGL_AUTO) ?: g_strdup(symbol);
	if (outline)
		return g_strdup_printf("%s+0x%" PRIx64, file, outline->start);
	return *file == '[' ? g_strdup(file) : g_strdup_printf("[%s]", file);
}

static const struct code_function *intern(struct functions *functions, struct module *module,
					  const char *symbol, const struct symbol *outline)
{
	g_autofree char *name = display_name(module, symbol, outline);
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

static struct known_address *look_up(struct functions *functions, struct module *module,
				     uint64_t address)
{
	const bool is_kernel = module == functions->kernel;
	const struct symbol *symbol =
		is_kernel ? NULL : find_symbol(functions, module, NAME_FUNCTION, address);
	const struct symbol *detail =
		is_kernel ? NULL
			  : find_symbol(functions, module, symbol ? NAME_INLINED : NAME_OUTLINE,
					address);
	g_auto(GStrv) inlined =
		g_strsplit(symbol && detail ? detail->name : "", INLINE_SEPARATOR, MAX_INLINED);
	struct known_address *known =
		g_malloc0(sizeof(*known) + (g_strv_length(inlined) + 2) * sizeof(void *));
	const char *name = is_kernel ? trace_kernel_symbol(functions->trace, address, NULL)
			   : symbol  ? symbol->name
				     : NULL;

	known->address = address;
	known->functions[0] = intern(functions, module->owner, name, detail);
	for (size_t i = 0; inlined[i]; i++)
		known->functions[i + 1] = intern(functions, module->owner, inlined[i], NULL);
	return known;
}

static const struct code_function *const *find(struct functions *functions, struct module *module,
					       uint64_t address)
{
	struct known_address *known = g_hash_table_lookup(module->by_address, &address);

	if (known)
		return known->functions;
	if (!module->owner)
		choose_owner(functions, module);
	known = look_up(functions, module, address);
	g_hash_table_add(module->by_address, known);
	return known->functions;
}

const struct code_function *const *functions_find_user(struct functions *functions, uint64_t frame)
{
	const uint32_t id = frame_mapping(frame);
	struct module *module = g_hash_table_lookup(functions->modules, GUINT_TO_POINTER(id));

	if (!id || !module || !module->described)
		return find(functions, functions->unknown, 0);
	return find(functions, module, frame_offset(frame));
}

const struct code_function *functions_find_kernel(struct functions *functions, uint64_t address)
{
	return *find(functions, functions->kernel, address);
}

size_t functions_count(const struct functions *functions)
{
	return functions->all->len;
}

const struct code_function *functions_at(const struct functions *functions, size_t index)
{
	return functions->all->pdata[index];
}
