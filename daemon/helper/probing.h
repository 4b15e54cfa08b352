/*
 * The operations that put probes into other people's files. The daemon never holds such a file: it
 * could open it again for writing.
 */
#pragma once

#include <limits.h>

#include "daemon/helper/parcel.h"
#include "daemon/helper/present_calls.h"

struct file_place {
	int32_t pid;         /* that maps it; 0 for a path as the daemon sees it */
	uint64_t inode;      /* another file in its place is ESTALE */
	char path[PATH_MAX]; /* of a presenting library; empty for the process's program */
};

struct file_version {
	uint64_t device, inode, modified_ns, changed_ns;
};

struct found_calls {
	struct file_version version;
	uint16_t machine; /* as in ELF */
	uint8_t word_bytes;
	uint8_t may_be_unmounted;
	uint64_t offsets[PRESENT_CALL_COUNT]; /* 0 for one that it lacks; odd for Thumb code */
};

struct probe_order {
	struct file_place place;
	struct file_version version;
	uint64_t offset;
	char event[64], arguments[256];
};

int probing_find_calls(const struct parcel *request, struct parcel *answer);
int probing_define(const struct parcel *request, struct parcel *answer);
int probing_open_library(const struct parcel *request, struct parcel *answer);
int probing_hold_file(const struct parcel *request, struct parcel *answer);
int probing_write_probe(const struct parcel *request, struct parcel *answer);
