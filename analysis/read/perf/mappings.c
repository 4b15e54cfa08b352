/* What each process had mapped, and where the kernel was. */
#include <inttypes.h>

#include "analysis/read/perf/reading.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum {
	MISC_HAS_BUILD_ID = 1 << 14,
	IDENTITY_BYTES = 24, /* a device and an inode, or a build id */
	SPACE_OVERHEAD = 96,
};

struct mapping {
	uint64_t start, end, offset;
	const char *path, *build_id;
	uint64_t inode, ts_ns;
	uint32_t file; /* 0 until a sample is in it */
};

struct address_spaces {
	GHashTable *by_pid; /* arrays of struct mapping, in order and apart */
	uint64_t bytes;
	/* perf notes the address of one symbol, which tells how far the kernel was moved. */
	const char *kernel_symbol;
	uint64_t kernel_symbol_address, kernel_end;
};

struct address_spaces *address_spaces_new(void)
{
	struct address_spaces *spaces = g_new0(struct address_spaces, 1);

	spaces->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return spaces;
}

void address_spaces_free(struct address_spaces *spaces)
{
	g_hash_table_unref(spaces->by_pid);
	g_free(spaces);
}

static GArray *space_of(const struct reading *reading, int32_t pid)
{
	return g_hash_table_lookup(reading->spaces->by_pid, GINT_TO_POINTER(pid));
}

void mappings_forget(struct reading *reading, int32_t pid)
{
	const GArray *space = space_of(reading, pid);

	if (space)
		reading->spaces->bytes -= SPACE_OVERHEAD + space->len * sizeof(struct mapping);
	g_hash_table_remove(reading->spaces->by_pid, GINT_TO_POINTER(pid));
}

bool mappings_inherit(struct reading *reading, int32_t pid, int32_t parent)
{
	GArray *inherited = space_of(reading, parent);
	GArray *space = inherited ? g_array_copy(inherited)
				  : g_array_new(false, false, sizeof(struct mapping));

	mappings_forget(reading, pid);
	g_hash_table_insert(reading->spaces->by_pid, GINT_TO_POINTER(pid), space);
	reading->spaces->bytes += SPACE_OVERHEAD + space->len * sizeof(struct mapping);
	return reading->spaces->bytes <= LIMIT_STATE_BYTES;
}

static guint first_ending_after(const GArray *space, uint64_t address)
{
	guint low = 0, high = space->len;

	while (low < high)
		if (g_array_index(space, struct mapping, (low + high) / 2).end > address)
			high = (low + high) / 2;
		else
			low = (low + high) / 2 + 1;
	return low;
}

/* It replaces whatever it overlaps. */
static void insert(GArray *space, const struct mapping *added)
{
	const guint first = first_ending_after(space, added->start);
	const struct mapping *all = (const struct mapping *)space->data;
	struct mapping parts[3];
	guint end = first, count = 0;

	while (end < space->len && all[end].start < added->end)
		end++;
	if (end > first && all[first].start < added->start) {
		parts[count] = all[first];
		parts[count++].end = added->start;
	}
	parts[count++] = *added;
	if (end > first && all[end - 1].end > added->end) {
		parts[count] = all[end - 1];
		parts[count].offset += added->end - parts[count].start;
		parts[count++].start = added->end;
	}
	g_array_insert_vals(g_array_remove_range(space, first, end - first), first, parts, count);
}

bool mappings_add(struct reading *reading, const struct record *record, uint64_t ts_ns)
{
	struct address_spaces *spaces = reading->spaces;
	struct span rest = record->body;
	const int32_t pid = (int32_t)take_number(reading, &rest, 4);
	char build_id[2 * MAX_BUILD_ID_BYTES + 1] = "";
	struct mapping added = { .ts_ns = ts_ns };

	take_bytes(&rest, 4);
	added.start = take_number(reading, &rest, 8);
	added.end = added.start + take_number(reading, &rest, 8);
	added.offset = take_number(reading, &rest, 8);

	const struct span identity =
		take_bytes(&rest, record->type == PERF_RECORD_MMAP2 ? IDENTITY_BYTES + 8 : 0);
	struct span path = up_to_nul(take_bytes(&rest, PATH_MAX));

	if (record->misc & MISC_HAS_BUILD_ID && identity.length > IDENTITY_BYTES)
		build_id_format(build_id, (const uint8_t *)identity.data + 4,
				MIN((uint8_t)*identity.data, MAX_BUILD_ID_BYTES));
	else if (identity.length > IDENTITY_BYTES)
		added.inode = take_number(reading, &(struct span){ identity.data + 8, 8 }, 8);
	if (scan_literal(&path, KERNEL_NAME)) {
		spaces->kernel_symbol = trace_intern(reading->trace, path);
		spaces->kernel_symbol_address = added.offset;
		spaces->kernel_end = added.end;
		if (*build_id)
			g_hash_table_insert(reading->build_ids, g_strdup(KERNEL_NAME),
					    g_strdup(build_id));
		return true;
	}
	if (added.end <= added.start || record->misc & PERF_RECORD_MISC_MMAP_DATA ||
	    (!space_of(reading, pid) && !mappings_inherit(reading, pid, pid)))
		return spaces->bytes <= LIMIT_STATE_BYTES;
	added.path = trace_intern(reading->trace, path);
	/* Each process names its own, by address. */
	if (span_is(path, "//anon"))
		added = (struct mapping){ added.start, added.end, added.start, MAPPING_ANONYMOUS,
					  .inode = pid };
	added.build_id = trace_intern(reading->trace, span_of(build_id));

	GArray *space = space_of(reading, pid);

	spaces->bytes -= space->len * sizeof(added);
	insert(space, &added);
	spaces->bytes += space->len * sizeof(added);
	return spaces->bytes <= LIMIT_STATE_BYTES;
}

