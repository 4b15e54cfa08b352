#include "analysis/read/unpack/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <unicode/ucnv.h>
#include <zstd.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
	BLOCK = 64 << 10,
	STREAM_HEADER = 8,    /* after this much, a codec knows whether a stream begins */
	MAX_AFTERWORD = 1024, /* of padding, or a shell's prompt, after the last whole stream */
};

struct flow {
	const char *in;
	char *out;
	size_t in_left, out_left;
};

enum progress {
	PROGRESS_MIDWAY,
	PROGRESS_WHOLE, /* the input may end here */
	PROGRESS_CORRUPT,
};

static int keep(struct unpacker *unpacker, const void *data, size_t size, struct error *err)
{
	struct trace *trace = unpacker->trace;

	unpacker->produced += size;
	if (unpacker->produced > LIMIT_UNPACK_FREE + LIMIT_UNPACK_RATIO * unpacker->consumed ||
	    trace->spool.size + size > trace->unpack_allowance)
		return error_set(
			err, EFBIG,
			"it unpacks to over %s plus %d times its size, which is the limit; "
			"if it is a real trace, unpack it first",
			format_size(LIMIT_UNPACK_FREE).text, LIMIT_UNPACK_RATIO);
	return spool_write(&trace->spool, data, size, err);
}

static void *zlib_start(const struct unpacker *unpacker)
{
	enum {
		DETECT_HEADER = 32
	};
	void *state = unpacker->state;

	if (state) {
		inflateReset(state);
		return state;
	}
	state = g_new0(z_stream, 1);
	inflateInit2((z_stream *)state, MAX_WBITS + DETECT_HEADER);
	return state;
}

static enum progress zlib_step(void *state, struct flow *flow)
{
	z_stream *stream = state;
	int result;

	stream->next_in = (const Bytef *)flow->in;
	stream->avail_in = flow->in_left;
	stream->next_out = (Bytef *)flow->out;
	stream->avail_out = flow->out_left;
	result = inflate(stream, Z_NO_FLUSH);
	*flow = (struct flow){ (const char *)stream->next_in, (char *)stream->next_out,
			       stream->avail_in, stream->avail_out };
	if (result == Z_STREAM_END) {
		inflateReset(stream);
		return PROGRESS_WHOLE;
	}
	return result == Z_OK || result == Z_BUF_ERROR ? PROGRESS_MIDWAY : PROGRESS_CORRUPT;
}

static void zlib_end(void *state)
{
	inflateEnd(state);
	g_free(state);
}

static void *zstd_start(const struct unpacker *unpacker)
{
	void *state = unpacker->state;

	if (!state)
		return ZSTD_createDCtx();
	ZSTD_DCtx_reset(state, ZSTD_reset_session_only);
	return state;
}

static enum progress zstd_step(void *state, struct flow *flow)
{
	ZSTD_inBuffer in = { flow->in, flow->in_left, 0 };
	ZSTD_outBuffer out = { flow->out, flow->out_left, 0 };
	size_t result = ZSTD_decompressStream(state, &out, &in);

	*flow = (struct flow){ flow->in + in.pos, flow->out + out.pos, in.size - in.pos,
			       out.size - out.pos };
	return ZSTD_isError(result) ? PROGRESS_CORRUPT : result ? PROGRESS_MIDWAY : PROGRESS_WHOLE;
}

static void zstd_end(void *state)
{
	ZSTD_freeDCtx(state);
}

struct transcoder {
	UConverter *from, *to;
	UChar pivot[KIB], *pivot_next, *pivot_end;
};

static void *unicode_start(const struct unpacker *unpacker)
{
	struct transcoder *coder = g_new(struct transcoder, 1);
	UErrorCode status = U_ZERO_ERROR;

	coder->from = ucnv_open(unpacker->encoding, &status);
	coder->to = ucnv_open("UTF-8", &status);
	coder->pivot_next = coder->pivot_end = coder->pivot;
	return coder;
}

static enum progress unicode_step(void *state, struct flow *flow)
{
	struct transcoder *coder = state;
	const char *const in_end = flow->in + flow->in_left;
	const char *const out_end = flow->out + flow->out_left;
	UErrorCode status = U_ZERO_ERROR;

	ucnv_convertEx(coder->to, coder->from, &flow->out, out_end, &flow->in, in_end, coder->pivot,
		       &coder->pivot_next, &coder->pivot_end,
		       coder->pivot + ARRAY_SIZE(coder->pivot), false, false, &status);
	flow->in_left = in_end - flow->in;
	flow->out_left = out_end - flow->out;
	if (status == U_BUFFER_OVERFLOW_ERROR)
		return PROGRESS_MIDWAY;
	return U_SUCCESS(status) ? PROGRESS_WHOLE : PROGRESS_CORRUPT;
}

static void unicode_end(void *state)
{
	struct transcoder *coder = state;

	ucnv_close(coder->from);
	ucnv_close(coder->to);
	g_free(coder);
}

