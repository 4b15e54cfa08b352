/*
 * Any trace as one stream of events in time order. See docs/formats.md for what is read.
 *
 * Everything but the events is known once the trace is open, and lives until it is closed.
 */
#pragma once

#include "analysis/read/event.h"
#include "common/trace/ringtap_events.h"
#include "common/util/error.h"
#include "common/util/string_list.h"

struct trace;

/* What a trace is opened for. Either allows everything, but the right one is faster. */
enum trace_use {
	TRACE_USE_EVENTS,
	TRACE_USE_THREADS, /* trace_survey() will be called, as the model does */
};

/* "-" is standard input. Damage that leaves something to read is a warning, not a failure. */
int trace_open(const char *path, enum trace_use use, struct trace **out, struct error *err);
/* The same from the position of `fd`, which stays the caller's. Messages call it `name`. */
int trace_open_fd(int fd, const char *name, enum trace_use use, struct trace **out,
		  struct error *err);
void trace_close(struct trace *trace);
DEFINE_CLEANUP(struct trace *, trace_close)

/* Returns 1 and points to the next event, 0 at the end, or a negative error. Times never fall. */
int trace_next(struct trace *trace, const struct event **out, struct error *err);
/* Goes back to before the first event. */
void trace_rewind(struct trace *trace);

/* [from_ns, to_ns) in the times of events. */
struct window {
	uint64_t from_ns, to_ns;
};

#define WINDOW_ALL ((struct window){ 0, UINT64_MAX })

static inline bool window_is_all(struct window window)
{
	return window.from_ns == 0 && window.to_ns == UINT64_MAX;
}

/*
 * Rewinds, and from now on gives only the events inside `window`. Earlier ringtap events that
 * state what stays true (`task`, `coverage`, `sampling`, `mapping`) still come, at the window's
 * start. So does a ringtap:gap, but only if its interval meets the window.
 */
void trace_set_window(struct trace *trace, struct window window);
struct window trace_window(const struct trace *trace);

enum trace_kind {
	TRACE_DAT,
	TRACE_TEXT,
	TRACE_JSON,
	TRACE_PERFETTO,
	TRACE_PERF,
};

struct trace_info {
	enum trace_kind kind;
	const char *path;
	const char *description; /* such as "trace.dat version 7" */
	const char *clock;       /* such as "mono"; "" if unknown */
	const char *uname;       /* "Linux HOST RELEASE MACHINE"; "" if unknown */
	int64_t offset_ns; /* DATE and OFFSET: in each event's time, but in no field's value */
	int64_t chrome_offset_ns; /* in the time of each Chrome event, but not in its JSON */
	uint32_t cpu_count;
	uint8_t long_size;
	const char *const *buffers; /* their names; the first is the top-level one, "" */
	uint32_t buffer_count;
	uint64_t odd_lines; /* of text, and JSON events, that made no sense and were skipped */
	bool pid_filtered;  /* only some threads' switches were recorded; see trace_survey() */
	bool is_rewritten;  /* by trace_redact() */
	bool filter_stated; /* the daemon recorded it so, and followed whole processes */
};

const struct trace_info *trace_info(const struct trace *trace);

/* Whether its times are ticks of unknown length, and no nanoseconds. */
bool trace_counts_ticks(const struct trace *trace);

struct trace_summary {
	uint64_t events;
	uint64_t added; /* those of them that the daemon adds to what it recorded, and does not
			   count */
	uint64_t start_ns, end_ns; /* of the first and last event; 0 without events */
	/* What every CPU covers: as ringtap:coverage states it, else from the latest start of a CPU
	 * whose oldest events were overwritten; less a gap at either end. */
	uint64_t covered_start_ns, covered_end_ns;
	int32_t highest_tid;
	uint64_t lost;          /* events known to be lost in gaps */
	uint64_t gaps;          /* including those of unknown size */
	uint64_t evicted;       /* dropped for age before the trace begins, which is no loss */
	const uint64_t *counts; /* events, by event_type.index */
	const uint64_t *lost_per_cpu; /* cpu_count of them */
};

