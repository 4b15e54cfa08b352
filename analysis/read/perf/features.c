/* What perf writes besides the kernel's records: names, build ids, formats and the machine. */
#include <errno.h>

#include "analysis/read/dat/dat.h"
#include "analysis/read/perf/reading.h"

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS,
	FEATURE_HOST,
	FEATURE_RELEASE,
	FEATURE_MACHINE = 6,
	FEATURE_CPUS,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_FOLDER = 24,

	MISC_BUILD_ID_SIZE = 1 << 15,
	BUILD_ID_ROOM = 24,
	RECORD_HEAD_BYTES = 8,
};

int formats_add(struct reading *reading, struct extent bytes, struct error *err)
{
	return TAKE_VALUE(reading->has_formats, true)
		       ? 0
		       : dat_read_formats(reading->trace, bytes, err);
}

void build_id_add(struct reading *reading, const struct record *record)
{
	struct span rest = record->body;
	char text[2 * MAX_BUILD_ID_BYTES + 1];

	take_bytes(&rest, sizeof(int32_t));

	const uint8_t *id = (const uint8_t *)take_bytes(&rest, BUILD_ID_ROOM).data;

	if (!rest.length || g_hash_table_size(reading->build_ids) >= MAX_MAPPING_ID)
		return;
	build_id_format(text, id,
			record->misc & MISC_BUILD_ID_SIZE
				? MIN(id[MAX_BUILD_ID_BYTES], MAX_BUILD_ID_BYTES)
				: MAX_BUILD_ID_BYTES);
	g_hash_table_insert(reading->build_ids, g_strndup(rest.data, MIN(rest.length, PATH_MAX)),
			    g_strdup(text));
}

static void add_build_ids(struct reading *reading, struct span rest)
{
	while (rest.length) {
		struct record record = { take_number(reading, &rest, 4) };

		record.misc = take_number(reading, &rest, 2);
		record.body = take_bytes(&rest, take_number(reading, &rest, 2) - RECORD_HEAD_BYTES);
		build_id_add(reading, &record);
	}
}

static void set_uname_word(struct reading *reading, size_t index, struct span string)
{
	struct trace_info *info = &reading->trace->info;
	g_auto(GStrv) words =
		g_strsplit(*info->uname ? info->uname : "Linux (none) unknown unknown", " ", 4);

	take_bytes(&string, sizeof(uint32_t));
	g_free(words[index]);
	words[index] = g_strdelimit(g_strndup(string.data, MIN(string.length, NAME_MAX)), " ", '_');

	g_autofree char *uname = g_strjoinv(" ", words);

	info->uname = trace_intern(reading->trace, span_of(uname));
}

void feature_apply(struct reading *reading, uint64_t feature, struct span bytes)
{
	struct trace *trace = reading->trace;
	struct span rest = bytes;
	const uint64_t first = take_number(reading, &rest, 4);

	if (feature == FEATURE_BUILD_IDS)
		add_build_ids(reading, bytes);
	else if (feature == FEATURE_HOST || feature == FEATURE_RELEASE ||
		 feature == FEATURE_MACHINE)
		set_uname_word(reading,
			       feature == FEATURE_MACHINE ? 3 : feature - FEATURE_BUILD_IDS, bytes);
	else if (feature == FEATURE_CPUS && first <= LIMIT_CPUS)
		trace->info.cpu_count = MAX(trace->info.cpu_count, first);
	else if (feature == FEATURE_EVENT_NAMES)
		attributes_name(reading, bytes);
}

int feature_read(struct reading *reading, uint64_t feature, struct extent bytes, struct error *err)
{
	if (feature == FEATURE_TRACING_DATA)
		return formats_add(reading, bytes, err);
	if (feature == FEATURE_FOLDER)
		return error_set(err, EINVAL,
				 "its samples are in the files beside it; join them with `perf "
				 "inject -i FOLDER -o FILE`");
	if (feature > FEATURE_EVENT_NAMES || bytes.size > LIMIT_HEADER_BYTES)
		return 0;

	g_autofree char *text = g_malloc(bytes.size + 1);
	const ssize_t got = extent_read(&bytes, 0, text, bytes.size);

	if (got < 0)
		return error_errno(err, "reading");
	feature_apply(reading, feature, (struct span){ text, got });
	return 0;
}
