/*
 * The Perfetto export, as its extensions see it. An extension adds packets or tracks during the
 * export's one walk of the trace, and is a row of `extensions` in perfetto.c.
 *
 * Times are those of the trace's events. Packets need not be written in order of time.
 */
#pragma once

#include "analysis/export/export.h"
#include "analysis/export/perfetto/proto.h"
#include "analysis/model/model.h"

struct perfetto;

struct perfetto_setup {
	struct trace *trace; /* `begin` may walk it, and must leave it rewound */
	const struct export_options *options;
	struct model *model; /* for model_add_sink(); the export feeds it */
};

struct perfetto_extension {
	/* Returns the state that the others get, or NULL to take no part. */
	void *(*begin)(struct perfetto *perfetto, const struct perfetto_setup *setup);
	/* After the model has had the event. Returns true to keep it out of the ftrace events.
	 * May be NULL. */
	bool (*feed)(void *state, const struct event *event);
	/* After model_finish(). It may walk the trace again. May be NULL. */
	int (*finish)(void *state, struct error *err);
	void (*free)(void *state);
};

extern const struct perfetto_extension perfetto_samples;
extern const struct perfetto_extension perfetto_frames;

/* Begins a TracePacket, with its sequence, time and clock. Only one can be open at a time. */
struct proto *perfetto_packet_begin(struct perfetto *perfetto, uint32_t sequence, uint64_t ts_ns);
void perfetto_packet_end(struct perfetto *perfetto);

/* A track is made when it is first named. Without `group` or `thread`, it is at the top level. */
struct perfetto_track {
	const char *name;
	const char *group;           /* the top-level track that it is under */
	const struct thread *thread; /* the thread that it is under... */
	bool of_process;             /* ...or that thread's process */
};

/* An argument that needs no JSON object, for slices that come by the million. */
struct perfetto_arg {
	const char *name;
	enum {
		ARG_UINT,
		ARG_BOOL,
		ARG_TEXT,
	} type;
	uint64_t number;
	const char *text;
};

struct perfetto_slice {
	uint64_t start_ns, end_ns;
	bool instant;
	const char *category; /* may be NULL */
	const char *name;
	struct json_object *args;              /* an object, or NULL */
	const struct perfetto_arg *plain_args; /* NULL, or ends with a row without a name */
	bool never_ends;                       /* it is still open when the trace ends */
	uint64_t flow; /* if not 0, an arrow joins the slices that share it */
};

/* Slices of a track may overlap: they get as many rows as they need. */
void perfetto_add_slice(struct perfetto *perfetto, const struct perfetto_track *track,
			const struct perfetto_slice *slice);
void perfetto_add_counter(struct perfetto *perfetto, const struct perfetto_track *track,
			  uint64_t ts_ns, const char *category, double value);
