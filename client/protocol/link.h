/* Frames over a pair of blocking descriptors. Its user ignores SIGPIPE. */
#pragma once

#include <zstd.h>

#include "client/protocol/frame.h"
#include "common/util/json.h"

struct link {
	int in, out; /* not owned */
	struct frame_decoder decoder;
	ZSTD_CCtx *compressor; /* NULL where frames go as they are */
};

/* The most that a sender of bulk data puts in one frame. */
enum {
	LINK_CHUNK_SIZE = 256 << 10
};

int link_enable_compression(struct link *link, struct error *err);
void link_deinit(struct link *link);

/* These three fail with ECONNRESET when the other side is gone. */
int link_send(struct link *link, const struct frame *frame, struct error *err);
int link_send_json(struct link *link, enum frame_type type, uint8_t slot, json_object *value,
		   struct error *err);
/* Reads once, into the decoder. */
int link_read(struct link *link, struct error *err);

/* NULL unless the payload is JSON of that type. */
json_object *frame_json(const struct frame *frame, json_type type);
