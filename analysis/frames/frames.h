/*
 * A trace's frames, their figures, and why the late ones were late. docs/frames.md defines each.
 *
 * The work goes through these files in turn:
 *   find      walks the trace for flips or slices, and makes series of them
 *   figures   tells which intervals are late
 *   timeline  walks the trace again, and keeps what happened around those
 *   path      follows one frame back through threads; device_waits, through fences and GPU jobs
 *   explain   sets that path against those of frames on time, and picks the cause
 *   evidence  puts it into words; whereabouts adds slices and functions
 *
 * A report owns all that it points to, and does not need the trace. Its strings hold users' text:
 * any bytes, not always UTF-8.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/error.h"
#include "common/util/units.h"

struct event;
struct model;
struct trace;

enum frame_cause {
	CAUSE_CPU,
	CAUSE_PREEMPTED,
	CAUSE_BLOCKED,
	CAUSE_IO,
	CAUSE_GPU,
	CAUSE_FENCE,
	CAUSE_CLOCK,
	CAUSE_UNKNOWN,
	CAUSE_COUNT,
};

/* "cpu", "preempted", "blocked", "io", "gpu", "fence", "clock" or "unknown". */
const char *frame_cause_name(enum frame_cause cause);

struct frame_thread {
	int32_t tid; /* 0 for none */
	const char *name;
};

struct frame_explanation {
	enum frame_cause cause;
	struct frame_thread thread; /* where the time was lost */
	struct frame_thread by;     /* its preemptor or waker, or the owner of the job ahead */
	char **evidence;            /* sentences, then NULL; the first stands alone as a summary */
	const char *missing[5];     /* events that would have told more, then NULL */
	/* The interval by cause, and the same of the frames on time around it. What is left of an
	 * interval is the wait for the next refresh. */
	uint64_t spent_ns[CAUSE_COUNT], usual_ns[CAUSE_COUNT];
};

/* How much longer than usual the frame spent on `cause`, or 0. */
static inline uint64_t frame_excess_ns(const struct frame_explanation *why, enum frame_cause cause)
{
	return why->spent_ns[cause] - MIN(why->usual_ns[cause], why->spent_ns[cause]);
}

/* The interval from one frame to the next. */
struct frame {
	uint64_t start_ns, end_ns;
	uint64_t pace_ns; /* the usual length of the intervals around it */
	uint32_t missed_vblanks;
	bool idle; /* too long to be a stutter: it is in no figure, and never late */
	bool lost; /* events were lost during it, so it may hide frames */
	bool late;
	/* Of a late one, unless the options left it out; else NULL. */
	struct frame_explanation *why;
};

static inline uint64_t frame_duration_ns(const struct frame *frame)
{
	return frame->end_ns - frame->start_ns;
}

/* Every report of frames gives its times so. */
static inline double in_ms(uint64_t ns)
{
	return (double)ns / NS_PER_MS;
}

/* Of the intervals that are not idle. Without any, the rates and times are 0. */
struct frame_figures {
	size_t intervals, late, idle;
	uint64_t total_ns, idle_ns;
	uint64_t p50_ns, p95_ns, p99_ns, worst_ns;
	double fps, low_fps; /* low_fps is the 1% low */
	uint64_t missed_vblanks;
};

enum frame_kind {
	FRAMES_DISPLAYED, /* the flips of one CRTC */
	FRAMES_PRODUCED,  /* the starts of a slice in one process */
};

struct frame_series {
	enum frame_kind kind;
	const char *title;    /* "CRTC 0", or the slice and its process */
	const char *source;   /* the name of the event or of the slice */
	uint32_t crtc;        /* of displayed frames */
	int32_t pid;          /* of produced frames */
	uint64_t refresh_ns;  /* 0 if unknown, and then no vblank counts as missed */
	struct frame *frames; /* in order; each starts where the one before it ends */
	size_t count;         /* at least 1; the number of frames is one more */
	struct frame_figures figures;
};

struct frame_report {
	/* Produced before displayed, and of each kind the one with most frames first. With a slice,
	 * displayed frames have their figures but no explanations: `why` is NULL. */
	struct frame_series *series;
	size_t count;
	uint64_t start_ns;             /* of the trace */
	bool lost;                     /* the trace lost events that may have been frames */
	bool damaged;                  /* part of the file could not be read */
	char **slices;                 /* the slices most likely to mark frames, then NULL */
	struct _GStringChunk *strings; /* private */
};

/* All zero asks for the defaults. */
struct frame_options {
	const char *slice; /* each start of this slice is a frame; NULL for flips */
	uint64_t late_ns;  /* a longer interval is late; 0 judges by the pace around it */
	uint64_t idle_ns;  /* a longer interval is idle; 0 for FRAME_DEFAULT_IDLE_NS */
	const char *symfs; /* as for samples_new() */
	bool one_crtc;     /* leave out every CRTC but `crtc` */
	uint32_t crtc;
	int32_t pid;         /* take the slice from this process alone; 0 for any */
	bool no_suggestions; /* save the work of filling the report's `slices` */
	/* Bounds the memory: explain only as many of the longest late frames as have about this
	 * many events around them. 0 for all. */
	uint64_t max_events;
};

#define FRAME_DEFAULT_IDLE_NS UINT64_C(1000000000)

/*
 * Walks the trace's window once, and again if a frame is late; leaves it rewound. A trace without
 * frames gives a report without series. Memory grows with the frames, and with the events around
 * the late ones.
 */
int frames_analyse(struct trace *trace, const struct frame_options *options,
		   struct frame_report **report, struct error *err);
void frame_report_free(struct frame_report *report);
DEFINE_CLEANUP(struct frame_report *, frame_report_free)

/*
 * The same, riding on the caller's walk instead of making the first one. Give each event to the
 * model and then to the finder, and call frames_conclude() once, after model_finish().
 */
struct frame_finder;
struct frame_finder *frame_finder_new(struct trace *trace, struct model *model,
				      const struct frame_options *options);
void frame_finder_feed(struct frame_finder *finder, const struct event *event);
int frames_conclude(struct frame_finder *finder, struct frame_report **out, struct error *err);
void frame_finder_free(struct frame_finder *finder);
DEFINE_CLEANUP(struct frame_finder *, frame_finder_free)

/* How many series, from the first, are of the kind that was asked for and have explanations. */
size_t frame_report_main_count(const struct frame_report *report);
