/* Reading an extent from front to back through a buffer. */
#pragma once

#include "analysis/read/bytes/spool.h"
#include "common/util/span.h"

struct reader {
	struct extent file;
	struct span rest; /* buffered and not yet taken */
	uint64_t read_to;
	int failure; /* an errno; after one, the file seems to end */
	char *buffer;
};

void reader_init(struct reader *reader, struct extent file);
void reader_deinit(struct reader *reader);
void reader_seek(struct reader *reader, uint64_t offset);

static inline uint64_t reader_offset(const struct reader *reader)
{
	return reader->read_to - reader->rest.length;
}

/* Makes `rest` at least `size` long, up to LIMIT_LINE. Returns false if the file ends first. */
bool reader_fill(struct reader *reader, size_t size);
/* Moves to the next `text`. Returns false, at the file's end, if there is none. */
bool reader_find(struct reader *reader, const char *text);
/* Returns 0, or the failure that ended the reading. */
int reader_check(const struct reader *reader, struct error *err);

struct line {
	struct span text; /* without its CRs and LF; good until the reader is next used */
	uint64_t offset;
	bool too_long, unterminated; /* `text` is empty if it was too long */
};

/* Returns false at the end. */
bool reader_line(struct reader *reader, struct line *line);

/*
 * Appends text to the spool with the escapes of a JSON or JavaScript string undone. With
 * `to_quote`, it stops at a closing quote; without, it takes `text` to be whole. Takes what it used
 * from `text`, which leaves an escape that may be cut short.
 */
int unescape_to_spool(struct span *text, bool to_quote, struct spool *spool, struct error *err);
