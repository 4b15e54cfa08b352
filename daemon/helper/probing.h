/*
 * The operations that put probes into other people's files. The daemon never holds such a file: it
 * could open it again for writing.
 */
#pragma once

#include <limits.h>

#include "daemon/helper/parcel.h"
#include "daemon/helper/present_calls.h"
#include "daemon/helper/programs.h"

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
int probing_hold_file(const struct parcel *request, struct parcel *answer);
int probing_write_probe(const struct parcel *request, struct parcel *answer);
