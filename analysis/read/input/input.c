/* Telling what a file is by its content, and peeling its wrappers. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/read/text/line.h"
#include "analysis/read/unpack/unpack.h"
#include "common/util/scan.h"

enum content {
	CONTENT_UNKNOWN,
	CONTENT_DAT,
	CONTENT_TEXT,
	CONTENT_JSON,
	CONTENT_HTML,
	CONTENT_GZIP,
	CONTENT_ZSTD,
	CONTENT_UTF16,
	CONTENT_ZIP,
	CONTENT_ATRACE,
};

static const struct {
	const char *magic;
	enum content content;
} magics[] = {
	{ "\x17\x08\x44tracing", CONTENT_DAT },
	{ "\x1f\x8b\x08", CONTENT_GZIP },
	{ "\x28\xb5\x2f\xfd", CONTENT_ZSTD },
	{ "\x50\x2a\x4d\x18", CONTENT_ZSTD }, /* a skippable frame, with which pzstd starts */
	{ "PK\x03\x04", CONTENT_ZIP },
	{ "\xff\xfe", CONTENT_UTF16 },
	{ "\xfe\xff", CONTENT_UTF16 },
};

struct recognition {
	enum content content;
	size_t skip;          /* bytes before the content proper */
	size_t added_returns; /* CRs that adb put before each LF */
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

/* atrace prints its progress, the line "TRACE:", and with -z a zlib stream. */
static struct recognition recognise_atrace(struct span head)
{
	const char *label = span_find(head, "TRACE:");
	struct span rest = label ? span_between(label + strlen("TRACE:"), span_end(head)) : head;
	const size_t returns = scan_while(&rest, is_return).length;

