/* Another profiler's samples, imported as ringtap's own `sample` and `mapping` events. */
#pragma once

#include "analysis/read/import/import.h"
#include "common/trace/stack.h"

struct stack_import;

/* It adds nothing to a trace that turns out to have no samples and no kernel symbols. */
struct stack_import *stack_import_new(struct trace *trace, struct import *import);
/* `hz` may be 0, and the others "". */
void stack_import_finish(struct stack_import *stacks, uint32_t hz, const char *source,
			 const char *boot_id);
void stack_import_free(struct stack_import *stacks);

struct imported_file {
	struct span path;
	const char *build_id; /* hexadecimal, or "" */
	uint64_t inode, seen_realtime_ns;
	int32_t tgid;
};

/* The id for frame_make(); 0 past MAX_MAPPING_ID. */
uint32_t stack_import_file(struct stack_import *stacks, const struct imported_file *file);
/* A call site, or a kernel address, for a function that is known only by its name. */
uint64_t stack_import_function(struct stack_import *stacks, uint32_t file, struct span name);
uint64_t stack_import_kernel_function(struct stack_import *stacks, struct span name);

struct imported_sample {
	uint64_t ts_ns;
	uint32_t cpu;
	int32_t tid, tgid;
	struct span event; /* what was sampled, where a trace has several */
	bool is_flat;      /* no callers were asked for */
	size_t kernel_depth, user_depth;
	uint64_t kernel[MAX_STACK_DEPTH], user[MAX_STACK_DEPTH]; /* innermost first */
};

/* Appends a caller, unless the stack is full. */
static inline void imported_sample_push(struct imported_sample *sample, bool is_kernel,
					uint64_t frame)
{
	size_t *depth = is_kernel ? &sample->kernel_depth : &sample->user_depth;

	if (*depth < MAX_STACK_DEPTH)
		(is_kernel ? sample->kernel : sample->user)[(*depth)++] = frame;
}

/* It may change the sample's stacks. */
void stack_import_sample(struct stack_import *stacks, struct imported_sample *sample);
