/*
 * Gathers samples, has the helper find their callers, and writes them. A helper that is slow or
 * gone holds nothing up: its samples keep the callers that the kernel found, and say so.
 */
#pragma once

#include "daemon/helper/unwind/batch.h"
#include "daemon/sources/sampler/spaces.h"

/* A sample as the kernel gave it. It points into the record. */
struct raw_sample {
	struct sample_place place;
	const uint64_t *kernel, *user, *registers; /* the last is NULL if there are none */
	uint32_t kernel_depth, user_depth;
	bool is_32_bit;
	const void *stack;
	uint32_t stack_size;
};

struct unwinding;

/* `has_time` tells whether the rings can stand a further wait. NULL when out of memory. */
struct unwinding *unwinding_new(const struct sampler_output *output, struct address_spaces *spaces,
				bool (*has_time)(void *context), void *context);
void unwinding_free(struct unwinding *unwinding);

void unwinding_add(struct unwinding *unwinding, const struct raw_sample *raw);
/* Writes all that was added. Call it before `spaces` change, and before writing anything else. */
void unwinding_flush(struct unwinding *unwinding);
