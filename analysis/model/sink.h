/*
 * What the model makes of a trace, and the calls by which it hands that over. See docs/model.md.
 *
 * Times are nanoseconds on the clock of the trace's events. A span is handed over once, when its
 * end is known, so spans do not arrive in the order of their starts: a child comes before its
 * parent, and a GPU job may come well after later things. Spans still open at the end of the trace
 * come last.
 *
 * A struct thread lives as long as the model. Every other pointer is good during the call alone.
 * Strings are as the trace has them: any bytes, not always UTF-8, and never NULL unless noted.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct json_object;
/* In holdups.h. */
struct binder_call;
struct cpu_capacity;
struct interruption;
struct reclaim;
struct sleep_site;
struct stop;
struct theft;
struct throttling;

/*
 * A tid and a lifetime: once the kernel reuses a tid, it has another of these. So compare pointers,
 * of threads and of processes, and never ids. The idle threads of all CPUs share one, with tid 0.
 * Its members improve as the trace goes on, so keep the pointer and read them at the end. Only
 * Chrome JSON can give one tid to several threads at once, in different processes. Markers that
 * interrupts wrote belong to one more for each CPU, with tid 0.
 */
struct thread {
	int32_t tid;
	int32_t pid;      /* 0 while unknown; see thread_pid() */
	int32_t ppid;     /* 0 while unknown */
	uint32_t index;   /* 0, 1, 2... in order of appearance, for a consumer's own tables */
	const char *name; /* the latest, or "" */
	const struct thread *process; /* the thread whose tid is its pid; itself while unknown */
	const char *process_name;     /* of a process: its command line or stated name; else NULL */
	uint64_t created_ns;          /* 0 if it is older than the trace */
	bool has_birth_event;         /* a task_newtask */
	bool reuses_tid;              /* the trace knows an earlier holder */
	/* A pid filter hid what it did. It has no states, and its runs have no length. */
	bool filtered_out;
};

/* A thread whose process is unknown counts as a process of its own. */
static inline int32_t thread_pid(const struct thread *thread)
{
	return thread->pid ? thread->pid : thread->tid;
}

enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE,  /* woken, and waiting for a CPU */
	THREAD_PREEMPTED, /* taken off its CPU while it could still run */
	THREAD_SLEEPING,  /* S, and the I of idle kernel threads */
	THREAD_BLOCKED,   /* D, not known to be I/O */
	THREAD_IO_WAIT,   /* D, which sched_blocked_reason or sched_stat_iowait puts down to I/O */
	THREAD_STOPPED,   /* T, t and P */
	THREAD_DEAD,      /* X and Z; only ever a cpu_span's end_state */
};

/* "running", "runnable", "preempted", "sleeping", "blocked", "io", "stopped" or "dead". */
const char *thread_state_name(enum thread_state state);

/* A thread on a CPU from one sched_switch to the next. Idle time is a span of tid 0. */
struct cpu_span {
	uint64_t start_ns, end_ns;
	uint32_t cpu;
	const struct thread *thread;
	int32_t priority; /* the higher of those at its two ends, which is the lower number */
	enum thread_state end_state; /* THREAD_RUNNING where the trace lacks its end */
};

/* A pid filter hid what the CPU did in this time: it ran any other threads, or was idle. */
struct filtered_span {
	uint64_t start_ns, end_ns;
	uint32_t cpu;
};

/* A thread's spans follow each other in order, without holes unless events were lost. */
struct state_span {
	uint64_t start_ns, end_ns;
	const struct thread *thread; /* never tid 0 */
	enum thread_state state;
	uint32_t cpu; /* where it runs, is due to run, or ran last */
	/* Of a sleep: who ended it. Of THREAD_RUNNABLE: who began it. Else, or if unknown, NULL. */
	const struct thread *waker;
	bool woken_by_interrupt;        /* then `waker` is merely the thread that was interrupted */
	const struct thread *preemptor; /* of THREAD_PREEMPTED: who took the CPU; else NULL */
};

/* One for each wake-up, whether sched_waking, sched_wakeup or both reported it. */
struct wakeup {
	uint64_t ts_ns;
	uint32_t target_cpu;
	const struct thread *thread, *waker;
	bool by_interrupt;
};

enum {
	CPU_IDLE_EXIT = -1
};

struct cpu_idle {
	uint64_t ts_ns;
	uint32_t cpu;
	int32_t state; /* the idle state entered, or CPU_IDLE_EXIT */
};

struct frequency {
	uint64_t ts_ns;
	uint32_t unit; /* the number of the CPU or GPU */
	uint64_t khz;
	bool polled; /* a reading, and no change: it may be of a moment, or of an idle CPU */
};

/* Where a slice or a counter comes from. */
enum origin {
	ORIGIN_EVENT,  /* an event of the kernel or of ringtap */
	ORIGIN_ATRACE, /* a marker that keeps strictly to atrace's syntax, and names its writer */
	ORIGIN_MARKER, /* any other marker */
	ORIGIN_CHROME,
};

/* What a program or a driver wrote into the trace, before it is interpreted. */
struct marker_text {
	uint64_t ts_ns;
	const struct thread *thread;
	const char *text; /* without its final newline */
	enum origin origin;
};

enum slice_kind {
	SLICE_THREAD,        /* nests by containment with the others of its thread */
	SLICE_ASYNC,         /* belongs to the process, and may overlap others */
	SLICE_INSTANT,       /* has no duration */
	SLICE_ASYNC_INSTANT, /* a step of the asynchronous operation `id` */
};

