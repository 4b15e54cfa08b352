/* FtraceEventBundle.CompactSched: switches and wake-ups as columns, in a sixth of the bytes. */
#pragma once

#include "analysis/export/perfetto/proto.h"

enum {
	COMPACT_RECENT_NAMES = 128,
	TASK_NAME_SIZE = 16,
};

/* A thread's name as the kernel keeps it. */
struct thread_name {
	char text[TASK_NAME_SIZE];
	uint8_t length;
};

static inline bool thread_name_is(const struct thread_name *name, struct span text)
{
	return name->length == text.length && memcmp(name->text, text.data, text.length) == 0;
}

/* A longer `text` is cut, and so will not match. */
static inline void thread_name_set(struct thread_name *name, struct span text)
{
	name->length = MIN(text.length, sizeof(name->text));
	memcpy(name->text, text.data, name->length);
}

/* The thread that is switched in, or woken. */
struct compact_thread {
	int32_t tid, priority;
	struct span name;
};

/* Start from zeroes. Rows of each kind must come in order of time. */
struct compact {
	size_t rows;
	/* Private. */
	struct proto fields[COMPACT_FIELDS]; /* by number */
	uint64_t switch_ns, waking_ns;
	uint32_t name_count;
	struct {
		struct thread_name name;
		uint32_t number; /* from 1 */
	} recent[COMPACT_RECENT_NAMES];
};

void compact_deinit(struct compact *compact);
void compact_add_switch(struct compact *compact, uint64_t ts_ns, uint64_t prev_state,
			const struct compact_thread *next);
void compact_add_waking(struct compact *compact, uint64_t ts_ns,
			const struct compact_thread *thread, uint32_t target_cpu,
			uint8_t common_flags);
/* Writes the rows as a message, and forgets them. */
void compact_move(struct compact *compact, struct proto *out, uint32_t field);
