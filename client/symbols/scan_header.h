/* What a scan needs from the header of a trace.dat version 6 in our own byte order. */
#pragma once

#include "common/trace/event_format.h"

struct sampler_formats {
	struct {
		uint16_t id; /* 0 if the file has no such event */
		struct event_field user_stack;
	} sample;
	struct {
		uint16_t id;
		struct event_field boot_id;
	} sampling;
	struct {
		uint16_t id;
		struct event_field number, tgid, inode, seen, build_id, path;
	} mapping;
};

struct scan_header {
	struct page_layout layout;
	uint32_t cpu_count;
	struct sampler_formats formats;
	uint64_t samples_offset; /* of that buffer's CPU table, or 0 */
};

enum scan_header_result {
	HEADER_READ,
	HEADER_INCOMPLETE,
	HEADER_FOREIGN,
};

enum scan_header_result scan_header_parse(struct span bytes, struct scan_header *header);
