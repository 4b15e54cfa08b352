/*
 * What ran on each CPU, and the states of each thread.
 *
 * A span ends where the trace stops vouching for it: at a loss, or at the last event of a thread
 * whose switch-out was not recorded. Under a pid filter, only the followed threads have spans.
 */
#include "analysis/model/internal.h"

struct thread_schedule {
	bool known;  /* `span` is open */
	bool listed; /* in sched.listed */
	struct state_span span;
	/* An ended D, kept back because its reason is traced after the wake-up. */
	bool holding;
	struct state_span held;
	bool next_block_is_io;
	/* A wake-up that came while the thread was still on its way off the CPU. */
	struct wakeup early;
};

struct cpu {
	struct thread_record *running; /* NULL while unknown */
	uint64_t since_ns, seen_ns;
	uint64_t known_until_ns; /* the end of the latest run that no filter hid, or 0 */
	int32_t priority;
	bool has_switches;
	uint32_t buffer; /* of its switches; another instance's would be repeats */
};

struct sched {
	GArray *cpus;
	GPtrArray *listed; /* every thread with an open span, and some without */
	bool has_waking;
	uint64_t doubt_until_ns;
};

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = {
		[THREAD_RUNNING] = "running",     [THREAD_RUNNABLE] = "runnable",
		[THREAD_PREEMPTED] = "preempted", [THREAD_SLEEPING] = "sleeping",
		[THREAD_BLOCKED] = "blocked",     [THREAD_IO_WAIT] = "io",
		[THREAD_STOPPED] = "stopped",     [THREAD_DEAD] = "dead",
	};

	return names[state];
}

static enum thread_state state_of(uint32_t kernel_state)
{
	enum {
		S = 0x01,
		D = 0x02,
		STOPPED = 0x04 | 0x08 | 0x40,
		DEAD = 0x10 | 0x20,
		I = 0x80,
	};

	if (kernel_state & TASK_STATE_PREEMPTED)
		return THREAD_PREEMPTED;
	if (kernel_state & DEAD)
		return THREAD_DEAD;
	if (kernel_state & STOPPED)
		return THREAD_STOPPED;
	if (kernel_state & (S | I))
		return THREAD_SLEEPING;
	return kernel_state & D ? THREAD_BLOCKED : THREAD_PREEMPTED;
}

static bool is_asleep(enum thread_state state)
{
	return state != THREAD_RUNNING && state != THREAD_RUNNABLE && state != THREAD_PREEMPTED;
}

struct sched *sched_new(void)
{
	struct sched *sched = g_new0(struct sched, 1);

	sched->cpus = g_array_new(false, true, sizeof(struct cpu));
	sched->listed = g_ptr_array_new();
	return sched;
}

void sched_free(struct sched *sched)
{
	g_ptr_array_unref(sched->listed);
	g_array_unref(sched->cpus);
	g_free(sched);
}

static struct cpu *cpu_at(struct sched *sched, uint32_t number)
{
	if (number >= sched->cpus->len)
		g_array_set_size(sched->cpus, number + 1);
	return &g_array_index(sched->cpus, struct cpu, number);
}

static struct thread_schedule *schedule_of(struct thread_record *record)
{
	if (!record->schedule)
		record->schedule = g_new0(struct thread_schedule, 1);
	return record->schedule;
}

static void end_state(struct model *model, struct thread_schedule *schedule, uint64_t end_ns)
{
	if (TAKE_VALUE(schedule->holding, false))
		EMIT(model, state_span, &schedule->held);
	if (!TAKE_VALUE(schedule->known, false))
		return;
	/* It died unseen, at a time that the trace does not tell. */
	if (schedule->span.state != THREAD_RUNNING &&
	    thread_is_superseded(model, schedule->span.thread))
		return;
	schedule->span.end_ns = MAX(end_ns, schedule->span.start_ns);
	EMIT(model, state_span, &schedule->span);
}

