/* What a scan needs from the header of a trace.dat version 6 in our own byte order. */
#pragma once

#include "common/trace/page.h"

enum sampler_event {
	SAMPLER_SAMPLE,
	SAMPLER_SAMPLING,
	SAMPLER_MAPPING,
	SAMPLER_EVENT_COUNT,
};

enum sampler_field {
	SAMPLE_USER_STACK,
	SAMPLING_BOOT_ID,
	MAPPING_ID,
	MAPPING_TGID,
	MAPPING_INODE,
	MAPPING_SEEN,
	MAPPING_BUILD_ID,
	MAPPING_PATH,
	SAMPLER_FIELD_COUNT,
};

struct dat_field {
	uint32_t offset, size; /* 0 if the file does not describe it */
	bool dynamic;
};

struct dat_header {
	struct page_layout layout;
	uint32_t cpu_count;
	uint32_t event_ids[SAMPLER_EVENT_COUNT]; /* 0 if the file has no such event */
	struct dat_field fields[SAMPLER_FIELD_COUNT];
	uint64_t samples_offset; /* of that buffer's CPU table, or 0 */
};

enum dat_header_result {
	DAT_HEADER_READ,
	DAT_HEADER_INCOMPLETE,
	DAT_HEADER_FOREIGN,
};

enum dat_header_result dat_header_parse(const uint8_t *data, size_t size,
					struct dat_header *header);
