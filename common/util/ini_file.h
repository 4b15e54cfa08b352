/*
 * INI files of one section, as people save them: any line ending, a byte-order mark, any letter
 * case, indentation, and a title above the header. The header itself may be left out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/util/error.h"

enum {
	INI_FILE_MAX_BYTES = 1 << 20
};

struct ini_schema {
	const char *section;
	/*
	 * `key` is in lower case, with '_' for '-'. `value` may be changed, and still has any
	 * comment that follows it. Fails with ENOENT for a key that it does not know.
	 */
	int (*set)(void *context, const char *key, char *value, struct error *err);
};

/* Errors are EINVAL and begin "NAME:LINE: ". */
int ini_text_parse(const char *name, const char *text, size_t size, const struct ini_schema *schema,
		   void *context, struct error *err);
/* `path` is relative to the directory `dir`, which may be AT_FDCWD. */
int ini_file_parse(int dir, const char *path, const struct ini_schema *schema, void *context,
		   struct error *err);

/* Cuts a trailing comment, " ; ..." or " # ...", and quotes around the rest. Returns the rest. */
char *ini_value_bare(char *value);
