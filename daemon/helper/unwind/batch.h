/* Samples on their way through the helper, in memory that it shares with the daemon. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "common/trace/stack.h"

enum {
	BATCH_SAMPLES = 64,
	BATCH_RANGES = 1 << 14,
	BATCH_PATH_BYTES = 1 << 20,
	/* pixman alone keeps 24 KiB of scanlines on the stack. */
	MAX_STACK_BYTES = 32 << 10,
	MAX_REGISTERS = 33,
};

/* The `sample_regs_user` to ask for; 0 where nothing is unwound. machine.c knows their order. */
#if defined(__x86_64__)
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#elif defined(__aarch64__)
#define SAMPLED_REGISTERS UINT64_C(0x1ffffffff)
#elif defined(__arm__)
#define SAMPLED_REGISTERS UINT64_C(0xffff)
#else
#define SAMPLED_REGISTERS UINT64_C(0)
#endif

/* Executable memory of one process. */
struct batch_range {
	uint64_t start, end;
	uint64_t bias;   /* an address plus this is an offset in the file */
	uint64_t serial; /* no other file of this capture has it */
	uint64_t inode;
	uint32_t path; /* an offset into `paths` */
};

struct batch_sample {
	/* From the daemon. */
	int32_t pid;
	bool is_32_bit;
	uint32_t first_range, range_count; /* in order of address */
	uint32_t stack_size;
	uint64_t registers[MAX_REGISTERS];
	uint32_t chain_depth; /* what the kernel found by frame pointers; at least 1 */
	uint64_t chain[MAX_STACK_DEPTH];
	/* From the helper, which is not trusted. */
	uint32_t depth, is_whole;
	uint64_t addresses[MAX_STACK_DEPTH - 1];

	uint8_t stack[MAX_STACK_BYTES];
};

struct batch {
	uint32_t sample_count;
	atomic_uint done_count; /* the helper's */
	struct batch_sample samples[BATCH_SAMPLES];
	struct batch_range ranges[BATCH_RANGES];
	char paths[BATCH_PATH_BYTES];
};
