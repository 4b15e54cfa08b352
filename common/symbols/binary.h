/* Finds the very file that a trace's mapping stands for, or its debug file, and reads its names. */
#pragma once

#include "common/symbols/table.h"
#include "common/trace/stack.h"

/* A `mapping` event. None of it is trusted. */
struct mapped_file {
	char *path;
	char build_id[2 * MAX_BUILD_ID_BYTES + 1];
	uint64_t inode, seen_realtime_ns;
	uint32_t tgid;
};

struct binary_search {
	const char *symfs; /* a copy of the device's root, or a folder of binaries; or NULL */
	bool same_boot;    /* the trace was recorded on this machine, since it last started */
};

enum binary_result {
	BINARY_FOUND,
	BINARY_MISSING,
	BINARY_CHANGED,    /* another file is in its place */
	BINARY_UNVERIFIED, /* a file is there, but the trace has no build id to check it by */
};

/* Adds its functions to `table`, by file offset, and fills in an empty `file->build_id`. */
enum binary_result binary_read_symbols(struct mapped_file *file, const struct binary_search *search,
				       struct symbol_table *table);

/* Why a file has no names, to follow its path; NULL for BINARY_FOUND. */
const char *binary_result_text(enum binary_result result);

/* Whether `boot_id`, of a `sampling` event, is that of the running kernel. */
bool is_this_boot(const char *boot_id);
