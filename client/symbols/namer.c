#include "client/symbols/namer.h"

#include <errno.h>
#include <stdarg.h>
#include <utarray.h>
#include <uthash.h>
#include <zstd.h>

#include "client/symbols/scan.h"
#include "common/symbols/names.h"

enum {
	MAX_FILE_WARNINGS = 4
};

struct address {
	uint64_t value; /* a file offset */
	uint64_t hits;
	UT_hash_handle hh;
};

/* A mapping, and where in it the stacks point. */
struct sampled_file {
	uint32_t id;
	struct mapped_file file;
	struct address *addresses;
	UT_hash_handle hh;
};

struct name {
	uint32_t id;
	enum name_kind kind;
	uint64_t hits;
	struct symbol symbol;
};

struct namer {
	struct scan *scan;
	ZSTD_DCtx *decompressor;
	bool same_boot;
	struct sampled_file *files;
	uint64_t user_stacks, cut_short, not_unwound, unmapped;
	UT_array names;
	struct namer_result result;
};

static struct sampled_file *find_file(struct namer *namer, uint32_t id)
{
	struct sampled_file *file;

	HASH_FIND(hh, namer->files, &id, sizeof(id), file);
	if (file)
		return file;
	file = calloc(1, sizeof(*file));
	if (!file)
		uthash_fatal("out of memory");
	file->id = id;
	HASH_ADD(hh, namer->files, id, sizeof(id), file);
	return file;
}

static void count_hit(struct sampled_file *file, uint64_t value)
{
	struct address *address;

	HASH_FIND(hh, file->addresses, &value, sizeof(value), address);
	if (!address) {
		address = calloc(1, sizeof(*address));
		if (!address)
			uthash_fatal("out of memory");
		address->value = value;
		HASH_ADD(hh, file->addresses, value, sizeof(value), address);
	}
	address->hits++;
}

static void on_sample(void *context, const struct user_stack *stack)
{
	struct namer *namer = context;

	for (uint32_t i = 0; i < stack->depth; i++) {
		const uint64_t frame = stack->frames[i];

		if (frame_mapping(frame))
			count_hit(find_file(namer, frame_mapping(frame)), frame_offset(frame));
		else
			namer->unmapped++;
	}
	namer->user_stacks += stack->depth > 0;
	namer->cut_short += stack->cut_short;
	namer->not_unwound += stack->was_not_unwound;
}

static void on_mapping(void *context, uint32_t id, const struct mapped_file *mapped)
{
	struct sampled_file *file = find_file(context, id);

	free(file->file.path);
	file->file = *mapped;
	file->file.path = strdup(mapped->path);
}

static void on_boot_id(void *context, const char *boot_id)
{
	((struct namer *)context)->same_boot = is_this_boot(boot_id);
}

static void name_deinit(void *name)
{
	free(((struct name *)name)->symbol.name);
}

struct namer *namer_new(bool compressed)
{
	static const UT_icd element = { .sz = sizeof(struct name), .dtor = name_deinit };
	CLEANUP(namer_freep) struct namer *namer = calloc(1, sizeof(*namer));

	if (!namer)
		return NULL;
	utarray_init(&namer->names, &element);
	namer->scan = scan_new(&(struct scan_visitor){ namer, on_boot_id, on_mapping, on_sample });
	namer->decompressor = compressed ? ZSTD_createDCtx() : NULL;
	return namer->scan && (namer->decompressor || !compressed) ? TAKE(namer) : NULL;
}

static void free_addresses(struct sampled_file *file)
{
	struct address *address = file->addresses, *next;

	HASH_CLEAR(hh, file->addresses);
	for (; address; address = next) {
		next = address->hh.next;
		free(address);
	}
}

void namer_free(struct namer *namer)
{
	struct sampled_file *file, *next;

	if (!namer)
		return;
	file = namer->files;
	HASH_CLEAR(hh, namer->files);
	for (; file; file = next) {
		next = file->hh.next;
		free_addresses(file);
		free(file->file.path);
		free(file);
	}
	for (size_t i = 0; i < namer->result.warning_count; i++)
		free((char *)namer->result.warnings[i]);
	free((void *)namer->result.data);
	utarray_done(&namer->names);
	ZSTD_freeDCtx(namer->decompressor);
	scan_free(namer->scan);
	free(namer);
}

void namer_feed(struct namer *namer, const void *data, size_t size)
{
	ZSTD_inBuffer in = { data, size, 0 };
	uint8_t plain[1 << 16];
	bool more = true;

	if (!namer->decompressor) {
		scan_feed(namer->scan, data, size);
		return;
	}
	while (more && !scan_is_done(namer->scan)) {
		ZSTD_outBuffer out = { plain, sizeof(plain), 0 };

		if (ZSTD_isError(ZSTD_decompressStream(namer->decompressor, &out, &in)))
			return;
		scan_feed(namer->scan, plain, out.pos);
		more = in.pos < in.size || out.pos == out.size;
	}
}