/* Returns the new span, for the caller to add to. */
static struct state_span *begin_state(struct model *model, struct thread_record *record,
				      enum thread_state state, uint32_t cpu)
{
	struct thread_schedule *schedule = record->schedule;

	if (!schedule->listed)
		g_ptr_array_add(model->sched->listed, schedule);
	schedule->listed = true;
	schedule->known = state == THREAD_RUNNING || model->now_ns >= model->sched->doubt_until_ns;
	schedule->span = (struct state_span){
		.start_ns = model->now_ns, .thread = &record->thread, .state = state, .cpu = cpu
	};
	return &schedule->span;
}

static bool has_states(const struct thread_record *record)
{
	return record->thread.tid && !record->thread.filtered_out;
}

static bool runs_on(const struct thread_schedule *schedule, uint32_t cpu)
{
	return schedule->known && schedule->span.state == THREAD_RUNNING &&
	       schedule->span.cpu == cpu;
}

static void vacate(struct model *model, uint32_t number, uint64_t end_ns, enum thread_state state)
{
	struct cpu *cpu = cpu_at(model->sched, number);
	struct thread_record *record = TAKE(cpu->running);

	if (!record)
		return;
	if (record->thread.filtered_out) {
		end_ns = cpu->since_ns;
		state = THREAD_RUNNING;
	} else if (state == THREAD_RUNNING && record->until_ns <= end_ns) {
		end_ns = cpu->seen_ns;
	}
	EMIT(model, cpu_span,
	     &(struct cpu_span){ cpu->since_ns, MAX(end_ns, cpu->since_ns), number, &record->thread,
				 cpu->priority, state });
	if (!record->thread.filtered_out)
		cpu->known_until_ns = MAX(end_ns, cpu->since_ns);
	if (record->schedule && runs_on(record->schedule, number))
		end_state(model, record->schedule, end_ns);
}

/* Under a pid filter, a CPU is unaccounted for whenever no followed thread has it. */
static void end_filtered_span(struct model *model, uint32_t number)
{
	const uint64_t start_ns = cpu_at(model->sched, number)->known_until_ns ?: model->first_ns;

	if (model->info->pid_filtered && start_ns < model->now_ns)
		EMIT(model, filtered_span,
		     &(struct filtered_span){ start_ns, model->now_ns, number });
}

/* Ends the run of a thread that turns up elsewhere although no switch took it off its CPU. */
static void end_unfinished_run(struct model *model, struct thread_schedule *schedule)
{
	if (runs_on(schedule, schedule->span.cpu))
		vacate(model, schedule->span.cpu, cpu_at(model->sched, schedule->span.cpu)->seen_ns,
		       THREAD_RUNNING);
}

static void switch_out(struct model *model, struct thread_record *record, enum thread_state state,
		       uint32_t cpu, const struct thread *successor)
{
	struct thread_schedule *schedule = schedule_of(record);
	struct state_span *span;

	end_unfinished_run(model, schedule);
	/* Any span still open missed the switch-in, so its end is unknown. */
	schedule->known = false;
	end_state(model, schedule, model->now_ns);
	if (state == THREAD_DEAD)
		return;
	if (TAKE_VALUE(schedule->next_block_is_io, false) && state == THREAD_BLOCKED)
		state = THREAD_IO_WAIT;
	span = begin_state(model, record, state, cpu);
	if (state == THREAD_PREEMPTED)
		span->preemptor = successor;
}

static void switch_in(struct model *model, struct thread_record *record, uint32_t cpu)
{
	struct thread_schedule *schedule = schedule_of(record);
	struct state_span *span = &schedule->span;

	end_unfinished_run(model, schedule);
	if (TAKE(schedule->early.thread) && is_asleep(span->state)) {
		span->state = THREAD_RUNNABLE;
		span->waker = schedule->early.waker;
		span->woken_by_interrupt = schedule->early.by_interrupt;
	}
	if (span->state == THREAD_RUNNABLE)
		span->cpu = cpu;
	end_state(model, schedule, model->now_ns);
	begin_state(model, record, THREAD_RUNNING, cpu);
}

