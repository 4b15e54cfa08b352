/* Past these, a file is refused. docs/formats.md states them. */
#pragma once

#include "common/util/units.h"

/* A file may unpack to this much, plus LIMIT_UNPACK_RATIO times its own size. */
#define LIMIT_UNPACK_FREE (256 * MIB)
#define LIMIT_HEADER_BYTES (256 * MIB) /* formats, symbols and options together */
#define LIMIT_PAGE_MEMORY (256 * MIB)  /* one page for each CPU of each buffer */
#define LIMIT_PACKET (64 * MIB)        /* of Perfetto's, unpacked */
#define LIMIT_STATE_BYTES (256 * MIB)  /* Perfetto's tracks and interned data; perf's mappings */

enum {
	LIMIT_UNPACK_RATIO = 250,
	LIMIT_WRAPPERS = 4, /* archives inside archives */
	LIMIT_ZIP_MEMBERS = 4096,
	LIMIT_CPUS = 8192,
	LIMIT_BUFFERS = 256,
	LIMIT_STREAMS = 65536, /* CPUs times buffers */
	LIMIT_PAGE_SIZE = 8 << 20,
	LIMIT_OPTIONS = 65536,
	LIMIT_TYPES = 16384,
	LIMIT_FORMAT_BYTES = 1 << 20,
	LIMIT_FIELDS = 256,      /* of one type; further ones are left out */
	LIMIT_THREADS = 1 << 20, /* further ones stay unnamed */
	LIMIT_SYMBOLS = 4 << 20, /* further ones stay unnamed */
	LIMIT_LINE = 256 << 10,  /* a longer line is an odd line, and longer text is cut */
	LIMIT_JSON_DEPTH = 100,
	LIMIT_JSON_EVENT = 4 << 20, /* a larger one is skipped */
	LIMIT_WARNINGS = 32,
	LIMIT_SKIPPED_KINDS = 256, /* further ones are counted together */
};
