/*
 * What the client and the agent say to each other. The agent begins with a hello line, which a
 * login shell's banner may precede:
 *
 *     NUL "ringtap-link " PROTOCOL " " VERSION LF
 *
 * Frames follow in both directions: type, flags, process slot and a zero (a byte each), the
 * payload's length (32 bits, little-endian), and the payload.
 *
 * Host and device are upgraded apart. An agent answers an unknown type with FRAME_ERROR and a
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
	FRAME_HEADER_SIZE = 8,
	FRAME_MAX_PAYLOAD = 16 << 20, /* before and after compression */
	FRAME_COMPRESSED = 1,         /* flag: the payload is one zstd frame that states its size */
	MAX_BANNER = 1 << 20,
	PROCESS_SLOTS = 8,
};

enum frame_type {
	/* From the client. The first two are answered by FRAME_REPLY or FRAME_ERROR. */
	FRAME_CALL = 1,   /* a marshalled D-Bus method call */
	FRAME_SPAWN = 2,  /* JSON {"argv", "input", "hold", "foreground", "stdout_to_stderr"} */
	FRAME_RESUME = 3, /* lets a held process run */
	FRAME_KILL = 4,   /* one byte: SIGHUP, SIGINT, SIGKILL or SIGTERM, alike on every Linux */
	/* From the agent */
	FRAME_REPLY = 64,  /* JSON: the array of results. A descriptor is null, and data follows */
	FRAME_ERROR = 65,  /* JSON [D-Bus error name, message] */
	FRAME_DATA = 66,   /* the next part of a trace */
	FRAME_END = 67,    /* JSON [warnings...]: the trace is whole. Else FRAME_ERROR comes */
	FRAME_SIGNAL = 68, /* JSON [member, arguments...] */
	FRAME_STDOUT = 69,
	FRAME_STDERR = 70,
	FRAME_EXITED = 71, /* one byte: the status, as a shell gives it */
};

/* The member of a FRAME_SIGNAL that the agent sends when it loses the daemon. */
#define SIGNAL_DAEMON_GONE "DaemonGone"

struct frame {
	uint8_t type;
	uint8_t slot; /* below PROCESS_SLOTS */
	const void *data;
	size_t size;
};

/* Start from zeroes; a client also sets `awaits_hello`. */
struct frame_decoder {
	bool awaits_hello;
	size_t banner_size;
	uint8_t *buffer;
	size_t start, end, capacity;
	uint8_t *unpacked;
};

int frame_decoder_feed(struct frame_decoder *decoder, const void *data, size_t size,
		       struct error *err);
/* Returns 1 with a frame that lasts until the decoder's next use, or 0 if it needs more input. */
int frame_decoder_next(struct frame_decoder *decoder, struct frame *frame, struct error *err);
void frame_decoder_deinit(struct frame_decoder *decoder);
