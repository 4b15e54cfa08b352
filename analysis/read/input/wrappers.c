/* What a trace may be inside: compression, an archive, or another encoding of its text. */
#include <errno.h>
#include <unicode/ucnv.h>

#include "analysis/read/input/input.h"
#include "analysis/read/unpack/unpack.h"
#include "common/util/scan.h"

struct wrapper {
	bool is_found, is_zip, is_one_stream;
	enum packing packing;
	const char *encoding;
	size_t skip;          /* bytes before the content proper */
	size_t added_returns; /* CRs that adb put before each LF */
};

static const struct {
	const char *magic;
	struct wrapper wrapper;
} magics[] = {
	{ "\x1f\x8b\x08", { true, .packing = PACKING_ZLIB } },
	{ "\x28\xb5\x2f\xfd", { true, .packing = PACKING_ZSTD } },
	{ "\x50\x2a\x4d\x18", { true, .packing = PACKING_ZSTD } }, /* pzstd's skippable frame */
	{ "PK\x03\x04", { true, .is_zip = true } },
};

static bool is_zlib_header(struct span bytes)
{
	return bytes.length >= 2 && bytes.data[0] == 0x78 &&
	       (0x7800 + (uint8_t)bytes.data[1]) % 31 == 0 && !(bytes.data[1] & 0x20);
}

static bool is_return(char c)
{
	return c == '\r';
}

/* atrace prints its progress, the line "TRACE:", and with -z a zlib stream, then maybe junk. */
static struct wrapper recognise_atrace(struct span head)
{
	const char *label = span_find(head, "TRACE:");
	struct span rest = label ? span_between(label + strlen("TRACE:"), span_end(head)) : head;
	const size_t returns = scan_while(&rest, is_return).length;

	if ((!label || scan_literal(&rest, "\n")) && is_zlib_header(rest))
		return (struct wrapper){ true, .is_one_stream = true, .packing = PACKING_ZLIB,
					 .skip = rest.data - head.data, .added_returns = returns };
	return (struct wrapper){ 0 };
}

static struct wrapper recognise(struct span head)
{
	UErrorCode status = U_ZERO_ERROR;
	int32_t mark_size;
	const char *encoding =
		ucnv_detectUnicodeSignature(head.data, (int32_t)head.length, &mark_size, &status);

	if (encoding)
		return (struct wrapper){ true, .packing = PACKING_UNICODE, .encoding = encoding,
					 .skip = mark_size };
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (span_starts_with(head, magics[i].magic))
			return magics[i].wrapper;
	return recognise_atrace(head);
}

bool input_is_wrapped(struct span head)
{
	return recognise(head).is_found;
}

bool input_is_recognised(struct span head)
{
	return input_is_wrapped(head) || input_format_of(head);
}

/* An old `adb shell` turns each LF into CRLF, and on Windows into CRCRLF, in binary data too. */
static int remove_returns(struct trace *trace, struct extent *file, size_t added, struct error *err)
{
	const uint64_t start = trace->spool.size;
	char block[64 * KIB];
	ssize_t got;

	for (uint64_t at = 0; (got = extent_read(file, at, block, sizeof(block))) > 0;) {
		size_t taken = got, kept = 0, line = 0;

		/* Leave the returns at a block's end to the next block, which has their LF. */
		while (got == sizeof(block) && got - taken < added && block[taken - 1] == '\r')
			taken--;
		for (size_t i = 0; i < taken; i++) {
			for (size_t n = 0; block[i] == '\n' && n < added; n++)
				kept -= kept > line && block[kept - 1] == '\r';
			block[kept++] = block[i];
			line = block[kept - 1] == '\n' ? kept : line;
		}
		if (spool_write(&trace->spool, block, kept, err) < 0)
			return error_result(err);
		at += taken;
	}
	return got < 0 ? error_errno(err, "reading")
		       : spool_extent(&trace->spool, start, file, err);
}

int input_unwrap(struct trace *trace, struct span head, struct extent *file, struct error *err)
{
	const struct wrapper found = recognise(head);
	CLEANUP(unpacker_deinit)
	struct unpacker unpacker = { trace, found.packing, found.encoding,
				     .is_one_stream = found.is_one_stream };
	uint64_t start;

	*file = extent_from(*file, found.skip);
	if (found.added_returns &&
	    remove_returns(trace, file, MIN(found.added_returns, 2), err) < 0)
		return error_result(err);
	start = trace->spool.size;
	if ((found.is_zip ? unpack_zip(&unpacker, *file, input_is_recognised, &start, err)
			  : unpacker_run(&unpacker, *file, err)) < 0)
		return error_result(err);
	if (unpacker.damaged && !unpacker.produced)
		return error_set(err, EINVAL,
				 "it is truncated or damaged, and nothing can be unpacked");
	if (unpacker.damaged) {
		trace_warn(trace, "it is truncated or damaged after %s of unpacked data",
			   format_size(trace->spool.size - start).text);
		/* A checksum fails at the end, wherever the fault is. */
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
	}
	return spool_extent(&trace->spool, start, file, err);
}