/* Of the current window. The first call for a part walks the trace, and leaves it rewound. */
int trace_summarize(struct trace *trace, const struct trace_summary **summary, struct error *err);

/* The covered interval and the losses, as exports state them and the readers find them again. */
struct summary_line {
	char text[320];
};

struct summary_line trace_summary_line(const struct trace_summary *summary);

/* A trace.dat may describe types that have no events. */
uint32_t trace_type_count(const struct trace *trace);
const struct event_type *trace_type_at(const struct trace *trace, uint32_t index);
/* A NULL `system` matches any. NULL if there is none. */
const struct event_type *trace_find_type(const struct trace *trace, const char *system,
					 const char *name);

static inline const struct event_type *trace_own_type(const struct trace *trace,
						      enum ringtap_event which)
{
	return trace_find_type(trace, OWN_SYSTEM, ringtap_events[which].name);
}

static inline bool event_type_is(const struct event_type *type, enum ringtap_event which)
{
	return strcmp(type->name, ringtap_events[which].name) == 0 &&
	       strcmp(type->system, OWN_SYSTEM) == 0;
}

/*
 * A tid and a lifetime. From saved command lines and tgids, ringtap:task, the columns of text,
 * Chrome's metadata, and what trace_survey() finds.
 */
struct listed_thread {
	int32_t tid;
	int32_t tgid, ppid;  /* 0 if unknown */
	const char *comm;    /* "" if unknown */
	const char *cmdline; /* of a process, or Chrome's process name; "" if unknown */
	uint64_t born_ns;    /* 0 if it is older than the trace */
	struct listed_thread *earlier, *later; /* the tid's other holders, or NULL */
	uint32_t index;                        /* for trace_thread_at() */
	bool filtered_out; /* a pid filter kept only its switches with other threads */
	bool stated;       /* by a ringtap:task */
};

/*
 * Tells apart the holders of each tid, and sets `pid_filtered`. Call it before a walk that needs
 * either. The first call may walk the whole trace, whatever the window, and leave it rewound.
 */
void trace_survey(struct trace *trace);

uint32_t trace_thread_count(const struct trace *trace);
const struct listed_thread *trace_thread_at(const struct trace *trace, uint32_t index);
/* Who held the tid at that time, or else held it first. NULL if there is none. */
const struct listed_thread *trace_find_thread(const struct trace *trace, int32_t tid,
					      uint64_t ts_ns);

/* Chrome's JSON may give one tid to threads of several processes. NULL if there is none. */
const struct listed_thread *trace_find_thread_in_process(const struct trace *trace, int32_t tid,
							 int32_t pid);

/* The options of a trace.dat in file order, without those that describe the file's layout. */
struct trace_option {
	uint16_t id;
	struct span data; /* followed by a NUL */
};

uint32_t trace_option_count(const struct trace *trace);
const struct trace_option *trace_option_at(const struct trace *trace, uint32_t index);

/* The bytes that follow a trace.dat's last section, such as the names of samples. May be empty. */
struct span trace_trailer(const struct trace *trace);

/* The kernel symbol at or before `address`, or NULL. `start` may be NULL. */
const char *trace_kernel_symbol(struct trace *trace, uint64_t address, uint64_t *start);

/* The phrases in which a redacted trace says what it lacks. None for any other trace. */
const struct string_list *trace_dropped(const struct trace *trace);

/* What the file has of a kind that is not read. */
struct skipped {
	const char *kind;
	uint64_t count;
};

uint32_t trace_skipped_count(const struct trace *trace);
const struct skipped *trace_skipped_at(const struct trace *trace, uint32_t index);

/* What was wrong with the file. More may come up during a walk; none is repeated. */
uint32_t trace_warning_count(const struct trace *trace);
const char *trace_warning_at(const struct trace *trace, uint32_t index);
