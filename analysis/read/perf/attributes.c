/* The events that were recorded, which decide the layout of each record. */
#include "analysis/read/perf/reading.h"

#include <inttypes.h>
#include <time.h>

enum {
	FLAG_FREQUENCY = 10,
	FLAG_IDS_EVERYWHERE = 18,
	FLAG_OWN_CLOCK = 25,
	CLOCK_ID_OFFSET = 92,
	READ_LOST = 1 << 4,
	MAX_IDS = 4 << 20,
};

/* A big-endian compiler fills each byte of a bit field from the top. */
static bool has_flag(const struct reading *reading, struct span flags, unsigned int bit)
{
	const bool is_big = reading->trace->is_swapped == (G_BYTE_ORDER == G_LITTLE_ENDIAN);

	return bit / 8 < flags.length &&
	       (uint8_t)flags.data[bit / 8] >> (is_big ? 7 - bit % 8 : bit % 8) & 1;
}

static const char *clock_name(uint64_t id)
{
	return id == CLOCK_MONOTONIC       ? "mono"
	       : id == CLOCK_MONOTONIC_RAW ? "mono_raw"
	       : id == CLOCK_BOOTTIME      ? "boot"
					   : "";
}

void attribute_add(struct reading *reading, struct span bytes, struct span ids)
{
	struct span rest = bytes;

	if (reading->attributes->len >= LIMIT_TYPES)
		return;

	struct attribute *attribute = g_new0(struct attribute, 1);

	attribute->type = take_number(reading, &rest, 4);
	take_bytes(&rest, 4);
	attribute->config = take_number(reading, &rest, 8);

	const uint64_t period = take_number(reading, &rest, 8);

	attribute->sample_type = take_number(reading, &rest, 8);
	attribute->read_format = take_number(reading, &rest, 8);
	attribute->hz = has_flag(reading, rest, FLAG_FREQUENCY) ? period : 0;
	attribute->has_ids_everywhere = has_flag(reading, rest, FLAG_IDS_EVERYWHERE);
	take_bytes(&bytes, CLOCK_ID_OFFSET);
	reading->trace->info.clock = has_flag(reading, rest, FLAG_OWN_CLOCK)
					     ? clock_name(take_number(reading, &bytes, 4))
					     : "perf";
	g_ptr_array_add(reading->attributes, attribute);
	while (ids.length && g_hash_table_size(reading->by_id) < MAX_IDS) {
		const uint64_t id = take_number(reading, &ids, 8);

		g_hash_table_insert(reading->by_id, g_memdup2(&id, sizeof(id)), attribute);
	}
}

void attributes_name(struct reading *reading, struct span descriptions)
{
	const uint64_t count = take_number(reading, &descriptions, 4);
	const uint64_t size = take_number(reading, &descriptions, 4);

	for (size_t i = 0; i < MIN(count, reading->attributes->len); i++) {
		struct attribute *attribute = reading->attributes->pdata[i];

		take_bytes(&descriptions, size);

		const uint64_t ids = take_number(reading, &descriptions, 4);
		const struct span name = up_to_nul(
			take_bytes(&descriptions, take_number(reading, &descriptions, 4)));

		if (name.length && name.length <= NAME_MAX)
			attribute->name = trace_intern(reading->trace, name);
		take_bytes(&descriptions, ids * 8);
	}
}

const char *attribute_name(const struct reading *reading, const struct attribute *attribute)
{
	static const char *const hardware[] = { "cycles",       "instructions", "cache-references",
						"cache-misses", "branches",     "branch-misses" };
	static const char *const software[] = { "cpu-clock", "task-clock", "page-faults",
						"context-switches", "cpu-migrations" };
	char name[64];

	if (attribute->name)
		return attribute->name;
	if (attribute->type == PERF_TYPE_HARDWARE && attribute->config < ARRAY_SIZE(hardware))
		return hardware[attribute->config];
	if (attribute->type == PERF_TYPE_SOFTWARE && attribute->config < ARRAY_SIZE(software))
		return software[attribute->config];
	snprintf(name, sizeof(name), "%" PRIu32 ":0x%" PRIx64, attribute->type, attribute->config);
	return trace_intern(reading->trace, span_of(name));
}

static size_t bytes_of(uint64_t fields)
{
	return (size_t)8 * __builtin_popcountll(fields);
}

/* Every event of a file has its id in the same place. */
static const struct attribute *attribute_of(const struct reading *reading,
					    const struct record *record)
{
	const struct attribute *first =
		reading->attributes->len ? reading->attributes->pdata[0] : NULL;
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct span rest = record->body;

	if (reading->attributes->len < 2 ||
	    !(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
		return first;

	const uint64_t around =
		first->sample_type & PERF_SAMPLE_IDENTIFIER ? 0 : first->sample_type;

	take_bytes(&rest, is_sample ? bytes_of(around & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
							 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR))
				    : rest.length - 8 -
					      bytes_of(around &
						       (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));

	const uint64_t id = take_number(reading, &rest, 8);

	/* The records that perf makes up have the id 0. */
	return g_hash_table_lookup(reading->by_id, &id) ?: is_sample ? NULL : first;
}

static void skip_counts(const struct reading *reading, uint64_t format, struct span *rest)
{
	const uint64_t count = format & PERF_FORMAT_GROUP ? take_number(reading, rest, 8) : 1;

	take_bytes(rest, bytes_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					    PERF_FORMAT_TOTAL_TIME_RUNNING)) +
				 count * (8 + bytes_of(format & (PERF_FORMAT_ID | READ_LOST))));
}

struct sample_fields record_fields(const struct reading *reading, const struct record *record)
{
	const uint64_t everywhere = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
				    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |
				    PERF_SAMPLE_IDENTIFIER;
	struct sample_fields fields = { attribute_of(reading, record) };
	uint64_t has = fields.attribute ? fields.attribute->sample_type : 0;
	struct span rest = record->body;

	if (record->type == PERF_RECORD_SAMPLE) {
		take_bytes(&rest, bytes_of(has & PERF_SAMPLE_IDENTIFIER));
	} else {
		has &= has && fields.attribute->has_ids_everywhere ? everywhere : 0;
		take_bytes(&rest, rest.length - bytes_of(has));
	}
	if (has & PERF_SAMPLE_IP)
		fields.address = take_number(reading, &rest, 8);
	if (has & PERF_SAMPLE_TID) {
		fields.pid = (int32_t)take_number(reading, &rest, 4);
		fields.tid = (int32_t)take_number(reading, &rest, 4);
	}
	if (has & PERF_SAMPLE_TIME)
		fields.ts_ns = take_number(reading, &rest, 8);
	take_bytes(&rest,
		   bytes_of(has & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (has & PERF_SAMPLE_CPU) {
		fields.cpu = take_number(reading, &rest, 4);
		take_bytes(&rest, 4);
	}
	take_bytes(&rest, bytes_of(has & PERF_SAMPLE_PERIOD));
	if (has & PERF_SAMPLE_READ)
		skip_counts(reading, fields.attribute->read_format, &rest);
	if (has & PERF_SAMPLE_CALLCHAIN)
		fields.chain = take_bytes(&rest, take_number(reading, &rest, 8) * 8);
	if (has & PERF_SAMPLE_RAW)
		fields.raw = take_bytes(&rest, take_number(reading, &rest, 4));
	fields.cpu = fields.cpu < LIMIT_CPUS ? fields.cpu : 0;
	return fields;
}
