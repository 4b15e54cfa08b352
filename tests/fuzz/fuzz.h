/* What every fuzz target shares. */
#pragma once

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "common/util/output_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What must hold for any input. */
#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0                                                                     \
		     : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

struct fuzz_input {
	const uint8_t *data;
	size_t size;
};

/* At most `size` bytes. */
static inline struct fuzz_input fuzz_take(struct fuzz_input *input, size_t size)
{
	const struct fuzz_input taken = { input->data, MIN(size, input->size) };

	input->data += taken.size;
	input->size -= taken.size;
	return taken;
}

/* Little-endian, and filled up with zeros at the input's end. */
static inline uint64_t fuzz_number(struct fuzz_input *input, size_t size)
{
	const struct fuzz_input bytes = fuzz_take(input, size);
	uint64_t number = 0;

	for (size_t i = 0; i < bytes.size; i++)
		number |= (uint64_t)bytes.data[i] << 8 * i;
	return number;
}

/* A file in memory, which can be opened by its path. */
struct fuzz_file {
	int fd;
	char path[32];
};

static inline struct fuzz_file fuzz_file_new(const void *data, size_t size)
{
	struct fuzz_file file = { memfd_create("fuzz", MFD_CLOEXEC), "" };

	REQUIRE(file.fd >= 0 && write_all(file.fd, data, size) == 0);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

static inline void fuzz_file_deinit(struct fuzz_file *file)
{
	closep(&file->fd);
}
