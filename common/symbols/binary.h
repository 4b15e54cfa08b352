/* Finds the very file that a trace's mapping stands for, or its debug file, and reads its names. */
#pragma once

#include "common/symbols/names.h"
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
	bool asks_servers; /* those of $DEBUGINFOD_URLS, for a debug file that is not here */
};

enum binary_result {
	BINARY_FOUND,
	BINARY_MISSING,
	BINARY_CHANGED,    /* another file is in its place */
	BINARY_UNVERIFIED, /* a file is there, but the trace has no build id to check it by */
};

struct binary;

/* Fills in an empty `file->build_id`. Ends the program when memory runs out, as a table does. */
struct binary *binary_open(struct mapped_file *file, const struct binary_search *search);
void binary_close(struct binary *binary);
DEFINE_CLEANUP(struct binary *, binary_close)

enum binary_result binary_result(const struct binary *binary);
/* What it has of that kind at a file offset, or NULL. It lasts until the next call for that kind.
 */
const struct symbol *binary_find(struct binary *binary, enum name_kind kind, uint64_t offset);

/* Why a file has no names, to follow its path; NULL for BINARY_FOUND. */
const char *binary_result_text(enum binary_result result);

/* Whether `boot_id`, of a `sampling` event, is that of the running kernel. */
bool is_this_boot(const char *boot_id);
