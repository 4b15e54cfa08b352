/* Messages over a pair of blocking descriptors. Its user ignores SIGPIPE. */
#pragma once

#include <zstd.h>

#include "client/protocol/message.h"
#include "common/util/json.h"

struct link {
	int in, out; /* not owned */
	struct message_decoder decoder;
	ZSTD_CCtx *compressor; /* NULL where messages go as they are */
};

/* The most that a sender of bulk data puts in one message. */
enum {
	LINK_CHUNK_SIZE = 256 << 10
};

int link_enable_compression(struct link *link, struct error *err);
void link_deinit(struct link *link);

/* These three fail with ECONNRESET when the other side is gone. */
int link_send(struct link *link, const struct message *message, struct error *err);
int link_send_json(struct link *link, enum message_type type, uint8_t slot, json_object *value,
		   struct error *err);
/* Reads once, into the decoder. */
int link_read(struct link *link, struct error *err);

/* NULL unless the payload is JSON of that type. */
json_object *message_json(const struct message *message, json_type type);
