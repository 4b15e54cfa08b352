/* Unpacking into the trace's spool, which is where the limit on compression bombs is kept. */
#pragma once

#include "analysis/read/cursor.h"

enum packing {
	PACKING_ZLIB, /* or gzip */
	PACKING_ZSTD,
	PACKING_UNICODE, /* text that starts with a byte order mark */
};

struct unpacker {
	struct trace *trace;
	enum packing packing;
	const char *encoding; /* of PACKING_UNICODE */
	bool is_one_stream;   /* whatever follows it is ignored */
	uint64_t consumed, produced;
	bool damaged; /* the last input was cut short or corrupt; what came before is kept */
	void *state;
};

/* Appends what `packed` holds to the spool. May be called again for another extent. */
int unpacker_run(struct unpacker *unpacker, struct extent packed, struct error *err);
void unpacker_deinit(struct unpacker *unpacker);

/* Appends the first member of a zip archive that `wants` takes, and returns where it starts. */
int unpack_zip(struct unpacker *unpacker, struct extent file, bool (*wants)(struct span head),
	       uint64_t *start, struct error *err);
