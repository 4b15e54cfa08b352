/*
 * A walk of the whole trace that completes its table of threads. A file's own tables have one row
 * for each tid, which describes its last holder; births and deaths tell where the others lived.
 */
#include "analysis/read/survey.h"

#include <sched.h>

#include "analysis/read/cursor.h"
#include "analysis/read/pid_filter.h"
#include "common/util/units.h"

/* A thread can block once more after the switch that reports its death. */
#define LAST_BREATH_NS (100 * NS_PER_MS)
/* How long after the time that the daemon gives for a birth its events may come. */
#define LONGEST_BIRTH_NS NS_PER_S

enum role {
	ROLE_NONE,
	/* One birth has these three, in this order. */
	ROLE_NEW_TASK,
	ROLE_FORK,
	ROLE_FIRST_WAKEUP,
	ROLE_SWITCH,
	ROLE_WAKEUP,
	ROLE_RENAME,
	ROLE_EXEC,
	ROLE_EXIT,
	ROLE_MARKER,
	ROLE_FOREIGN, /* its tid says nothing of the kernel's threads */
};

enum {
	TID,
	COMM,
	DETAIL,
	NEXT_TID,
	NEXT_COMM,
	FIELD_COUNT
};

static const struct {
	const char *event;
	enum role role;
	const char *fields[FIELD_COUNT];
} roles[] = {
	{ "task_newtask", ROLE_NEW_TASK, { "pid", "comm", "clone_flags" } },
	{ "sched_process_fork", ROLE_FORK, { "child_pid", "child_comm" } },
	{ "sched_wakeup_new", ROLE_FIRST_WAKEUP, { "pid", "comm" } },
	{ "sched_switch",
	  ROLE_SWITCH,
	  { "prev_pid", "prev_comm", "prev_state", "next_pid", "next_comm" } },
	{ "sched_waking", ROLE_WAKEUP, { "pid", "comm" } },
	{ "sched_wakeup", ROLE_WAKEUP, { "pid", "comm" } },
	{ "task_rename", ROLE_RENAME, { "pid", "newcomm" } },
	{ "sched_process_exec", ROLE_EXEC, { "pid" } },
	{ "sched_process_exit", ROLE_EXIT, { "pid", "comm" } },
	{ "print", ROLE_MARKER, { NULL } },
};

struct binding {
	enum role role;
	const struct field *fields[FIELD_COUNT];
};

/* What the events have shown of one thread. */
struct life {
	struct listed_thread *thread;
	const struct life *creator; /* NULL unless its birth is in the trace */
	enum role birth;            /* the latest event of that */
	uint64_t died_ns;
	bool active, exiting;
	bool leads, joins; /* it is known to lead a process, or to be in that of its creator */
	char comm[16];
};

enum {
	RECENT_SLOTS = 4096
};

struct survey {
	struct trace *trace;
	struct binding *bindings; /* by event_type.index */
	GPtrArray *lives;         /* by listed_thread.index; NULL until an event mentions it */
	GPtrArray *births;        /* the lives that have a creator, in order */
	struct life *recent[RECENT_SLOTS];
	struct pid_filter *filter;
	const struct event *event;
};

static struct life *life_of(struct survey *survey, struct listed_thread *thread)
{
	struct life **life;

	if (thread->index >= survey->lives->len)
		g_ptr_array_set_size(survey->lives, thread->index + 1);
	life = (struct life **)&survey->lives->pdata[thread->index];
	if (!*life) {
		*life = g_new0(struct life, 1);
		(*life)->thread = thread;
	}
	return survey->recent[(uint32_t)thread->tid % RECENT_SLOTS] = *life;
}

/* The tid has passed to a new thread, and with it what tables without lifetimes say. */
static struct life *succeed(struct survey *survey, struct life *life)
{
	struct listed_thread *before = life->thread, *after;

	after = trace_add_successor(survey->trace, before, survey->event->ts_ns);
	if (after == before)
		return life;
	if (survey->trace->lifetimes_stated)
		return life_of(survey, after);
	after->tgid = TAKE_VALUE(before->tgid, 0);
	after->ppid = TAKE_VALUE(before->ppid, 0);
	after->comm = TAKE_VALUE(before->comm, "");
	after->cmdline = TAKE_VALUE(before->cmdline, "");
	return life_of(survey, after);
}

/* Such a thread ends only at a birth, for one that has called exec seems to outlive its exit. */
static bool is_described(const struct survey *survey, const struct life *life)
{
	return survey->trace->lifetimes_stated && life->thread->stated;
}