enum {
	PREV_TID,
	PREV_COMM,
	PREV_STATE,
	NEXT_TID,
	NEXT_COMM,
	NEXT_PRIORITY,
	PREV_PRIORITY,
};

static void on_switch(struct model *model, const struct input *in)
{
	const struct event *event = in->event;
	struct cpu *cpu = cpu_at(model->sched, event->cpu);
	struct thread_record *prev, *next;
	enum thread_state state;

	if ((cpu->has_switches && cpu->buffer != event->buffer) || !input_has(in, NEXT_TID))
		return;
	prev = model_thread(model, input_int(in, PREV_TID));
	next = model_thread(model, input_int(in, NEXT_TID));
	state = state_of(event_task_state(event, in->fields[PREV_STATE]));
	thread_set_name(model, prev, input_string(in, PREV_COMM));
	thread_set_name(model, next, input_string(in, NEXT_COMM));

	/* A thread that raises its own priority shows that only as it leaves. */
	if (cpu->running == prev && input_has(in, PREV_PRIORITY))
		cpu->priority = MIN(cpu->priority, input_int(in, PREV_PRIORITY));
	if (cpu->running == prev)
		vacate(model, event->cpu, event->ts_ns, state);
	else
		vacate(model, event->cpu, cpu->seen_ns, THREAD_RUNNING);
	if (!next->thread.filtered_out)
		end_filtered_span(model, event->cpu);
	if (has_states(prev))
		switch_out(model, prev, state, event->cpu, &next->thread);
	if (has_states(next))
		switch_in(model, next, event->cpu);
	*cpu = (struct cpu){
		.running = next,
		.since_ns = event->ts_ns,
		.seen_ns = event->ts_ns,
		.known_until_ns = cpu->known_until_ns,
		.priority = input_int(in, NEXT_PRIORITY),
		.has_switches = true,
		.buffer = event->buffer,
	};
}

static void wake(struct model *model, struct thread_record *record, const struct wakeup *wakeup)
{
	struct thread_schedule *schedule = schedule_of(record);
	struct state_span *span = &schedule->span;

	if (schedule->known && !is_asleep(span->state)) {
		if (span->state == THREAD_RUNNING)
			schedule->early = *wakeup;
		return;
	}
	schedule->early.thread = NULL;
	span->waker = wakeup->waker;
	span->woken_by_interrupt = wakeup->by_interrupt;
	span->end_ns = wakeup->ts_ns;
	if (schedule->known && span->state == THREAD_BLOCKED) {
		schedule->held = *span;
		schedule->holding = true;
	} else {
		end_state(model, schedule, wakeup->ts_ns);
	}
	span = begin_state(model, record, THREAD_RUNNABLE, wakeup->target_cpu);
	span->waker = wakeup->waker;
	span->woken_by_interrupt = wakeup->by_interrupt;
}

enum {
	TID,
	COMM,
	TARGET_CPU,
	IO_WAIT,
};

enum {
	WAKING,
	WAKEUP,
	WAKEUP_NEW,
};

static void on_wakeup(struct model *model, const struct input *in)
{
	struct thread_record *record = model_thread(model, input_int(in, TID));
	const struct wakeup wakeup = {
		.ts_ns = in->event->ts_ns,
		.target_cpu = input_uint(in, TARGET_CPU),
		.thread = &record->thread,
		.waker = &model_thread(model, in->event->tid)->thread,
		.by_interrupt = in->event->flags & (EVENT_HARDIRQ | EVENT_SOFTIRQ | EVENT_NMI),
	};

	/* sched_waking comes first, and alone runs in the waker's context. */
	model->sched->has_waking |= in->variant == WAKING;
	if (record->thread.tid == 0 || (in->variant == WAKEUP && model->sched->has_waking))
		return;
	thread_set_name(model, record, input_string(in, COMM));
	EMIT(model, wakeup, &wakeup);
	if (has_states(record))
		wake(model, record, &wakeup);
}