static PRINTF(2) void warn(struct namer *namer, const char *format, ...)
{
	struct namer_result *result = &namer->result;
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (result->warning_count < NAMER_MAX_WARNINGS && vasprintf(&text, format, arguments) >= 0)
		result->warnings[result->warning_count++] = text;
	va_end(arguments);
}

static struct binary *open_binary(struct namer *namer, struct sampled_file *file, FILE *out)
{
	const struct binary_search search = { .same_boot = namer->same_boot };
	const bool had_build_id = *file->file.build_id;
	struct binary *binary = binary_open(&file->file, &search);
	const char *fault = binary_result_text(binary_result(binary));

	if (fault && namer->result.warning_count < MAX_FILE_WARNINGS)
		warn(namer, "%s %s, so its functions have no names", file->file.path, fault);
	if (!had_build_id && *file->file.build_id)
		names_put_build_id(out, file->id, file->file.build_id);
	return binary;
}

static int compare_addresses(const struct address *a, const struct address *b)
{
	return COMPARE(a->value, b->value);
}

/* Returns its index. */
static size_t add_name(struct namer *namer, struct name name)
{
	name.symbol.name = strdup(name.symbol.name);
	if (!name.symbol.name)
		utarray_oom();
	utarray_push_back(&namer->names, &name);
	return utarray_len(&namer->names) - 1;
}

static void collect_names(struct namer *namer, struct sampled_file *file, FILE *out)
{
	CLEANUP(binary_closep) struct binary *binary = open_binary(namer, file, out);
	const struct symbol *previous = NULL;
	size_t index = 0;

	HASH_SORT(file->addresses, compare_addresses);
	for (struct address *address = file->addresses; address; address = address->hh.next) {
		const struct symbol *named = binary_find(binary, NAME_FUNCTION, address->value);
		const struct symbol *symbol =
			named ?: binary_find(binary, NAME_OUTLINE, address->value);
		const struct symbol *inlined =
			named ? binary_find(binary, NAME_INLINED, address->value) : NULL;

		if (!symbol)
			continue;
		if (symbol != TAKE_VALUE(previous, symbol))
			index = add_name(namer, (struct name){ file->id,
							       named ? NAME_FUNCTION : NAME_OUTLINE,
							       0, *symbol });
		/* Under a limit of size, these give way first. */
		if (inlined)
			add_name(namer, (struct name){ file->id, NAME_INLINED, 0, *inlined });
		((struct name *)_utarray_eltptr(&namer->names, index))->hits += address->hits;
	}
}

static int compare_hits(const void *left, const void *right)
{
	const struct name *a = left, *b = right;

	return (a->hits < b->hits) - (a->hits > b->hits);
}

static void write_names(struct namer *namer, uint64_t max_bytes, FILE *out)
{
	const struct name *name = NULL;
	size_t left_out = 0;

	names_begin(out);
	for (struct sampled_file *file = namer->files; file; file = file->hh.next)
		if (file->addresses && file->file.path)
			collect_names(namer, file, out);
	if (utarray_len(&namer->names) > 0)
		utarray_sort(&namer->names, compare_hits);
	while ((name = utarray_next(&namer->names, name)))
		left_out +=
			!names_put_function(out, name->id, name->kind, &name->symbol, max_bytes);
	names_end(out);
	if (left_out)
		warn(namer, "the size limit left no room for the names of %zu sampled functions",
		     left_out);
}

static bool compress(char **data, size_t *size)
{
	CLEANUP(freep) char *plain = *data;
	const size_t capacity = ZSTD_compressBound(*size);

	*data = malloc(capacity);
	if (*data)
		*size = ZSTD_compress(*data, capacity, plain, *size, ZSTD_CLEVEL_DEFAULT);
	return *data && !ZSTD_isError(*size);
}

int namer_finish(struct namer *namer, uint64_t max_bytes, const struct namer_result **result,
		 struct error *err)
{
	const char *cut_short =
		stacks_warning(namer->user_stacks, namer->cut_short, namer->not_unwound);
	CLEANUP(freep) char *data = NULL;
	size_t size = 0;
	FILE *out;

	*result = &namer->result;
	if (cut_short)
		warn(namer, "%s", cut_short);
	if (namer->unmapped > namer->user_stacks / 2)
		warn(namer,
		     "most samples are in unknown code; ringtapd needs CAP_SYS_PTRACE to see "
		     "what other users' processes have mapped");
	if (!namer->files)
		return 0;

	out = open_memstream(&data, &size);
	if (!out)
		return error_errno(err, "naming the sampled functions");
	write_names(namer, max_bytes, out);
	if (fclose(out) != 0 || (namer->decompressor && !compress(&data, &size)))
		return error_set(err, ENOMEM, "no memory for the names of the sampled functions");
	if (size <= max_bytes) {
		namer->result.data = TAKE(data);
		namer->result.size = size;
	}
	return 0;
}