static __attribute__((noinline)) struct life *look_up_holder(struct survey *survey, int32_t tid)
{
	const uint64_t ts_ns = survey->event->ts_ns;
	struct listed_thread *thread = trace_add_thread(survey->trace, tid, ts_ns);

	/* The daemon's table has forgotten the holder before it. */
	if (thread && thread->stated && thread->born_ns > ts_ns + NS_PER_MS)
		thread = trace_add_predecessor(survey->trace, thread);
	return thread ? life_of(survey, thread) : NULL;
}

/* NULL for an idle thread, and past LIMIT_THREADS. */
static inline struct life *holder_of(struct survey *survey, int32_t tid)
{
	struct life *life = survey->recent[(uint32_t)tid % RECENT_SLOTS];

	if (life && life->thread->tid == tid && !life->thread->later &&
	    life->thread->born_ns <= survey->event->ts_ns)
		return life;
	return tid > 0 ? look_up_holder(survey, tid) : NULL;
}

static inline void set_name(struct life *life, struct span name)
{
	const size_t length = MIN(name.length, sizeof(life->comm) - 1);

	if (length)
		*(char *)mempcpy(life->comm, name.data, length) = '\0';
}

/* The thread acts, or is acted on. After its end, that shows a successor whose birth is missing. */
static inline struct life *sight(struct survey *survey, int32_t tid, struct span name)
{
	struct life *life = holder_of(survey, tid);

	if (!life)
		return NULL;
	if (life->exiting && !is_described(survey, life) &&
	    ((life->died_ns && survey->event->ts_ns - life->died_ns > LAST_BREATH_NS) ||
	     (name.length && *life->comm && !span_is(name, life->comm))))
		life = succeed(survey, life);
	life->active = true;
	set_name(life, name);
	return life;
}

static struct life *sight_field(struct survey *survey, const struct field *const *tid_and_comm)
{
	return sight(survey, (int32_t)event_int(survey->event, tid_and_comm[TID]),
		     event_string(survey->event, tid_and_comm[COMM]));
}

static void on_birth(struct survey *survey, const struct binding *binding,
		     const struct life *creator)
{
	const struct event *event = survey->event;
	struct life *life = holder_of(survey, (int32_t)event_int(event, binding->fields[TID]));

	if (!life)
		return;
	/* A second instance may repeat each event of a birth. */
	if (life->exiting || binding->role < life->birth ||
	    (life->active && (!life->birth || binding->role == life->birth)) ||
	    (is_described(survey, life) && !life->birth &&
	     event->ts_ns > life->thread->born_ns + LONGEST_BIRTH_NS))
		life = succeed(survey, life);
	if (!life->birth && !is_described(survey, life) && !life->thread->earlier)
		life->thread->born_ns = event->ts_ns;
	if (creator && !life->creator)
		g_ptr_array_add(survey->births, life);
	life->creator = life->creator ?: creator;
	life->birth = binding->role;
	set_name(life, event_string(event, binding->fields[COMM]));
	if (event_has(event, binding->fields[DETAIL])) {
		life->joins = event_uint(event, binding->fields[DETAIL]) & CLONE_THREAD;
		life->leads = !life->joins;
	}
}

static void on_switch(struct survey *survey, const struct binding *binding)
{
	const uint32_t dead = 0x10 | 0x20; /* X and Z */
	const struct event *event = survey->event;
	struct life *prev = sight_field(survey, binding->fields);
	const struct life *next = sight_field(survey, binding->fields + NEXT_TID);

	if (prev && event_task_state(event, binding->fields[DETAIL]) & dead) {
		prev->exiting = true;
		prev->died_ns = event->ts_ns;
	}
	if (event_has(event, binding->fields[NEXT_TID]))
		pid_filter_note_switch(survey->filter, event, prev ? prev->thread : NULL,
				       next ? next->thread : NULL);
}

static void on_change(struct survey *survey, const struct binding *binding, struct life *writer)
{
	const struct event *event = survey->event;
	/* Some kernels leave the pid out of a rename, which is then the writer's. */
	struct life *life = event_has(event, binding->fields[TID])
				    ? sight(survey, (int32_t)event_int(event, binding->fields[TID]),
					    span_of(""))
				    : writer;

	if (!life)
		return;
	set_name(life, event_string(event, binding->fields[COMM]));
	life->exiting |= binding->role == ROLE_EXIT;
	life->leads |= binding->role == ROLE_EXEC;
	if (binding->role != ROLE_RENAME && survey->trace->info.filter_stated)
		pid_filter_note_followed(survey->filter, life->thread);
}

