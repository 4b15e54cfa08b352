/* What the parts of the Perfetto export share. */
#pragma once

#include "analysis/export/perfetto/perfetto.h"

/* A Perfetto file that the export is joined with. */
struct other_trace {
	GMappedFile *file;
	struct span head, tail; /* its packets up to the first clock snapshot, and the rest */
	struct span snapshot, system_info;
	GHashTable *kinds; /* of its ftrace events */
};

struct perfetto {
	struct trace *trace;
	const struct trace_info *info;
	const struct trace_summary *summary;
	struct model *model;
	FILE *out;
	struct other_trace other; /* all zero unless merging */

	const struct event *event; /* the current one; NULL once the trace has ended */
	int64_t to_boot_ns;        /* what turns an event's time into CLOCK_BOOTTIME */
	unsigned int kernel;       /* the version by which Perfetto will read task states */
	struct proto packet;
	GHashTable *symbols; /* the interned ids of kernel functions, by name */
	uint64_t flows, cookies;

	struct ftrace_writer *ftrace;
	struct chain *chains; /* by CPU */
	struct event_encoder *encoder;
	struct tracks *tracks;
};

static inline uint64_t perfetto_time(const struct perfetto *perfetto, uint64_t ts_ns)
{
	const int64_t boot_ns = ts_ns + perfetto->to_boot_ns;

	return MAX(boot_ns, 0);
}

/* Of the current event, for types too rare to be worth looking their fields up once. */
static inline uint64_t perfetto_field(const struct perfetto *perfetto, const char *name)
{
	return event_uint(perfetto->event, event_type_field(perfetto->event->type, name));
}

/* perfetto.c: a packet of the main sequence that has no time. */
struct proto *packet_begin_untimed(struct perfetto *perfetto);

/* ftrace.c: each CPU's events, gathered into bundles. */
struct ftrace_writer *ftrace_writer_new(uint32_t cpu_count);
void ftrace_writer_free(struct ftrace_writer *writer);
/* Begins an event, and returns the message for its fields. */
struct proto *ftrace_begin_on(struct perfetto *perfetto, uint32_t cpu, uint32_t kind,
			      uint64_t ts_ns, int32_t tid, uint32_t flags);
void ftrace_end(struct perfetto *perfetto);
/* Where to add one compact row. */
struct compact *ftrace_compact(struct perfetto *perfetto, uint32_t cpu);
void ftrace_mark_loss(struct perfetto *perfetto, uint32_t cpu);
void ftrace_flush(struct perfetto *perfetto);

/* On the current event's CPU. A restated one is for Perfetto, and ringtap skips it. */
static inline struct proto *ftrace_begin(struct perfetto *perfetto, uint32_t kind, uint64_t ts_ns,
					 int32_t tid, bool is_restated)
{
	const struct event *event = perfetto->event;

	return ftrace_begin_on(perfetto, event->cpu, kind, ts_ns, tid,
			       is_restated ? FTRACE_FLAG_RESTATED
					   : event->flags &
						     (EVENT_HARDIRQ | EVENT_SOFTIRQ | EVENT_NMI));
}

/* switches.c */
struct thread_fields {
	const struct field *tid, *priority, *name;
};

/* Those of sched_switch or of sched_waking. */
struct sched_fields {
	struct thread_fields prev, next, woken;
	const struct field *prev_state, *target_cpu;
};

struct sched_fields sched_fields_of(const struct event_type *type);
/* For g_free(). */
struct chain *chains_new(uint32_t cpu_count);
/* Writes the current event, unless it is damaged or repeats another buffer's. */
bool switches_write(struct perfetto *perfetto, const struct sched_fields *fields);
/* Writes the current event, if it can be written compactly. */
bool switches_write_waking(struct perfetto *perfetto, const struct sched_fields *fields);
/* Ends a run that no switch ended. */
void switches_cut_span(struct perfetto *perfetto, const struct cpu_span *span);

/* events.c: each event of the trace as an ftrace event. */
struct event_encoder *event_encoder_new(void);
void event_encoder_free(struct event_encoder *encoder);
struct model_sink events_sink(struct perfetto *perfetto);
/* Writes the current event, after the model has had it. */
void events_write(struct perfetto *perfetto);

/* tracks.c */
struct tracks *tracks_new(void);
void tracks_free(struct tracks *tracks);
/* On the thread's own track, where slices must nest and begin in order. */
void tracks_begin_on_thread(struct perfetto *perfetto, const struct thread *thread,
			    const struct perfetto_slice *slice);
void tracks_end_on_thread(struct perfetto *perfetto, const struct thread *thread,
			  const struct perfetto_slice *slice);
void tracks_finish(struct perfetto *perfetto);

/* timeline.c: what Perfetto cannot work out from ftrace events. */
struct model_sink timeline_sink(struct perfetto *perfetto);
void timeline_write_coverage(struct perfetto *perfetto);

/* clocks.c */
int clocks_begin(struct perfetto *perfetto, struct error *err);
void clocks_write_snapshot(struct perfetto *perfetto);

/* system.c */
void system_write_info(struct perfetto *perfetto);
/* Writes the current event, which is of the system `ringtap`, if it is a reading. */
void system_write_stats(struct perfetto *perfetto);
void system_write_processes(struct perfetto *perfetto);

/* notes.c: what only ringtap reads back. */
void notes_write_header(struct perfetto *perfetto);
/* Of the events that were lost before the current one. */
void notes_write_loss(struct perfetto *perfetto);

/* merge.c */
int other_trace_open(struct other_trace *other, const char *path, struct error *err);
void other_trace_deinit(struct other_trace *other);
/* Whether it has ftrace events of that kind. Ours would double its tracks. */
bool other_trace_has(const struct other_trace *other, uint32_t kind);
/* From its first snapshot; 0 if that lacks the clock. */
uint64_t other_trace_clock(const struct other_trace *other, enum builtin_clock clock);