struct slice {
	uint64_t start_ns, end_ns;
	enum slice_kind kind;
	const struct thread *thread; /* the one that began it */
	const char *category;        /* "android" for every marker */
	const char *name;
	const char *id;           /* of the asynchronous kinds; else NULL */
	const char *track;        /* the name of its row, where the marker gives one; else NULL */
	struct json_object *args; /* an object, or NULL */
	bool unfinished;          /* its end is not in the trace, and end_ns is a lower bound */
	enum origin origin;
	/* The numbers of the events that began and ended it, which order what has equal times. */
	uint64_t begin_order, end_order;
};

struct counter {
	uint64_t ts_ns;
	const struct thread *thread; /* its writer, whose process owns it; NULL for the system's */
	const char *category;        /* "android" for markers; "memory", "cpu", "thermal"... */
	const char *name;
	const char *unit; /* such as "kB" or "%", or "" */
	double value;
	enum origin origin;
};

/* A refresh of the display, whether or not it showed a new frame. */
struct vblank {
	uint64_t ts_ns; /* the driver's precise time where that is valid, else the event's */
	uint32_t crtc, sequence;
	bool precise;
};

/* An event that may be a flip. common/frames/flips.h makes frames of these. */
struct flip {
	uint64_t ts_ns;
	uint32_t crtc;
	uint32_t sequence; /* of its vblank, or 0 */
	const char *event; /* the name of the event that reported it */
	uint64_t file;     /* to which it was delivered, or 0 */
};

/* Context and seqno identify it. The names can change when it signals, and may be "". */
struct fence {
	uint64_t context, seqno;
	const char *driver, *timeline;
};

struct fence_signal {
	uint64_t ts_ns;
	struct fence fence;
	const struct thread *thread; /* who was running */
};

struct fence_wait {
	uint64_t start_ns, end_ns;
	struct fence fence;
	const struct thread *thread;
	bool unfinished;
};

/* A job whose run and end are both in the trace. submit_ns <= handover_ns <= start_ns <= end_ns. */
struct gpu_job {
	uint64_t start_ns, end_ns;
	uint64_t submit_ns;   /* the program queued it; handover_ns if the trace lacks that */
	uint64_t handover_ns; /* the driver put it on the ring */
	/* The driver reported the start. Otherwise it is the later of handover_ns and the end of
	 * the job before it on this queue. Only measured jobs of one queue can overlap. */
	bool start_measured;
	/* Its time on the GPU, without preemptions. Where that is not known, it ran for some part
	 * of the time from start_ns to end_ns. */
	bool run_known;
	uint64_t run_ns;
	const char *driver;      /* such as "kgsl"; "drm_sched" if only the scheduler tells */
	const char *queue;       /* the ring or engine, such as "gfx"; unique within the trace */
	uint32_t queue_index;    /* 0, 1, 2... in order of first job */
	uint64_t context, seqno; /* those of the job's fence where the driver tells them */
	const struct thread *submitter; /* NULL if unknown */
};

enum {
	LOSS_ALL_CPUS = -1
};

/* An interval of which the trace's account is incomplete. */
struct loss {
	uint64_t start_ns, end_ns;
	int32_t cpu;        /* or LOSS_ALL_CPUS */
	uint64_t events;    /* 0 if unknown */
	const char *source; /* "events", "markers", "samples" or "counters" */
	const char *reason;
};

/* Any call may be NULL. Each gets `context` first. */
struct model_sink {
	void *context;

	/* A thread appeared, or its name or process changed. */
	void (*thread)(void *context, const struct thread *thread);

	void (*cpu_span)(void *context, const struct cpu_span *span);
	void (*filtered_span)(void *context, const struct filtered_span *span);
	void (*state_span)(void *context, const struct state_span *span);
	void (*wakeup)(void *context, const struct wakeup *wakeup);
	void (*cpu_idle)(void *context, const struct cpu_idle *idle);
	void (*cpu_frequency)(void *context, const struct frequency *frequency);
	void (*gpu_frequency)(void *context, const struct frequency *frequency);

	void (*marker)(void *context, const struct marker_text *marker);
	/* A Chrome or atrace SLICE_THREAD has begun. `slice` gets it again with its end. */
	void (*slice_begin)(void *context, const struct slice *slice);
	void (*slice)(void *context, const struct slice *slice);
	void (*counter)(void *context, const struct counter *counter);

	void (*vblank)(void *context, const struct vblank *vblank);
	void (*flip)(void *context, const struct flip *flip);
	void (*fence_signal)(void *context, const struct fence_signal *signal);
	void (*fence_wait)(void *context, const struct fence_wait *wait);
	void (*gpu_job)(void *context, const struct gpu_job *job);

	void (*interruption)(void *context, const struct interruption *interruption);
	void (*theft)(void *context, const struct theft *theft);
	void (*reclaim)(void *context, const struct reclaim *reclaim);
	void (*sleep_site)(void *context, const struct sleep_site *site);
	void (*stop)(void *context, const struct stop *stop);
	void (*throttling)(void *context, const struct throttling *throttling);
	void (*binder_call)(void *context, const struct binder_call *call);
	void (*cpu_capacity)(void *context, const struct cpu_capacity *capacity);
	/* The highest clock that the policy of that CPU allows from now on. */
	void (*cpu_frequency_limit)(void *context, const struct frequency *limit);

	/* The whole device slept. `slice` gets it too. */
	void (*suspend)(void *context, const struct slice *suspend);

	void (*loss)(void *context, const struct loss *loss);
};
