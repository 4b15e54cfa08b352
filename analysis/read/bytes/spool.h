/* Files that are read at any offset, and the unnamed temporary ones that hold unpacked data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

/* Part of a file. It does not own `fd`. */
struct extent {
	int fd;
	uint64_t offset, size;
};

/* Reads from `at` within the extent. Returns fewer than `size` bytes only at its end, or -1. */
ssize_t extent_read(const struct extent *extent, uint64_t at, void *data, size_t size);

static inline struct extent extent_from(struct extent extent, uint64_t at)
{
	at = MIN(at, extent.size);
	return (struct extent){ extent.fd, extent.offset + at, extent.size - at };
}

struct spool {
	FILE *file; /* made by the first write */
	uint64_t size;
};

int spool_write(struct spool *spool, const void *data, size_t size, struct error *err);
/* Replaces what was written from `start` on by `size` zeros. */
int spool_blank(struct spool *spool, uint64_t start, size_t size, struct error *err);
/* Makes what was written from `start` on readable. */
int spool_extent(struct spool *spool, uint64_t start, struct extent *extent, struct error *err);
void spool_deinit(struct spool *spool);
