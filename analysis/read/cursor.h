/* What the readers of each format share with trace.c. Private to read/. */
#pragma once

#include <glib.h>

#include "analysis/read/bytes/bounds.h"
#include "analysis/read/bytes/spool.h"
#include "analysis/read/gap.h"
#include "analysis/read/symbols.h"
#include "analysis/read/trace.h"

/* Events in time order. A reader embeds this as its first member. */
struct cursor {
	/* Returns 1 with `event` filled in, 0 at the end, or a negative error. */
	int (*next)(struct cursor *cursor, struct error *err);
	/*
	 * Optional. Takes the place of `next` in one whole walk, at opening. It adds the gaps that
	 * only a walk finds. Unless `in_order`, it need keep no order but that of each CPU.
	 */
	int (*inspect)(struct cursor *cursor, bool in_order, struct error *err);
	void (*rewind)(struct cursor *cursor);
	void (*free)(struct cursor *cursor);
	struct event event;
	bool ended; /* trace.c's */
};

/* A prev_state and what it means. A zeroed one is true on every kernel. */
struct known_state {
	uint64_t raw;
	uint32_t state;
};

enum {
	KNOWN_STATES = 13 /* the first twelve powers of two leave different remainders */
};

struct type {
	struct event_type public;
	struct trace *trace;
	GArray *fields;
	const struct own_event *own; /* NULL unless it is one of ringtap's */
	bool is_state;               /* it outlasts the start of a window */
	/* Of a binary type. */
	struct span print_spec;
	struct print_format *print; /* compiled on first use */
	void (*print_free)(struct print_format *print);
	struct known_state states[KNOWN_STATES];
};

static inline struct type *type_of(const struct event_type *type)
{
	return (struct type *)type;
}

/* The fields of a Chrome event, as read/event.h lists them. */
enum chrome_value {
	CHROME_PH,
	CHROME_NAME,
	CHROME_CAT,
	CHROME_ID,
	CHROME_SCOPE,
	CHROME_ARGS,
	CHROME_TRACK,
	CHROME_PID, /* the integers start here */
	CHROME_DURATION,
	CHROME_JSON, /* the whole event, where it came as that; it is no field */
	CHROME_VALUES,
};

/* What the file says of its own completeness. */
struct coverage {
	bool stated; /* the interval is known */
	uint64_t start_ns, end_ns, lost, evicted;
	uint64_t overrun; /* the kernel's count of events overwritten, in gaps or not */
	uint64_t written; /* and of all that it recorded; 0 if unknown */
	/* What follows from those, and from the events. */
	bool has_all_written, has_wrapped;
	uint64_t wrapped_until_ns;
	bool is_settled; /* by the reader, so the events need not be judged for it */
};

/* Reads what trace_summary_line() wrote. Returns false if `text` is something else. */
bool coverage_parse(struct coverage *coverage, struct span text);
/* Whether events missing before a CPU's first one were dropped for age. */
bool coverage_is_eviction(const struct coverage *coverage, uint64_t missing);

struct trace {
	struct trace_info info;
	struct coverage coverage;
	GArray *gaps; /* NULL without any */
	bool is_truncated;
	bool is_swapped; /* its records are not in this machine's byte order */
	GArray *skipped;
	struct span trailer;
	struct string_list dropped;
	const struct dat_header *dat_header;
	struct symbols kernel_symbols, kernel_strings;

	int fd;
	struct spool spool;        /* whatever had to be unpacked */
	uint64_t unpack_allowance; /* how much the spool may hold */
	GStringChunk *strings;
	GPtrArray *cursors, *types, *threads, *buffers, *warnings;
	GPtrArray *blocks; /* freed with the trace */
	GHashTable *threads_by_tid;
	GHashTable *namesakes; /* by pid and tid: those whose tid is taken in another process */
	bool lifetimes_stated, surveyed;
	GArray *options;
	char *text; /* LIMIT_LINE bytes for event_text() */

	struct window window;
	struct cursor *current; /* whose event was given last; NULL after a rewind */
	struct event restamped;
	uint64_t last_ns;
	struct trace_summary summary;
	bool summarized;
};

struct trace *trace_new(const char *path);
/* A lasting copy that ends in NUL. Equal texts share one. */
const char *trace_intern(struct trace *trace, struct span text);
/* The first call decides, so a container is named before what it holds. */
void trace_describe(struct trace *trace, enum trace_kind kind, const char *description);
void trace_warn(struct trace *trace, const char *format, ...) PRINTF(2);
void trace_count_skipped(struct trace *trace, const char *kind_format, ...) PRINTF(2);
struct type *trace_add_type(struct trace *trace, const char *system, struct span name);
/* Adding a field moves the others. NULL past LIMIT_FIELDS. */
struct field *type_add_field(struct type *type, struct span name);
/* As trace_find_thread(), but adds a tid that is new. NULL past LIMIT_THREADS. */
struct listed_thread *trace_add_thread(struct trace *trace, int32_t tid, uint64_t ts_ns);
struct listed_thread *trace_add_thread_in_process(struct trace *trace, int32_t tid, int32_t pid);
/* These two return the given thread if the new one would be out of order, or past the limit. */
struct listed_thread *trace_add_successor(struct trace *trace, struct listed_thread *holder,
					  uint64_t born_ns);
struct listed_thread *trace_add_predecessor(struct trace *trace, struct listed_thread *first);
/* A tid for a thread that has none, above those that Linux gives. */
static inline int32_t tid_beyond_linux(uint32_t hash)
{
	return (int32_t)(hash % (1 << 30) + (1 << 30));
}

/* Learns from a ringtap:task event. */
void trace_note_task_event(struct trace *trace, const struct event *event);

#define GAP_DAMAGE "the file is damaged"
#define GAP_TRUNCATION "the file is truncated"

/* Whatever a reader cannot read, it states by one of these. Their strings must last. */
void trace_add_gap(struct trace *trace, struct gap gap);
void trace_add_unplaced_gap(struct trace *trace, uint64_t lost, const char *reason);
/* A warning, and an unplaced gap. */
void trace_note_truncation(struct trace *trace);
/* Adds what gap_line() wrote. Returns false if `text` is something else. */
bool trace_read_gap_line(struct trace *trace, struct span text);
/* Learns from one of the lines of notes.h, a gap_line() or a trace_summary_line(). */
void trace_read_note(struct trace *trace, struct span note);

/* The last step of opening: a walk that completes the gaps, the coverage and the summary. */
int trace_inspect(struct trace *trace, enum trace_use use, struct error *err);
void trace_add_marked_gap(struct trace *trace, const struct event *after);
void trace_sort_gaps(struct trace *trace);

enum {
	INPUT_HEAD_SIZE = 128 << 10
};

/* Each format's folder defines one, and input/formats.c lists them. */
struct input_format {
	const char *name; /* for the message that refuses other files */
	/* `head` is the file's first INPUT_HEAD_SIZE bytes, or all of it. */
	bool (*recognises)(struct span head);
	/* Adds cursors to the trace, and fills in what it knows. */
	int (*open)(struct trace *trace, struct extent file, struct error *err);
};