/* At the latest. A file from a pipe has the time of now, but perf's clock is near the monotonic. */
static uint64_t mapped_realtime_ns(const struct reading *reading, const struct mapping *mapping)
{
	const uint64_t booted_ns =
		(uint64_t)(g_get_real_time() - g_get_monotonic_time()) * NS_PER_US;
	const uint64_t drift_ns = NS_PER_S + mapping->ts_ns / 1000;

	return MIN(reading->written_realtime_ns,
		   mapping->ts_ns ? booted_ns + mapping->ts_ns + drift_ns : UINT64_MAX);
}

uint64_t mappings_frame(struct reading *reading, int32_t pid, uint64_t address)
{
	const GArray *space = space_of(reading, pid);
	const guint index = space ? first_ending_after(space, address) : 0;
	struct mapping *mapping =
		space && index < space->len ? &g_array_index(space, struct mapping, index) : NULL;

	if (!mapping || mapping->start > address)
		return 0;
	if (!mapping->file)
		mapping->file = stack_import_file(
			reading->stacks,
			&(struct imported_file){ span_of(mapping->path),
						 *mapping->build_id ? mapping->build_id : g_hash_table_lookup(reading->build_ids, mapping->path) ?: "",
						 mapping->inode, mapped_realtime_ns(reading, mapping), pid });
	return frame_make(mapping->file, address - mapping->start + mapping->offset);
}

static bool is_running_kernel(const char *build_id)
{
	g_autofree char *notes = NULL, *digits = NULL;
	gsize size;

	if (!g_file_get_contents("/sys/kernel/notes", &notes, &size, NULL))
		return false;
	digits = g_malloc(2 * size + 1);
	build_id_format(digits, (const uint8_t *)notes, size);
	return strstr(digits, build_id);
}

/* perf keeps a copy from the first recording of each kernel. */
static char *read_kallsyms(const char *build_id)
{
	g_autofree char *copy = g_build_filename(g_get_home_dir(), ".debug", KERNEL_NAME, build_id,
						 "kallsyms", NULL);
	char *text = NULL;

	g_file_get_contents(is_running_kernel(build_id) ? "/proc/kallsyms" : copy, &text, NULL,
			    NULL);
	return text;
}

/* Modules move apart from the kernel, so after a reboot their names are unknown. */
static char *moved_kallsyms(struct span text, uint64_t distance, uint64_t end)
{
	GString *moved = g_string_new(NULL);
	uint64_t address;

	while (text.length) {
		struct span line = scan_until(&text, '\n');

		if (!span_find(line, "[") && scan_number(&line, 16, &address) &&
		    address + distance < end)
			g_string_append_printf(moved, "%" PRIx64 "%.*s\n", address + distance,
					       (int)line.length, line.data);
	}
	g_string_append_printf(moved, "%" PRIx64 " t [module]\n", end);
	return g_string_free(moved, false);
}

void mappings_name_kernel(struct reading *reading)
{
	const struct address_spaces *spaces = reading->spaces;
	const char *build_id = g_hash_table_lookup(reading->build_ids, KERNEL_NAME);
	g_autofree char *text = build_id && strlen(build_id) >= 16 && spaces->kernel_symbol
					? read_kallsyms(build_id)
					: NULL;
	g_autofree char *ending = g_strdup_printf(" %s\n", spaces->kernel_symbol ?: "");
	const char *found = text ? strstr(text, ending) : NULL;

	while (found && found > text && found[-1] != '\n')
		found--;

	/* It is 0 where the kernel hides its addresses. */
	const uint64_t address = found ? g_ascii_strtoull(found, NULL, 16) : 0;

	if (!address || !spaces->kernel_symbol_address)
		return;

	char *kept =
		address == spaces->kernel_symbol_address
			? TAKE(text)
			: moved_kallsyms(span_of(text), spaces->kernel_symbol_address - address,
					 spaces->kernel_end);

	g_ptr_array_add(reading->trace->blocks, kept);
	reading->trace->kernel_symbols.text = span_of(kept);
}