void survey_feed(struct survey *survey, const struct event *event)
{
	const struct binding *binding = &survey->bindings[event->type->index];
	struct life *writer;

	survey->event = event;

	if (event->after_loss)
		pid_filter_note_loss(survey->filter, event);
	if (binding->role == ROLE_FOREIGN)
		return;
	if (binding->role == ROLE_SWITCH) {
		on_switch(survey, binding);
		return;
	}
	writer = sight(survey, event->tid, span_of(""));
	switch (binding->role) {
	case ROLE_NEW_TASK:
	case ROLE_FORK:
	case ROLE_FIRST_WAKEUP:
		on_birth(survey, binding, writer);
		break;
	case ROLE_WAKEUP:
		sight_field(survey, binding->fields);
		break;
	case ROLE_RENAME:
	case ROLE_EXEC:
	case ROLE_EXIT:
		on_change(survey, binding, writer);
		break;
	case ROLE_MARKER:
		/* An exiting thread never returns to its program. */
		if (writer && writer->exiting && !is_described(survey, writer) &&
		    !(event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ)))
			succeed(survey, writer)->active = true;
		break;
	default:
		break;
	}
}

/* Returns whether any type tells of births, deaths or switches. */
static bool bind(struct survey *survey)
{
	bool any = false;

	for (uint32_t index = 0; index < trace_type_count(survey->trace); index++) {
		const struct event_type *type = trace_type_at(survey->trace, index);
		struct binding *binding = &survey->bindings[index];

		if (event_is_chrome(type) || strcmp(type->system, "ringtap_gpuvis") == 0 ||
		    strcmp(type->system, "frametimeline") == 0)
			binding->role = ROLE_FOREIGN;
		for (size_t i = 0; i < ARRAY_SIZE(roles) && !binding->role; i++) {
			if (strcmp(type->name, roles[i].event) != 0)
				continue;
			binding->role = roles[i].role;
			any |= binding->role != ROLE_MARKER;
			for (size_t j = 0; j < FIELD_COUNT && roles[i].fields[j]; j++)
				binding->fields[j] = event_type_field(type, roles[i].fields[j]);
		}
	}
	return any;
}

static void describe_threads(struct survey *survey)
{
	for (guint i = 0; i < survey->lives->len; i++) {
		const struct life *life = survey->lives->pdata[i];
		struct listed_thread *thread =
			life && !is_described(survey, life) ? life->thread : NULL;

		if (thread && *life->comm && (!*thread->comm || thread->earlier))
			thread->comm = trace_intern(survey->trace, span_of(life->comm));
		if (thread && life->leads)
			thread->tgid = thread->tid;
	}
	for (guint i = 0; i < survey->births->len; i++) {
		const struct life *life = survey->births->pdata[i];
		const struct listed_thread *creator = life->creator->thread;

		if (is_described(survey, life))
			continue;
		if (life->thread->tgid == life->thread->tid && life->leads)
			life->thread->ppid = creator->tgid ?: creator->tid;
		else if (life->joins && creator->tgid)
			life->thread->tgid = creator->tgid;
	}
}

static void survey_free(struct survey *survey)
{
	pid_filter_free(survey->filter);
	g_ptr_array_unref(survey->births);
	g_ptr_array_unref(survey->lives);
	g_free(survey->bindings);
	g_free(survey);
}

struct survey *survey_begin(struct trace *trace)
{
	/* In a gap, the daemon may have missed births. */
	const bool tells_all = trace->lifetimes_stated && trace->info.kind == TRACE_DAT &&
			       !trace_own_type(trace, RINGTAP_GAP) && !trace->info.filter_stated;

	if (TAKE_VALUE(trace->surveyed, true) || tells_all)
		return NULL;

	struct survey *survey = g_new0(struct survey, 1);

	survey->trace = trace;
	survey->bindings = g_new0(struct binding, trace_type_count(trace) + 1);
	survey->lives = g_ptr_array_new_with_free_func(g_free);
	survey->births = g_ptr_array_new();
	survey->filter = pid_filter_new(trace);
	if (!bind(survey))
		survey_free(TAKE(survey));
	return survey;
}

void survey_end(struct survey *survey)
{
	describe_threads(survey);
	pid_filter_conclude(survey->filter);
	survey_free(survey);
}

void trace_survey(struct trace *trace)
{
	struct survey *survey = survey_begin(trace);
	struct error unreported; /* the caller's own walk meets it again */
	const struct event *event;

	if (!survey)
		return;

	const struct window window = TAKE_VALUE(trace->window, WINDOW_ALL);

	trace_rewind(trace);
	while (trace_next(trace, &event, &unreported) > 0)
		survey_feed(survey, event);
	trace->window = window;
	trace_rewind(trace);
	survey_end(survey);
}
