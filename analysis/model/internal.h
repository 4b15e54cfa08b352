/* What the parts of the model share. Each part is a table of handlers and the state they keep. */
#pragma once

#include <glib.h>

#include "analysis/model/model.h"
#include "analysis/read/gap.h"
#include "analysis/read/trace.h"

/* The model's own record of a thread. Each part makes and frees its member. */
struct thread_record {
	struct thread thread;
	uint64_t until_ns;  /* when its tid passes to another thread, or UINT64_MAX */
	int32_t marker_pid; /* what its markers call its process, which a pid namespace changes */
	struct thread_schedule *schedule;
	struct slice_stack *slices;
	struct open_wait *fence_wait;
};

/* A sink is its context and its calls: all pointers. */
enum {
	SINK_CALLS = sizeof(struct model_sink) / sizeof(void *),
	MAX_SINKS = 64,
};

struct model {
	struct trace *trace;
	const struct trace_info *info;
	struct model_sink *sinks;
	size_t sink_count;
	uint64_t listeners[SINK_CALLS]; /* for each call, a bit for each sink that has it */
	GPtrArray *bindings;            /* by event_type.index */

	const struct event *event; /* the latest */
	uint64_t first_ns;         /* the time of the first event */
	uint64_t now_ns;           /* the time of the latest event */
	uint64_t order;            /* its number, from 1 */
	GSequence *gap_edges;      /* those still to come, in order */
	uint64_t next_edge_ns;     /* none of them is earlier */
	uint64_t lost_until_ns;    /* the latest end of the gaps in kernel events that have begun */

	struct threads *threads;
	struct sched *sched;
	struct slices *slices;
	struct display *display;
	struct system_stats *stats;
	struct gpu *gpu;
	struct holdups *holdups;
	struct slice suspend; /* it has a thread while it is open */
	GString *marker_text;
	uint32_t marker_buffer; /* the one that held the latest marker */
};

#define EMIT(model, call, ...)                                                                     \
	do {                                                                                       \
		for (uint64_t left_ = (model)->listeners[offsetof(struct model_sink, call) /       \
							 sizeof(void *)];                          \
		     left_; left_ &= left_ - 1) {                                                  \
			const struct model_sink *sink_ = &(model)->sinks[__builtin_ctzll(left_)];  \
                                                                                                   \
			sink_->call(sink_->context, __VA_ARGS__);                                  \
		}                                                                                  \
	} while (0)

enum {
	HANDLER_MAX_FIELDS = 10,
	NAME_SIZE = 128, /* for the names of rings, timelines and the like, which are cut to fit */
};

/* An event as its handler sees it. */
struct input {
	const struct event *event;
	const struct field *const *fields; /* in the order of handler.fields */
	int variant;
};

/* A table of these ends with an empty row. */
struct handler {
	const char *event; /* its name, or "system:name"; `*` is a wildcard */
	void (*handle)(struct model *model, const struct input *in);
	const char *fields[HANDLER_MAX_FIELDS]; /* "a|b" is the first that the event has */
	int variant;                            /* tells apart the events of one function */
};

extern const struct handler thread_handlers[], sched_handlers[], marker_handlers[],
	chrome_handlers[], display_handlers[], fence_handlers[], system_handlers[], loss_handlers[],
	frame_timeline_handlers[];

static inline bool input_has(const struct input *in, int field)
{
	return event_has(in->event, in->fields[field]);
}

static inline int64_t input_int(const struct input *in, int field)
{
	return event_int(in->event, in->fields[field]);
}

static inline uint64_t input_uint(const struct input *in, int field)
{
	return event_uint(in->event, in->fields[field]);
}

static inline struct span input_string(const struct input *in, int field)
{
	return event_string(in->event, in->fields[field]);
}

/* Returned by value, so that it needs no buffer of the caller's. */
struct name {
	char text[NAME_SIZE];
};

struct name input_name(const struct input *in, int field);
struct name name_format(const char *format, ...) PRINTF(1);

/* threads.c */
struct threads *threads_new(void);
void threads_free(struct threads *threads);
/* Who holds the tid now. These two make the record when it is first asked for. */
struct thread_record *model_thread(struct model *model, int32_t tid);
struct thread_record *model_thread_in_process(struct model *model, int32_t tid, int32_t pid);
/* Stands for the interrupts of one CPU. Its tid is 0, and its process is that of the idle threads.
 */
struct thread_record *model_interrupts(struct model *model, uint32_t cpu);
/* Whether its tid has passed to another thread by now. */
bool thread_is_superseded(const struct model *model, const struct thread *thread);
struct thread_record *model_record_at(const struct model *model, size_t index);
void thread_set_name(struct model *model, struct thread_record *record, struct span name);
/* For a process id of doubtful worth, such as a marker's: it counts only if none is known. */
void thread_suggest_pid(struct model *model, struct thread_record *record, int32_t pid);

/* sched.c */
struct sched *sched_new(void);
void sched_free(struct sched *sched);
/* Notes who was running at an event that is no switch. */
void sched_witness(struct model *model, const struct event *event);
void sched_lose(struct model *model, uint32_t number, uint32_t buffer, const struct gap *gap);
/* Until then, the trace cannot tell what a thread does while it is off its CPU. */
void sched_doubt_waits(struct model *model, uint64_t until_ns);
void sched_finish(struct model *model);
/* Whether the thread has had a CPU to itself, with nothing lost, since that time. */
bool sched_running_since(const struct thread_record *record, uint64_t since_ns);
/* Whether it is in an uninterruptible sleep now. */
bool sched_is_blocked(const struct thread_record *record);

/* suspend.c */

extern const struct handler suspend_handlers[];
void suspend_end(struct model *model);

/* holdups.c */
/* They may share an event with another table. */
extern const struct handler holdup_handlers[];
struct holdups *holdups_new(void);
void holdups_free(struct holdups *holdups);
void holdups_lose(struct model *model);
void holdups_finish(struct model *model);

/* display.c */
struct display *display_new(void);
void display_free(struct display *display);
/* NULL unless the type is in common/frames/flip_events.h. */
const struct handler *driver_flip_handler(const struct event_type *type);

/* fences.c */
/* For a driver's own wait events. The fields are the fence's context and seqno. */
void fence_wait_begin(struct model *model, const struct input *in, const char *driver,
		      const char *timeline);
void on_fence_wait_end(struct model *model, const struct input *in);
void fences_finish(struct model *model);

/* system.c */
struct system_stats *system_stats_new(void);
void system_stats_free(struct system_stats *stats);
/* For a driver's handlers. The fields are the clock and the GPU's number; the variant is its unit.
 */
enum {
	IN_KHZ,
	IN_MHZ,
	IN_KHZ_OR_HZ,
};
void on_gpu_frequency(struct model *model, const struct input *in);

/* loss.c */
void loss_init(struct model *model);
void loss_before(struct model *model, const struct event *after);
/* Applies the beginnings and ends of gaps up to that time. */
void loss_until(struct model *model, uint64_t ts_ns);
