/*
 * What the client and the agent say to each other. The agent begins with a hello line, which a
 * login shell's banner may precede:
 *
 *     NUL "ringtap-link " PROTOCOL " " VERSION LF
 *
 * Before it, the shell of a device without ringtap may say lines of its own:
 *
 *     NUL "ringtap-link shell " TEXT LF
 *
 * Messages follow in both directions: type, flags, process slot and a zero (a byte each), the
 * payload's length (32 bits, little-endian), and the payload.
 *
 * Host and device are upgraded apart. An agent answers an unknown type with MESSAGE_ERROR and a
 * client skips one, so additions need no new protocol number; any other change does.
 *
 * The decoder does no I/O and trusts nothing in its input.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"

#define HELLO_MAGIC "\0ringtap-link "

enum {
	LINK_PROTOCOL = 1,
	MESSAGE_HEADER_SIZE = 8,
	MESSAGE_MAX_PAYLOAD = 16 << 20, /* before and after compression */
	MESSAGE_COMPRESSED = 1, /* flag: the payload is one zstd frame that states its size */
	MAX_BANNER = 1 << 20,
	PROCESS_SLOTS = 8,
};

enum message_type {
	/* From the client. All but RESUME and KILL get MESSAGE_REPLY or MESSAGE_ERROR. */
	MESSAGE_CALL = 1,   /* a marshalled D-Bus method call */
	MESSAGE_SPAWN = 2,  /* JSON: a spawn_request */
	MESSAGE_RESUME = 3, /* lets a held process run */
	MESSAGE_KILL = 4,   /* one byte: SIGHUP, SIGINT, SIGKILL or SIGTERM, alike on every Linux */
	MESSAGE_KEEP = 5,   /* JSON: a keep_request */
	/* A keep_request that has only a name. The reply is a kept_status. */
	MESSAGE_FIND_KEPT = 6,
	MESSAGE_FETCH_KEPT = 7, /* and data follows */
	MESSAGE_RELEASE_KEPT = 8,
	/* From the agent */
	MESSAGE_REPLY = 64, /* JSON: the array of results. A descriptor is null, and data follows */
	MESSAGE_ERROR = 65, /* JSON [D-Bus error name, message] */
	MESSAGE_DATA = 66,  /* the next part of a trace */
	MESSAGE_END = 67,   /* JSON [warnings...]: the trace is whole. Else MESSAGE_ERROR comes */
	MESSAGE_SIGNAL = 68, /* JSON [member, arguments...] */
	MESSAGE_STDOUT = 69,
	MESSAGE_STDERR = 70,
	MESSAGE_EXITED = 71, /* one byte: the status, as a shell gives it */
	/* Empty. It follows the hello, and only then may the client send it too. See pulse.h. */
	MESSAGE_BEAT = 73,
	MESSAGE_SHELL = 74, /* never sent: the decoder's name for the TEXT of a shell's line */
};

/* The member of a MESSAGE_SIGNAL that the agent sends when it loses the daemon. */
#define SIGNAL_DAEMON_GONE "DaemonGone"

struct message {
	uint8_t type;
	uint8_t slot; /* below PROCESS_SLOTS */
	const void *data;
	size_t size;
};

/* Start from zeroes; a client also sets `awaits_hello`. */
struct message_decoder {
	bool awaits_hello;
	size_t banner_size;
	uint8_t *buffer;
	size_t start, end, capacity;
	uint8_t *unpacked;
};

int message_decoder_feed(struct message_decoder *decoder, const void *data, size_t size,
			 struct error *err);
/* Returns 1 with a message that lasts until the decoder's next use, or 0 if it needs more input. */
int message_decoder_next(struct message_decoder *decoder, struct message *message,
			 struct error *err);
void message_decoder_deinit(struct message_decoder *decoder);
