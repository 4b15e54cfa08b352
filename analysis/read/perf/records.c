/* The walk over the records, and over those that are compressed. */
#include <errno.h>
#include <zstd.h>

#include "analysis/read/bytes/reader.h"
#include "analysis/read/perf/reading.h"

enum {
	HEAD_BYTES = 8,
	/* perf's own. */
	RECORD_ATTRIBUTE = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_HARDWARE_TRACE = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_PADDED = 83,
	BLOCK_BYTES = 128 << 10,
};

struct walk {
	struct reading *reading;
	struct reader reader;
	/* One stream runs through all compressed records, and a record may span two. */
	ZSTD_DStream *stream;
	GByteArray *unpacked;
	uint64_t unpacked_bytes;
};

static void walk_deinit(struct walk *walk)
{
	reader_deinit(&walk->reader);
	ZSTD_freeDStream(walk->stream);
	g_byte_array_unref(walk->unpacked);
}

static size_t record_size(const struct reading *reading, struct span rest)
{
	take_bytes(&rest, HEAD_BYTES - 2);
	return take_number(reading, &rest, 2);
}

static struct record take_record(const struct reading *reading, struct span *rest)
{
	struct record record = { take_number(reading, rest, 4) };

	record.misc = take_number(reading, rest, 2);
	record.body = take_bytes(rest, take_number(reading, rest, 2) - HEAD_BYTES);
	return record;
}

/* A copy of the user's stack, which follows the fields that are read, is not kept. */
static void keep(struct reading *reading, const struct record *record)
{
	const struct sample_fields fields = record_fields(reading, record);
	const struct span last = fields.raw.data ? fields.raw : fields.chain;
	const size_t size =
		last.data ? (size_t)(span_end(last) - record->body.data) : record->body.length;

	/* Without times, the file's order stands. */
	reading->latest_ns = fields.ts_ns
				     ?: record->type == PERF_RECORD_SAMPLE ? reading->latest_ns
									   : 0;
	memcpy(sorter_add(reading->records, (struct sorted_record){ reading->latest_ns, size,
								    record->type, record->misc }),
	       record->body.data, size);
}

static void apply(struct reading *reading, struct record record)
{
	struct span rest = record.body;

	if (record.type < RECORD_ATTRIBUTE) {
		keep(reading, &record);
	} else if (record.type == RECORD_ATTRIBUTE) {
		take_bytes(&rest, 4);

		const struct span attribute =
			take_bytes(&record.body, take_number(reading, &rest, 4));

		attribute_add(reading, attribute, record.body);
	} else if (record.type == RECORD_BUILD_ID) {
		build_id_add(reading, &record);
	} else if (record.type == RECORD_FEATURE) {
		const uint64_t feature = take_number(reading, &rest, 8);

		feature_apply(reading, feature, rest);
	}
}

static void apply_unpacked(struct walk *walk)
{
	struct span rest = { (const char *)walk->unpacked->data, walk->unpacked->len };

	for (size_t size; rest.length >= HEAD_BYTES &&
			  (size = record_size(walk->reading, rest)) <= rest.length;) {
		if (size < HEAD_BYTES) {
			walk->reading->is_damaged = true;
			return;
		}
		apply(walk->reading, take_record(walk->reading, &rest));
	}
	g_byte_array_remove_range(walk->unpacked, 0, walk->unpacked->len - rest.length);
}

static int unpack(struct walk *walk, struct span packed, struct error *err)
{
	ZSTD_inBuffer in = { packed.data, packed.length, 0 };
	ZSTD_outBuffer out = { 0 };

	walk->stream = walk->stream ?: ZSTD_createDStream();
	while ((in.pos < in.size || out.pos == out.size) && !walk->reading->is_damaged) {
		const guint kept = walk->unpacked->len;

		out = (ZSTD_outBuffer){
			g_byte_array_set_size(walk->unpacked, kept + BLOCK_BYTES)->data + kept,
			BLOCK_BYTES, 0
		};
		walk->reading->is_damaged |=
			ZSTD_isError(ZSTD_decompressStream(walk->stream, &out, &in));
		g_byte_array_set_size(walk->unpacked, kept + out.pos);
		if ((walk->unpacked_bytes += out.pos) > walk->reading->trace->unpack_allowance)
			return error_set(err, EFBIG, "its records unpack to over %d times its size",
					 LIMIT_UNPACK_RATIO);
		apply_unpacked(walk);
	}
	return 0;
}

/* These two records are followed by data that their size leaves out. */
static int take_attachment(struct walk *walk, struct record record, struct error *err)
{
	const bool is_formats = record.type == RECORD_TRACING_DATA;
	const uint64_t stated = take_number(walk->reading, &record.body, is_formats ? 4 : 8);
	struct extent attached = extent_from(walk->reader.file, reader_offset(&walk->reader));

	if (stated > attached.size)
		trace_note_truncation(walk->reading->trace);
	attached.size = MIN(attached.size, stated);
	reader_seek(&walk->reader, reader_offset(&walk->reader) + attached.size);
	if (!is_formats)
		trace_count_skipped(walk->reading->trace, "blocks of a processor's own trace");
	return is_formats ? formats_add(walk->reading, attached, err) : 0;
}

static int visit(struct walk *walk, struct record record, struct error *err)
{
	switch (record.type) {
	case RECORD_COMPRESSED:
		return unpack(walk, record.body, err);
	case RECORD_COMPRESSED_PADDED:
		return unpack(walk,
			      take_bytes(&record.body, take_number(walk->reading, &record.body, 8)),
			      err);
	case RECORD_TRACING_DATA:
	case RECORD_HARDWARE_TRACE:
		return take_attachment(walk, record, err);
	default:
		apply(walk->reading, record);
		return 0;
	}
}

int records_collect(struct reading *reading, struct extent data, struct error *err)
{
	CLEANUP(walk_deinit) struct walk walk = { reading, .unpacked = g_byte_array_new() };
	struct reader *reader = &walk.reader;

	reader_init(reader, data);
	while (!reading->is_damaged && reader_fill(reader, HEAD_BYTES)) {
		const size_t size = record_size(reading, reader->rest);

		reading->is_damaged = size < HEAD_BYTES;
		if (reading->is_damaged || !reader_fill(reader, size))
			break;
		if (visit(&walk, take_record(reading, &reader->rest), err) < 0)
			return error_result(err);
	}
	if (reading->is_damaged) {
		trace_warn(reading->trace, "it is damaged; the records before that were read");
		trace_add_unplaced_gap(reading->trace, 0, GAP_DAMAGE);
	} else if (reader->rest.length || walk.unpacked->len) {
		trace_note_truncation(reading->trace);
	}
	return reader_check(reader, err);
}