/* Kernels trace this as the thread blocks, or after its wake-up. */
static void on_block_reason(struct model *model, const struct input *in)
{
	struct thread_schedule *schedule = schedule_of(model_thread(model, input_int(in, TID)));

	if (input_has(in, IO_WAIT) && !input_int(in, IO_WAIT))
		return;
	if (schedule->holding)
		schedule->held.state = THREAD_IO_WAIT;
	else if (schedule->known && schedule->span.state == THREAD_BLOCKED)
		schedule->span.state = THREAD_IO_WAIT;
	else if (input_int(in, TID) == in->event->tid)
		schedule->next_block_is_io = true;
}

void sched_witness(struct model *model, const struct event *event)
{
	struct cpu *cpu = cpu_at(model->sched, event->cpu);

	if (cpu->running && cpu->running->thread.tid == event->tid &&
	    event->ts_ns < cpu->running->until_ns)
		cpu->seen_ns = event->ts_ns;
}

bool sched_running_since(const struct thread_record *record, uint64_t since_ns)
{
	const struct thread_schedule *schedule = record->schedule;

	return schedule && runs_on(schedule, schedule->span.cpu) &&
	       schedule->span.start_ns <= since_ns;
}

bool sched_is_blocked(const struct thread_record *record)
{
	const struct thread_schedule *schedule = record->schedule;

	return schedule &&
	       (schedule->holding || (schedule->known && (schedule->span.state == THREAD_BLOCKED ||
							  schedule->span.state == THREAD_IO_WAIT)));
}

/* Ends the span of every thread that is off its CPU. */
static void end_waiting_states(struct model *model, uint64_t end_ns)
{
	GPtrArray *listed = model->sched->listed;

	for (size_t i = listed->len; i-- > 0;) {
		struct thread_schedule *schedule = listed->pdata[i];

		if (runs_on(schedule, schedule->span.cpu))
			continue;
		end_state(model, schedule, end_ns);
		schedule->listed = false;
		g_ptr_array_remove_index_fast(listed, i);
	}
}

void sched_doubt_waits(struct model *model, uint64_t until_ns)
{
	model->sched->doubt_until_ns = MAX(model->sched->doubt_until_ns, until_ns);
}

void sched_lose(struct model *model, uint32_t number, uint32_t buffer, const struct gap *gap)
{
	const struct cpu *cpu = cpu_at(model->sched, number);

	if (cpu->has_switches && cpu->buffer != buffer)
		return;
	vacate(model, number, gap->start_ns, THREAD_RUNNING);
	/* Any of them may have woken, or run, on that CPU. */
	end_waiting_states(model, gap->start_ns);
	sched_doubt_waits(model, gap->end_ns);
}

void sched_finish(struct model *model)
{
	for (uint32_t number = 0; number < model->info->cpu_count; number++) {
		vacate(model, number, model->now_ns, THREAD_RUNNING);
		end_filtered_span(model, number);
	}
	end_waiting_states(model, model->now_ns);
}

#define WAKEUP_FIELDS .fields = { "pid", "comm", "target_cpu" }

const struct handler sched_handlers[] = {
	{ "sched_switch", on_switch,
	  .fields = { "prev_pid", "prev_comm", "prev_state", "next_pid", "next_comm", "next_prio",
		      "prev_prio" } },
	{ "sched_waking", on_wakeup, WAKEUP_FIELDS, .variant = WAKING },
	{ "sched_wakeup", on_wakeup, WAKEUP_FIELDS, .variant = WAKEUP },
	{ "sched_wakeup_new", on_wakeup, WAKEUP_FIELDS, .variant = WAKEUP_NEW },
	{ "sched_blocked_reason", on_block_reason,
	  .fields = { [TID] = "pid", [IO_WAIT] = "io_wait|iowait" } },
	{ "sched_stat_iowait", on_block_reason, .fields = { [TID] = "pid" } },
	{},
};