	if ((!label || scan_literal(&rest, "\n")) && is_zlib_header(rest))
		return (struct recognition){ CONTENT_ATRACE, rest.data - head.data, returns };
	return (struct recognition){ CONTENT_UNKNOWN, 0, 0 };
}

static bool is_chrome_json(struct span text)
{
	if (scan_literal(&text, "{"))
		return scan_blanks(&text), span_starts_with(text, "\"") &&
						   !span_find(text, "\"linux-perf-json-version\"");
	return scan_literal(&text, "[") &&
	       (scan_blanks(&text), span_starts_with(text, "{") || span_starts_with(text, "]"));
}

static bool is_html(struct span text)
{
	static const char *const starts[] = { "<!doctype", "<html", "<head", "<script", "<!--" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (text.length >= strlen(starts[i]) &&
		    g_ascii_strncasecmp(text.data, starts[i], strlen(starts[i])) == 0)
			return true;
	return false;
}

static bool has_trace_line(struct span text)
{
	struct text_line line;

	while (text.length) {
		struct span candidate = scan_until(&text, '\n');

		if (span_starts_with(candidate, "# tracer:") || text_line_parse(candidate, &line))
			return true;
	}
	return false;
}

static struct recognition recognise(struct span head)
{
	const struct recognition atrace = recognise_atrace(head);
	struct span text = head;
	size_t skip;

	for (size_t i = 0; i < ARRAY_SIZE(magics); i++)
		if (span_starts_with(head, magics[i].magic))
			return (struct recognition){ .content = magics[i].content };
	if (atrace.content)
		return atrace;
	scan_literal(&text, "\xef\xbb\xbf");
	skip = text.data - head.data;
	scan_blanks(&text);
	return (struct recognition){ is_chrome_json(text)   ? CONTENT_JSON
				     : is_html(text)        ? CONTENT_HTML
				     : has_trace_line(text) ? CONTENT_TEXT
							    : CONTENT_UNKNOWN,
				     skip, 0 };
}

bool input_is_recognised(struct span head)
{
	return recognise(head).content != CONTENT_UNKNOWN;
}

static int refuse(struct span head, struct error *err)
{
	if (head.length == 0)
		return error_set(err, EINVAL, "it is empty");
	if (span_starts_with(head, "PERFILE2"))
		return error_set(err, EINVAL,
				 "it is a perf.data file, which ringtap does not read");
	if (span_starts_with(head, "\xfd"
				   "7zXZ") ||
	    span_starts_with(head, "BZh"))
		return error_set(err, EINVAL, "it is packed with xz or bzip2; unpack it first");
	if (head.data[0] == '\n' && memchr(head.data, 0, head.length))
		return error_set(
			err, EINVAL,
			"it looks like a Perfetto trace, which ringtap writes but does not read");
	return error_set(err, EINVAL,
			 "it is not a trace.dat, ftrace text, systrace HTML or Chrome JSON, nor "
			 "one of those in gzip, zstd or zip");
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

static int unwrap(struct trace *trace, struct recognition found, struct extent *file,
		  struct error *err)
{
	CLEANUP(unpacker_deinit)
	struct unpacker unpacker = {
		.trace = trace,
		.packing = found.content == CONTENT_ZSTD    ? PACKING_ZSTD
			   : found.content == CONTENT_UTF16 ? PACKING_UTF16
							    : PACKING_ZLIB,
	};
	uint64_t start;

	if (found.added_returns &&
	    remove_returns(trace, file, MIN(found.added_returns, 2), err) < 0)
		return error_result(err);
	start = trace->spool.size;
	if ((found.content == CONTENT_ZIP ? unpack_zip(trace, *file, &start, err)
					  : unpacker_run(&unpacker, *file, err)) < 0)
		return error_result(err);
	if (unpacker.damaged && !unpacker.produced)
		return error_set(err, EINVAL,
				 "it is truncated or damaged, and nothing can be unpacked");
	if (unpacker.damaged)
		trace_warn(trace, "it is truncated or damaged after %s of unpacked data",
			   format_size(unpacker.produced).text);
	return spool_extent(&trace->spool, start, file, err);
}

static bool has_only_returns(struct span head)
{
	head = span_trim(head);
	return !span_find(head, "\n") && span_find(head, "\r");
}

static int open_content(struct trace *trace, struct extent file, struct error *err)
{
	g_autofree char *head = g_malloc(INPUT_HEAD_SIZE);

	for (int wrappers = 0; wrappers <= LIMIT_WRAPPERS; wrappers++) {
		const ssize_t got = extent_read(&file, 0, head, INPUT_HEAD_SIZE);
		struct recognition found;

		if (got < 0)
			return error_errno(err, "reading");
		found = recognise((struct span){ head, got });
		file = extent_from(file, found.skip);
		if ((found.content == CONTENT_TEXT || found.content == CONTENT_HTML) &&
		    has_only_returns((struct span){ head, got }))
			return error_set(
				err, EINVAL,
				"its lines end in CR alone; change that with tr '\\r' '\\n'");
		switch (found.content) {
		case CONTENT_UNKNOWN:
			return refuse((struct span){ head, got }, err);
		case CONTENT_DAT:
			return dat_open(trace, file, err);
		case CONTENT_TEXT:
			return text_open(trace, file, err);
		case CONTENT_JSON:
			return chrome_open(trace, file, err);
		case CONTENT_HTML:
			return html_open(trace, file, err);
		default:
			if (wrappers < LIMIT_WRAPPERS && unwrap(trace, found, &file, err) < 0)
				return error_result(err);
		}
	}
	return error_set(err, EINVAL, "it is packed more than %d times over", LIMIT_WRAPPERS);
}

/* A pipe can be read only once. One that starts as no trace does may never end, so it is cut. */
static int spool_stream(struct trace *trace, struct extent *file, struct error *err)
{
	g_autofree char *block = g_malloc(INPUT_HEAD_SIZE);
	CLEANUP(fclosep) FILE *stream = fdopen(TAKE_FD(trace->fd), "r");
	size_t got;

	while (stream && (got = fread(block, 1, INPUT_HEAD_SIZE, stream)) > 0) {
		if (trace->spool.size == 0 && !input_is_recognised((struct span){ block, got }))
			return refuse((struct span){ block, got }, err);
		if (spool_write(&trace->spool, block, got, err) < 0)
			return error_result(err);
	}
	if (!stream || ferror(stream))
		return error_errno(err, "reading");
	return spool_extent(&trace->spool, 0, file, err);
}

int input_open(struct trace *trace, const char *path, struct error *err)
{
	struct extent file = { 0 };
	struct stat status;

	trace->fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
				      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	if (trace->fd < 0 || fstat(trace->fd, &status) < 0)
		return error_set(err, errno, "%s", strerror(errno));
	if (S_ISDIR(status.st_mode))
		return error_set(err, EISDIR, "it is a folder");
	/* The files of tracefs claim to be empty. */
	if (S_ISREG(status.st_mode) && status.st_size > 0)
		file = extent_from((struct extent){ trace->fd, 0, status.st_size },
				   MAX(lseek(trace->fd, 0, SEEK_CUR), 0));
	else if (spool_stream(trace, &file, err) < 0)
		return error_result(err);
	trace->unpack_allowance = LIMIT_UNPACK_FREE + (LIMIT_UNPACK_RATIO + 1) * file.size;
	return open_content(trace, file, err);
}
