/*
 * Turns the events of the `samples` buffer into named call stacks and counter readings. Memory
 * grows with the number of distinct stacks, not with the number of samples.
 *
 * Functions, stacks and counters are interned and live as long as the struct samples. Their
 * `index` runs 0, 1, 2... in order of first use, for a consumer's own tables. Strings are any
 * bytes, and never NULL. Threads' names, and lost samples, come from the model.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"
#include "common/util/span.h"

struct event;
struct trace;
struct samples;

/* A program, a library, or the kernel. */
struct code_module {
	uint32_t index;
	const char *path;     /* on the device; "[kernel]", "[vdso]", "[anon]" or "[unknown]" */
	const char *name;     /* the last part of the path */
	const char *build_id; /* hexadecimal, or "" */
	const char *fault;    /* why it lacks names, to follow the path; NULL if it was found */
	bool kernel;
};

/* One without a name is "libfoo.so+0x1a40", or where its bounds are unknown "[libfoo.so]". */
struct code_function {
	uint32_t index;
	const char *name; /* demangled, without parameters */
	const struct code_module *module;
	bool named;
};

/* A node of the call tree. A caller's index is below those of its callees. */
struct call_stack {
	uint32_t index;
	uint32_t depth; /* 1 for an outermost function */
	const struct code_function *function;
	const struct call_stack *caller; /* NULL for an outermost function */
	bool is_inlined;                 /* into its caller */
};

struct sample {
	uint64_t ts_ns;
	uint32_t cpu;
	int32_t pid, tid;
	const struct call_stack *stack; /* the function that was running; never NULL */
	bool cut_short;                 /* the outer callers are missing */
	bool was_not_unwound;
	struct span event; /* what was sampled, if perf.data says; until the next */
};

/* What one CPU counted from start_ns to end_ns, so its rate is count over that interval. */
struct perf_count {
	uint64_t start_ns, end_ns;
	uint32_t cpu;
	uint32_t index;   /* of the name */
	const char *name; /* as in --counter */
	const char *unit; /* "ns", or "" for a number of occurrences */
	uint64_t count;
	uint64_t total; /* of this counter and CPU so far, `count` included */
};

/* Either call may be NULL, which spares that work. */
struct samples_sink {
	void *context;
	void (*sample)(void *context, const struct sample *sample);
	void (*count)(void *context, const struct perf_count *count);
};

struct samples_summary {
	uint64_t samples;
	uint64_t user_stacks, cut_short; /* samples with user frames; those of them cut short */
	uint64_t not_unwound;
	uint64_t unnamed;   /* samples whose running function has no name */
	uint32_t hz;        /* 0 if the trace does not say */
	const char *source; /* "cycles", "cpu-clock" or "" */
};

/*
 * Copies `sink`. `trace` must outlive the result, and may be rewound. Addresses that the trace does
 * not name are looked up in this machine's files, and first below `symfs` unless that is NULL.
 */
struct samples *samples_new(struct trace *trace, const char *symfs,
			    const struct samples_sink *sink);
void samples_free(struct samples *samples);
DEFINE_CLEANUP(struct samples *, samples_free)

/* Feed it every event in the trace's order. Returns whether that is one of the sampler's. */
bool samples_feed(struct samples *samples, const struct event *event);
/* Feeds all of the trace's remaining events. */
int samples_run(struct samples *samples, struct trace *trace, struct error *err);

/* Of the events so far. */
const struct samples_summary *samples_summary(const struct samples *samples);

size_t samples_function_count(const struct samples *samples);
const struct code_function *samples_function_at(const struct samples *samples, size_t index);
size_t samples_stack_count(const struct samples *samples);
const struct call_stack *samples_stack_at(const struct samples *samples, size_t index);
