/* Unpacking into the trace's spool, which is where the limit on compression bombs is kept. */
#pragma once

#include "analysis/read/cursor.h"

enum packing {
	PACKING_ZLIB, /* or gzip */
	PACKING_ZSTD,
	PACKING_UTF16,
};

struct unpacker {
	struct trace *trace;
	enum packing packing;
	uint64_t consumed, produced;
	bool damaged; /* the last input was cut short or corrupt; what came before is kept */
	void *state;
};

/* Appends what `packed` holds to the spool. May be called again for another extent. */
int unpacker_run(struct unpacker *unpacker, struct extent packed, struct error *err);
void unpacker_deinit(struct unpacker *unpacker);

/* Appends the member of a zip archive that is a trace, and returns where it starts. */
int unpack_zip(struct trace *trace, struct extent file, uint64_t *start, struct error *err);

/* Whether a file that starts with `head` may be a trace, or hold one. */
bool input_is_recognised(struct span head);

enum {
	INPUT_HEAD_SIZE = 128 << 10
};
