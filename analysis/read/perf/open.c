/* The header of perf.data. A pipe's is bare, and the rest comes among its records. */
#include <errno.h>
#include <sys/stat.h>

#include "analysis/read/perf/perf.h"
#include "analysis/read/perf/reading.h"

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"

enum {
	PIPE_HEADER_BYTES = 16,
	HEADER_BYTES = 104,
	SECTION_BYTES = 16,
	FEATURE_WORDS = 4,
	FEATURE_HOST = 3, /* which every file has */
	MAX_ATTRIBUTE_BYTES = 4096,
	MAX_ID_BYTES = 8 << 20,
};

struct file {
	struct reading *reading;
	struct extent extent;
	bool is_cut;
	uint64_t id_bytes;
};

/* The part of it that the file has. */
static struct extent take_section(struct file *file, struct span *rest)
{
	struct extent section = extent_from(file->extent, take_number(file->reading, rest, 8));
	const uint64_t size = take_number(file->reading, rest, 8);

	file->is_cut |= size > section.size;
	section.size = MIN(section.size, size);
	return section;
}

static struct span read_at(const struct extent *extent, uint64_t at, char *bytes, size_t size)
{
	const ssize_t got = extent_read(extent, at, bytes, size);

	return (struct span){ bytes, MAX(got, 0) };
}

static void read_attributes(struct file *file, struct extent table, uint64_t size)
{
	char entry[MAX_ATTRIBUTE_BYTES];

	for (uint64_t at = 0; size > SECTION_BYTES && size <= sizeof(entry) && at < table.size &&
			      at < size * LIMIT_TYPES;
	     at += size) {
		struct span rest = read_at(&table, at, entry, size);
		const struct span attribute = take_bytes(&rest, size - SECTION_BYTES);
		const struct extent section = take_section(file, &rest);
		const size_t id_bytes = MIN(section.size, MAX_ID_BYTES - file->id_bytes);
		g_autofree char *ids = g_malloc(id_bytes + 1);

		file->id_bytes += id_bytes;
		attribute_add(file->reading, attribute, read_at(&section, 0, ids, id_bytes));
	}
}

/* The bitmap is of longs, and nothing says how long those were. */
static int read_features(struct file *file, struct span bitmap, uint64_t at, struct error *err)
{
	struct span first = bitmap;
	const size_t word = take_number(file->reading, &first, 8) >> FEATURE_HOST & 1 ? 8 : 4;
	char entry[SECTION_BYTES];
	uint64_t bits = 0;

	for (size_t feature = 0; feature < (size_t)64 * FEATURE_WORDS; feature++, bits >>= 1) {
		if (feature % (8 * word) == 0)
			bits = take_number(file->reading, &bitmap, word);
		if (!(bits & 1))
			continue;

		struct span rest = read_at(&file->extent, at, entry, sizeof(entry));

		file->is_cut |= rest.length < sizeof(entry);

		const struct extent section = take_section(file, &rest);

		at += sizeof(entry);
		if (!file->is_cut && feature_read(file->reading, feature, section, err) < 0)
			return error_result(err);
	}
	return 0;
}

static int read_file(struct file *file, struct error *err)
{
	struct reading *reading = file->reading;
	char header[HEADER_BYTES];
	struct span rest = read_at(&file->extent, 0, header, sizeof(header));

	reading->trace->is_swapped =
		span_starts_with(rest, MAGIC) != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
	take_bytes(&rest, strlen(MAGIC));
	if (take_number(reading, &rest, 8) == PIPE_HEADER_BYTES)
		return records_collect(reading, extent_from(file->extent, PIPE_HEADER_BYTES), err);

	const uint64_t attribute_size = take_number(reading, &rest, 8);

	read_attributes(file, take_section(file, &rest), attribute_size);

	struct extent data = take_section(file, &rest);
	const uint64_t start = data.offset - file->extent.offset;

	take_bytes(&rest, SECTION_BYTES);
	/* perf writes the size last, so a recording that was killed has none. */
	if (!data.size) {
		file->is_cut = true;
		data = extent_from(file->extent, start);
	}
	if (!file->is_cut && read_features(file, rest, start + data.size, err) < 0)
		return error_result(err);
	if (file->is_cut)
		trace_note_truncation(reading->trace);
	return records_collect(reading, data, err);
}

static void reading_deinit(struct reading *reading)
{
	stack_import_free(reading->stacks);
	g_ptr_array_unref(reading->attributes);
	g_hash_table_unref(reading->by_id);
	g_hash_table_unref(reading->build_ids);
	sorter_free(reading->records);
	address_spaces_free(reading->spaces);
}

static int perf_open(struct trace *trace, struct extent extent, struct error *err)
{
	struct import *import = import_new(trace);
	CLEANUP(reading_deinit)
	struct reading reading = {
		trace,
		import,
		stack_import_new(trace, import),
		g_ptr_array_new_with_free_func(g_free),
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		sorter_new(),
		.spaces = address_spaces_new(),
	};

	struct stat status;

	trace_describe(trace, TRACE_PERF, "perf.data");
	if (fstat(extent.fd, &status) == 0)
		reading.written_realtime_ns =
			status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	if (read_file(&(struct file){ &reading, extent }, err) < 0)
		return error_result(err);
	if (!reading.attributes->len)
		return error_set(err, EINVAL, "it is truncated or damaged: it describes no event");
	/* perf's buffers are drained as they fill, and it states each loss. */
	trace->coverage.is_settled = true;
	return sorter_finish(reading.records, err) ?: events_import(&reading, err) ?: import_finish(import, err);
}

static bool has_magic(struct span head)
{
	return span_starts_with(head, MAGIC) || span_starts_with(head, BIG_ENDIAN_MAGIC);
}

const struct input_format perf_format = { "perf.data", has_magic, perf_open };
