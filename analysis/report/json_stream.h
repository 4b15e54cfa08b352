/* Prints what json_print() would, piece by piece, so that a long report is never held whole. */
#pragma once

#include <stdio.h>

#include "common/util/json.h"

/* Set `out`, and leave the rest zero. */
struct json_stream {
	FILE *out;
	unsigned int depth;
	bool has_items; /* the innermost open object or array does */
};

/* A `key` is printed as it is. It is NULL in an array, and for the outermost value. */

/* `bracket` is one of {, [, } and ]. */
void json_stream_open(struct json_stream *stream, const char *key, char bracket);
void json_stream_close(struct json_stream *stream, char bracket);
/* These two release what they are given. */
void json_stream_put(struct json_stream *stream, const char *key, struct json_object *value);
void json_stream_put_members(struct json_stream *stream, struct json_object *object);
