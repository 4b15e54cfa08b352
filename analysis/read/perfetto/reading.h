/*
 * What the parts of the Perfetto reader share. It walks the packets twice. The first walk learns
 * what any packet may need, wherever in the file that stands: clocks, tracks, threads and the
 * fields of each kind of ftrace event. The second imports the events.
 */
#pragma once

#include "analysis/read/import/stacks.h"
#include "analysis/read/perfetto/schema.h"
#include "common/util/protobuf.h"

/* The state of one writer. */
struct sequence {
	uint32_t id;
	uint64_t packets, last_ns;
	uint64_t dropped_since_ns; /* of packets that are missing up to its next event; or 0 */
	bool has_state;            /* nothing that later packets build on has been dropped */
	GHashTable *interned;      /* a set of struct interned */
	GHashTable *sums;          /* of its incremental counters, by uuid */
	struct span defaults;      /* owned */
	GArray *clocks;            /* struct sequence_clock */
	/* From a descriptor of its thread. */
	int32_t pid, tid;
	uint64_t reference_us;
};

struct packet {
	struct sequence *sequence;
	uint64_t ts_ns; /* on the trace's clock; see `has_time` */
	bool has_time;
	int32_t trusted_pid;
	struct span data;
};

struct reading {
	struct trace *trace;
	struct import *import;
	struct stack_import *stacks;
	GHashTable *sequences;
	uint64_t state_bytes;     /* of all tables, for LIMIT_STATE_BYTES */
	bool is_own_export;       /* its notes state its losses */
	bool keeps_markers_apart; /* one of those is of markers alone */
	bool was_overwritten;     /* one of traced's buffers wrapped */
	unsigned int kernel;      /* as KERNEL() gives it, or 0 */
	uint64_t started_ns;      /* older kernel events are left over from before the recording */
	bool keeps_early_events;
	GHashTable *real_tids; /* by pid and the tid that a pid namespace shows */
	uint32_t sample_hz;

	struct clocks *clocks;
	struct ftrace_kinds *kinds;
	struct bundles *bundles;
	struct track_table *tracks;
	struct graphics *graphics;
	GHashTable *symbols; /* the names that ModuleSymbols give, by path and address */
	GHashTable *own_types;
	GHashTable *open_slices; /* struct open_slices, by the uuid of an asynchronous track */
};

typedef void packet_handler(struct reading *reading, const struct packet *packet);

/* sequences.c */
struct sequence *sequence_of(struct reading *reading, uint32_t id);
void sequence_free(void *pointer);
void sequence_clear(struct reading *reading, struct sequence *sequence);
void sequence_intern(struct reading *reading, struct sequence *sequence, struct span data);

struct interned {
	uint64_t id;
	uint32_t table;
	uint64_t meaning; /* what its user has made of it; 0 at first */
	struct span message;
};

/* NULL if there is none. */
struct interned *interned_find(const struct sequence *sequence, uint32_t table, uint64_t id);
/* Its name or string; empty if there is none. */
struct span interned_text(const struct sequence *sequence, uint32_t table, uint64_t id);

/* clocks.c */
struct clocks *clocks_new(void);
void clocks_free(struct clocks *clocks);
packet_handler clocks_learn, clocks_read;
/* After the first walk. Returns the name of the trace's clock. */
const char *clocks_settle(struct clocks *clocks);
/* Returns false if the clock is unknown. 0 is the trace's. It advances an incremental one. */
bool clocks_convert(const struct clocks *clocks, struct sequence *sequence, uint32_t clock,
		    uint64_t *time);

/* ftrace.c: the kinds of ftrace event, and their messages. */
struct ftrace_kinds *ftrace_kinds_new(void);
void ftrace_kinds_free(struct ftrace_kinds *kinds);
packet_handler ftrace_learn;
/* After the first walk. */
void ftrace_define(struct reading *reading);
/* Decodes the message of one kind into `values`, by the type's fields. NULL if it is not read. */
const struct event_type *ftrace_decode(struct reading *reading, const struct sequence *sequence,
				       struct proto_field message, struct import_value *values);
/* These two have every field, in the order of their messages. NULL if the trace has none. */
const struct event_type *ftrace_switch_type(const struct ftrace_kinds *kinds);
const struct event_type *ftrace_waking_type(const struct ftrace_kinds *kinds);

/* bundles.c: each CPU's events, and what it lost. */
struct bundles *bundles_new(void);
void bundles_free(struct bundles *bundles);
packet_handler bundles_read, bundles_read_statistics;
void bundles_finish(struct reading *reading);

/* tracks.c */
struct track_table *track_table_new(void);
void track_table_free(struct track_table *tracks);
packet_handler tracks_learn, tracks_read_descriptor, tracks_read_thread, tracks_learn_process;

struct track {
	uint64_t uuid, parent;
	const char *name; /* "" if it has none */
	int32_t pid, tid; /* 0 unless it, or a track above it, is of one */
	bool is_thread, is_sandboxed, is_restated;
	bool is_incremental; /* these two are of a counter */
	int64_t multiplier;
};

/* After the first walk. */
void tracks_settle(struct reading *reading);
const struct track *tracks_find(const struct track_table *tracks, uint64_t uuid);

/* track_events.c */
packet_handler track_event_read;
void open_slices_free(void *slices);

/* The texts may be left out. Nothing here is NULL-terminated. */
struct chrome_event {
	char phase;
	uint64_t ts_ns;
	int32_t pid, tid;
	struct span name, category, id, track, args;
	bool has_duration;
	uint64_t duration_ns;
};

void chrome_event_import(struct reading *reading, const struct chrome_event *event);
/* With the phase 'C' and this value. */
void chrome_counter_import(struct reading *reading, struct chrome_event event, double value);

/* annotations.c: adds a DebugAnnotation to an object. */
struct json_object;
void annotation_add(const struct sequence *sequence, struct span annotation,
		    struct json_object *object);

/* system.c */
packet_handler system_learn_processes, system_learn_info, system_learn_statistics,
	system_learn_service_event, system_learn_ftrace_statistics, system_learn_note,
	system_read_stats, system_read_process_stats;
/* The tid that the kernel knows; a made-up one if the trace does not tell. */
int32_t system_real_tid(const struct reading *reading, int32_t pid, int32_t sandboxed_tid);

/* graphics.c */
struct graphics *graphics_new(void);
void graphics_free(struct graphics *graphics);
packet_handler graphics_read_counters, graphics_read_stage, graphics_read_timeline;
void graphics_finish(struct reading *reading);

/* samples.c */
packet_handler samples_learn_symbols, samples_read_perf, samples_read_streamed;
