/*
 * A trace's frames, their figures, and why the late ones were late. docs/frames.md defines each.
 *
 * The work goes through these files in turn:
 *   find/     walks the trace for flips, threads' holds and the signs that adapters/ know
 *   series    selects and orders the series; gaps judges each interval, and figures sums them up
 *   explain   chooses the frames on time with which to compare each late one
 *   causes/   keeps a timeline during the same walk, and finds why
 *   ranking   orders and groups the late frames
 *
 * A report owns all that it points to, and does not need the trace. Its strings hold users' text:
 * any bytes, not always UTF-8.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "analysis/frames/causes/cause.h"
#include "common/util/error.h"
#include "common/util/units.h"

struct path_listener;
struct event;
struct model;
struct trace;

/* The interval from one frame to the next. A late one leaves out any idle time at its start. */
struct frame {
	uint64_t start_ns, end_ns;
	uint64_t pace_ns; /* the usual length of the intervals around it */
	/* When the work on the frame that ends it began, or 0 if unknown; and when that was due. */
	uint64_t work_start_ns, deadline_ns;
	/* The time that it lost; 0 where a display's late frame already counts that. */
	uint64_t delay_ns;
	uint32_t missed_vblanks;
	bool animating;
	bool idle;      /* it is in no figure, and never late: nothing wanted to draw, or: */
	bool undecided; /* the trace cannot tell whether anything did, or: */
	bool suspended; /* the device slept */
	bool lost;      /* events were lost during it, so it may hide frames */
	bool late;
	bool freeze; /* late by much, while the program could not go on */
	bool open;   /* the trace ended it, and no frame */
	/* Of a late one, unless its series is not explained; else NULL. */
	struct frame_explanation *why;
};

static inline uint64_t frame_duration_ns(const struct frame *frame)
{
	return frame->end_ns - frame->start_ns;
}

/* Of the intervals that are not idle. Without any, the rates and times are 0. */
struct frame_figures {
	size_t intervals, animating, late, freezes;
	size_t idle, undecided, suspended; /* the first include the others */
	uint64_t total_ns, idle_ns, undecided_ns, suspended_ns;
	uint64_t p50_ns, p95_ns, p99_ns, worst_ns;
	double fps, low_fps, lowest_fps; /* with the 1% and the 0.1% low */
	uint64_t missed_vblanks;
};

enum frame_kind {
	FRAMES_DISPLAYED, /* the flips of one CRTC */
	FRAMES_PRODUCED,  /* the frames of one process */
};

struct frame_series {
	enum frame_kind kind;
	const char *title;  /* "CRTC 0", or the process and its pid */
	const char *name;   /* of the process; NULL for a display */
	const char *source; /* the name of the event or of the slice */
	const char *origin; /* the same in words, to follow "from" */
	uint32_t crtc;      /* of displayed frames */
	int32_t pid;        /* of produced frames */
	/* Else it is a display beside the process that was asked for: not ranked, nor gated. */
	bool selected;
	bool inferred;        /* from signs that only go with frames, so its times are rough */
	bool on_demand;       /* each frame's own work is held against the refresh */
	uint64_t refresh_ns;  /* 0 if unknown, and then no vblank counts as missed */
	size_t drawn;         /* the number of frames */
	struct frame *frames; /* in order */
	size_t count;         /* at least 1 */
	struct frame_figures figures;
	struct frame_budget *budget; /* of one that is steadily slow; else NULL */
	uint64_t slow_ns; /* what its frames on time took over 50 ms, as `delay_ns` counts */
};

/* Whether it animates, and its usual frame takes over one and a half refreshes. */
bool frame_series_is_slow(const struct frame_series *series);

/* A late frame, in its report. */
struct late_frame {
	const struct frame_series *series;
	const struct frame *frame;
};

/* The late frames that share a cause and a culprit. */
struct frame_group {
	struct late_frame worst;
	size_t count;
	uint64_t delay_ns;
};

/* What saved the trace. */
struct frame_trigger {
	const char *reason; /* NULL if nothing did */
	uint64_t ts_ns;
	struct late_frame fired; /* zero if no frame was late then */
};

struct frame_report {
	/* The selected ones first, and of those the one that lost most time. */
	struct frame_series *series;
	size_t count;
	/* These two are of the frames that have a `why`, and begin with the most time lost. */
	struct late_frame *worst;
	size_t worst_count;
	struct frame_group *groups;
	size_t group_count;
	struct frame_trigger trigger;
	uint64_t start_ns; /* of the trace */
	bool lost;         /* the trace lost events that may have been frames */
	bool damaged;      /* part of the file could not be read */
	size_t vblanks;
	char **slices;                 /* the slices most likely to mark frames, then NULL */
	struct _GStringChunk *strings; /* private */
};

/* All zero asks for the defaults. */
struct frame_options {
	const char *slice; /* each start of this slice is a frame; NULL to find the frames */
	uint64_t late_ns;  /* a longer interval is late; 0 judges by the pace around it */
	uint64_t idle_ns;  /* a longer interval is idle; 0 judges by what the threads did */
	const char *symfs; /* as for samples_new() */
	bool one_crtc;     /* leave out every CRTC but `crtc` */
	uint32_t crtc;
	int32_t pid;                       /* take this process alone; 0 for any */
	const char *app;                   /* the same by name, or a glob; NULL for any */
	bool explain_unselected;           /* for a timeline, which shows the displays too */
	const struct path_listener *paths; /* see explain.h; or NULL */
};

/*
 * Walks the trace's window, and leaves it rewound. A trace without frames gives a report without
 * series. Memory grows with the frames and the threads; the events go to a temporary file.
 */
int frames_analyse(struct trace *trace, const struct frame_options *options,
		   struct frame_report **report, struct error *err);
void frame_report_free(struct frame_report *report);
DEFINE_CLEANUP(struct frame_report *, frame_report_free)

/*
 * The same on a walk of the caller's own: give each event to the model, and then to this. Conclude
 * once, after model_finish(). The model must outlive it.
 */
struct frame_walk;
struct frame_walk *frame_walk_new(struct trace *trace, struct model *model,
				  const struct frame_options *options);
void frame_walk_feed(struct frame_walk *walk, const struct event *event);
int frame_walk_conclude(struct frame_walk *walk, struct frame_report **out, struct error *err);
void frame_walk_free(struct frame_walk *walk);
DEFINE_CLEANUP(struct frame_walk *, frame_walk_free)

/* Fails if `options` name a slice that gave no frames. */
int frame_report_check_slice(const struct frame_report *report, const struct frame_options *options,
			     struct error *err);

/* How many series, from the first, are selected. */
size_t frame_report_main_count(const struct frame_report *report);
