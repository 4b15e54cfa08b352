/* The columns of one line of ftrace text, as any kernel or `trace-cmd report` writes them. */
#pragma once

#include "analysis/read/event.h"

/* What ringtap's text export adds for other programs, and the reader takes away again. */
#define TEXT_UNKNOWN_COMM "<filtered>" /* of tid 0, in switches that bound filtered time */
#define TEXT_FREE_MARKER "I|0|"        /* makes any text an instant in atrace's syntax */

struct text_line {
	struct span instance, comm, name, body;
	int32_t tid, tgid; /* tgid is 0 if it is not given */
	uint32_t cpu;
	uint8_t flags, preempt_count;
	uint64_t ts_ns;
	bool counts_ticks; /* the time is a plain number, of a clock whose rate is not given */
};

/* Returns false if it is not an event. A marker gets the name "print" and its text as the body. */
bool text_line_parse(struct span text, struct text_line *line);

/* Whether it only looks like an event: the last of a page of 2012, or an added switch. */
bool text_line_is_dummy(const struct text_line *line);

/* "CPU:1 [LOST 5 EVENTS]", or trace-cmd's form of it. `lost` is 0 where no number is given. */
bool text_loss_parse(struct span text, uint32_t *cpu, uint64_t *lost);

/* Digits with an optional fraction, times `unit`, which is a power of ten. */
bool scan_decimal(struct span *rest, uint64_t unit, uint64_t *value);
