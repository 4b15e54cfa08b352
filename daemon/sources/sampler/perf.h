/* perf events and their rings. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

enum {
	PERF_THIS_THREAD = 0,
	PERF_ALL_THREADS = -1,
	PERF_ANY_CPU = -1,
	PERF_MAX_RECORD_BYTES = 1 << 16,
};

/* The `read_format` with which an event gives a struct perf_reading. */
#define PERF_READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct perf_reading {
	uint64_t count, enabled_ns, running_ns;
	uint64_t lost; /* with PERF_FORMAT_LOST */
};

/* Returns a descriptor, or -1 with errno set. */
int perf_open(const struct perf_event_attr *attr, int32_t tid, uint32_t cpu);
/* Whether that errno of perf_open() means that the machine has no such event. */
bool perf_is_unsupported(int code);
/* Gives the cause and the remedy for errno, after perf_open() failed at `action`. */
int perf_explain(const char *action, struct error *err);

/* Zeros if it cannot be read. */
struct perf_reading perf_read(int fd);
/* An event of all threads ends for good when its CPU goes offline, as in every suspend. */
bool perf_has_ended(int fd);

/* Zeroed, it is an empty ring. */
struct perf_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail; /* a copy of the struct can look ahead */
};

/* `size` is a power of two. Returns 0, or -1 with errno set. */
int perf_ring_map(struct perf_ring *ring, int fd, size_t size);
void perf_ring_unmap(struct perf_ring *ring);

/* Takes in what the kernel has written so far. */
void perf_ring_refresh(struct perf_ring *ring);
/* Copies from `offset` bytes into the next record. */
void perf_ring_copy(const struct perf_ring *ring, size_t offset, void *out, size_t size);
/* Reads the next record's header, or returns false. Adding its size to `tail` passes it. */
bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header);
/* Gives the space of the records that were passed back to the kernel. */
void perf_ring_release(const struct perf_ring *ring);
