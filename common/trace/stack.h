/* The frames of a `sample` event, and what its `mapping` events say. See docs/trace-format.md. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
	FRAME_OFFSET_BITS = 48,
	MAX_MAPPING_ID = 0xffff,
	MAX_STACK_DEPTH = 127, /* the kernel's default limit */
	MAX_BUILD_ID_BYTES = 20,
	BOOT_ID_LENGTH = 36,
};

#define MAPPING_ANONYMOUS "[anon]"
#define MAPPING_VDSO "[vdso]"

static inline uint64_t frame_offset(uint64_t frame)
{
	return frame & ((UINT64_C(1) << FRAME_OFFSET_BITS) - 1);
}

static inline uint32_t frame_mapping(uint64_t frame)
{
	return frame >> FRAME_OFFSET_BITS;
}

static inline uint64_t frame_make(uint32_t mapping_id, uint64_t offset)
{
	return (uint64_t)mapping_id << FRAME_OFFSET_BITS | frame_offset(offset);
}

/* A stack may end with one of these, as the offset of a frame of mapping 0. */
enum stack_end {
	STACK_WHOLE = 1,
	STACK_BROKEN,      /* neither tables nor frame pointers led further */
	STACK_NOT_UNWOUND, /* the helper did not get to it, so only frame pointers were followed */
};

struct user_stack {
	uint32_t depth;
	bool cut_short, was_not_unwound;
	uint64_t frames[MAX_STACK_DEPTH]; /* innermost first */
};

/*
 * Reads a sample's `user_stack`, ready for looking up: a return address becomes an address inside
 * its call, and what a broken chain of frame pointers led to is left out.
 */
void user_stack_decode(struct user_stack *stack, const void *data, size_t size);

/* The warning for a trace with these counts, or NULL if it deserves none. */
const char *stacks_warning(uint64_t user_stacks, uint64_t cut_short, uint64_t not_unwound);

/* Writes 2 * size hexadecimal digits and a NUL. */
void build_id_format(char *text, const uint8_t *id, uint32_t size);
/* Returns how many bytes it wrote. */
size_t build_id_parse(const char *text, uint8_t id[MAX_BUILD_ID_BYTES]);

/* The running kernel's, or "" if it does not tell. */
void boot_id_read(char id[BOOT_ID_LENGTH + 1]);
