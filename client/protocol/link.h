/* Messages over a pair of descriptors. Calls block. Its user ignores SIGPIPE. */
#pragma once

#include <zstd.h>

#include "client/protocol/message.h"
#include "client/protocol/pulse.h"
#include "common/util/json.h"

struct link {
	int in, out; /* not owned */
	struct message_decoder decoder;
	ZSTD_CCtx *compressor; /* NULL where messages go as they are */
	struct pulse *pulse;   /* NULL within one machine; owned */
};

/* The most that a sender of bulk data puts in one message. */
enum {
	LINK_CHUNK_SIZE = 256 << 10
};

int link_enable_compression(struct link *link, struct error *err);
void link_deinit(struct link *link);

/* What to poll beside `in`, or -1. Once it is readable, link_read() fails. */
int link_silence_fd(const struct link *link);

/* These four fail with ECONNRESET when the other side is gone or silent. */
int link_write(struct link *link, const void *data, size_t size, struct error *err);
int link_send(struct link *link, const struct message *message, struct error *err);
int link_send_json(struct link *link, enum message_type type, uint8_t slot, json_object *value,
		   struct error *err);
/* Reads once, into the decoder. */
int link_read(struct link *link, struct error *err);

/* NULL unless the payload is JSON of that type. */
json_object *message_json(const struct message *message, json_type type);