static const struct {
	void *(*start)(const struct unpacker *unpacker);
	enum progress (*step)(void *state, struct flow *flow);
	void (*end)(void *state);
} codecs[] = {
	[PACKING_ZLIB] = { zlib_start, zlib_step, zlib_end },
	[PACKING_ZSTD] = { zstd_start, zstd_step, zstd_end },
	[PACKING_UNICODE] = { unicode_start, unicode_step, unicode_end },
};

int unpacker_run(struct unpacker *unpacker, struct extent packed, struct error *err)
{
	char in[BLOCK], out[BLOCK];
	struct flow flow = { .in = in };
	enum progress progress = PROGRESS_MIDWAY;
	uint64_t left_at_whole = packed.size;
	bool output_since_whole = true, refill = true;

	unpacker->state = codecs[unpacker->packing].start(unpacker);
	if (!unpacker->state)
		return error_errno(err, "preparing to unpack");
	while (progress != PROGRESS_CORRUPT) {
		ssize_t got = refill ? extent_read(&packed, 0, in, BLOCK) : (ssize_t)flow.in_left;
		size_t taken, made;

		if (got < 0)
			return error_errno(err, "reading");
		flow = (struct flow){ refill ? in : flow.in, out, got, BLOCK };
		progress = codecs[unpacker->packing].step(unpacker->state, &flow);
		taken = got - flow.in_left;
		made = BLOCK - flow.out_left;
		packed = extent_from(packed, taken);
		unpacker->consumed += taken;
		if (keep(unpacker, out, made, err) < 0)
			return error_result(err);
		output_since_whole = progress != PROGRESS_WHOLE && (output_since_whole || made);
		if (progress == PROGRESS_WHOLE)
			left_at_whole = packed.size;
		if (progress == PROGRESS_WHOLE && unpacker->is_one_stream)
			left_at_whole = 0;
		if ((refill && !taken && !made) || (unpacker->is_one_stream && !left_at_whole))
			break;
		refill = !flow.in_left || !taken;
	}
	unpacker->damaged = output_since_whole || left_at_whole > MAX_AFTERWORD ||
			    (progress == PROGRESS_MIDWAY && left_at_whole >= STREAM_HEADER);
	return 0;
}

void unpacker_deinit(struct unpacker *unpacker)
{
	if (unpacker->state)
		codecs[unpacker->packing].end(TAKE(unpacker->state));
}

struct zip_input {
	struct extent rest;
	struct unpacker *unpacker;
	char block[BLOCK], head[INPUT_HEAD_SIZE];
};

static la_ssize_t read_zip(UNUSED struct archive *archive, void *context, const void **data)
{
	struct zip_input *input = context;
	ssize_t got = extent_read(&input->rest, 0, input->block, BLOCK);

	input->rest = extent_from(input->rest, MAX(got, 0));
	input->unpacker->consumed += MAX(got, 0);
	*data = input->block;
	return got;
}

/* In small steps at first, since a step that fails gives nothing. */
static size_t read_head(struct archive *archive, char *head, bool *damaged)
{
	size_t size = 0;
	la_ssize_t got = 1;

	while (size < INPUT_HEAD_SIZE && got > 0) {
		got = archive_read_data(archive, head + size, MIN(4 * KIB, INPUT_HEAD_SIZE - size));
		size += MAX(got, 0);
	}
	*damaged = got < 0;
	return size;
}

/* A member that is no trace is spooled too: skipping it costs as much, and needs the same limit. */
static int copy_member(struct archive *archive, struct zip_input *input, size_t size,
		       struct error *err)
{
	while (size) {
		if (keep(input->unpacker, input->head, size, err) < 0)
			return error_result(err);
		size = input->unpacker->damaged
			       ? 0
			       : read_head(archive, input->head, &input->unpacker->damaged);
	}
	return 0;
}

DEFINE_CLEANUP(struct archive *, archive_read_free)

int unpack_zip(struct unpacker *unpacker, struct extent file, bool (*wants)(struct span head),
	       uint64_t *start, struct error *err)
{
	g_autofree struct zip_input *input = g_new(struct zip_input, 1);
	CLEANUP(archive_read_freep) struct archive *archive = archive_read_new();
	struct archive_entry *entry;

	input->rest = file;
	input->unpacker = unpacker;
	archive_read_support_format_zip_streamable(archive);
	if (archive_read_open(archive, input, NULL, read_zip, NULL) != ARCHIVE_OK)
		return error_set(err, EINVAL, "the zip archive is damaged");
	for (int i = 0; i < LIMIT_ZIP_MEMBERS; i++) {
		int result = archive_read_next_header(archive, &entry);
		struct span head = { input->head, 0 };
		bool wanted;

		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			break;
		if (archive_entry_is_encrypted(entry))
			return error_set(err, EINVAL,
					 "the zip archive is encrypted; unpack it first");
		head.length = read_head(archive, input->head, &input->unpacker->damaged);
		wanted = wants(head);
		*start = unpacker->trace->spool.size;
		if (copy_member(archive, input, head.length, err) < 0)
			return error_result(err);
		if (wanted)
			return 0;
	}
	return error_set(err, EINVAL, "the zip archive holds no trace");
}
