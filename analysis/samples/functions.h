/* Private to samples/: which function a frame is in. */
#pragma once

#include "analysis/samples/samples.h"
#include "common/symbols/binary.h"

struct functions;

struct functions *functions_new(struct trace *trace, const char *symfs);
void functions_free(struct functions *functions);

void functions_set_boot_id(struct functions *functions, const char *boot_id);
/* Copies `file`. The first word on an id stands. */
void functions_add_mapping(struct functions *functions, uint32_t id,
			   const struct mapped_file *file);

/* Of a frame from user_stack_decode(): its function, those inlined into that, and then NULL. */
const struct code_function *const *functions_find_user(struct functions *functions, uint64_t frame);
const struct code_function *functions_find_kernel(struct functions *functions, uint64_t address);

size_t functions_count(const struct functions *functions);
const struct code_function *functions_at(const struct functions *functions, size_t index);
