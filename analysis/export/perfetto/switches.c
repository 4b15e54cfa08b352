/*
 * Keeps each CPU's chain of switches whole, and writes compactly what follows from that chain.
 *
 * Perfetto counts it as an error when a switch does not follow from the one before, as after a loss
 * or under a pid filter. There the CPU is switched to idle, which shows as nothing, for as long as
 * the trace does not tell what ran.
 *
 * Perfetto keeps the order of equal times only among events of one form, compact or whole. So
 * switches of one time share a form, and text, whose microseconds often tie, is never compact.
 */
#include "analysis/export/perfetto/compact.h"
#include "analysis/export/perfetto/internal.h"
#include "analysis/read/perfetto/typed_events.h"
#include "analysis/read/text/line.h"

enum {
	DEFAULT_PRIORITY = 120,
	STATE_RUNNABLE = 0,
	STATE_SLEEPING = 1,
};

/* What Perfetto takes to be running on a CPU. */
struct chain {
	bool has_switches;
	uint32_t buffer;
	int32_t tid, priority;
	struct thread_name name;
	bool is_compact;    /* the latest switch */
	uint64_t switch_ns; /* its time, as written */
	uint64_t waking_ns; /* of the latest compact wake-up, on the trace's clock */
};

struct chain *chains_new(uint32_t cpu_count)
{
	return g_new0(struct chain, MAX(cpu_count, 1));
}

static struct thread_fields thread_fields_of(const struct event_type *type, const char *prefix)
{
	g_autofree char *tid = g_strconcat(prefix, "pid", NULL);
	g_autofree char *priority = g_strconcat(prefix, "prio", NULL);
	g_autofree char *name = g_strconcat(prefix, "comm", NULL);

	return (struct thread_fields){ event_type_field(type, tid),
				       event_type_field(type, priority),
				       event_type_field(type, name) };
}

struct sched_fields sched_fields_of(const struct event_type *type)
{
	return (struct sched_fields){
		.prev = thread_fields_of(type, "prev_"),
		.next = thread_fields_of(type, "next_"),
		.woken = thread_fields_of(type, ""),
		.prev_state = event_type_field(type, "prev_state"),
		.target_cpu = event_type_field(type, "target_cpu"),
	};
}

static inline struct compact_thread thread_of(const struct event *event,
					      const struct thread_fields *fields)
{
	return (struct compact_thread){ (int32_t)event_int(event, fields->tid),
					(int32_t)event_int(event, fields->priority),
					event_string(event, fields->name) };
}

static void write_whole(struct perfetto *perfetto, uint32_t cpu, uint64_t ts_ns,
			const struct compact_thread *prev, uint64_t prev_state,
			const struct compact_thread *next, bool is_inserted)
{
	struct proto *fields = ftrace_begin_on(perfetto, cpu, FTRACE_SCHED_SWITCH, ts_ns, prev->tid,
					       is_inserted ? FTRACE_FLAG_RESTATED : 0);

	proto_span(fields, SWITCH_PREV_COMM, prev->name);
	proto_int(fields, SWITCH_PREV_PID, prev->tid);
	proto_int(fields, SWITCH_PREV_PRIO, prev->priority);
	proto_int(fields, SWITCH_PREV_STATE, prev_state);
	proto_span(fields, SWITCH_NEXT_COMM, next->name);
	proto_int(fields, SWITCH_NEXT_PID, next->tid);
	proto_int(fields, SWITCH_NEXT_PRIO, next->priority);
	ftrace_end(perfetto);
}

/* Whether Perfetto would work out the same `prev` from the chain. */
static bool is_implied(const struct perfetto *perfetto, const struct chain *chain,
		       const struct compact_thread *prev)
{
	return !perfetto->event->values && chain->has_switches &&
	       chain->priority == prev->priority && thread_name_is(&chain->name, prev->name);
}

static void write_switch(struct perfetto *perfetto, uint32_t cpu, uint64_t ts_ns,
			 const struct compact_thread *prev, uint64_t prev_state,
			 const struct compact_thread *next, bool is_inserted)
{
	struct chain *chain = &perfetto->chains[cpu];
	const uint64_t boot_ns = perfetto_time(perfetto, ts_ns);

	if (boot_ns != chain->switch_ns)
		chain->is_compact = !is_inserted && is_implied(perfetto, chain, prev);
	if (chain->is_compact)
		compact_add_switch(ftrace_compact(perfetto, cpu), boot_ns, prev_state, next);
	else
		write_whole(perfetto, cpu, ts_ns, prev, prev_state, next, is_inserted);
	chain->has_switches = true;
	chain->switch_ns = boot_ns;
	chain->tid = next->tid;
	chain->priority = next->priority;
	thread_name_set(&chain->name, next->name);
}

static void insert_switch(struct perfetto *perfetto, uint32_t cpu, uint64_t ts_ns,
			  const struct compact_thread *next)
{
	const struct chain *chain = &perfetto->chains[cpu];
	const struct compact_thread prev = { chain->tid,
					     chain->priority,
					     { chain->name.text, chain->name.length } };

	/* Perfetto has no state for "unknown", and a sleep at least adds to no sum of latency. */
	write_switch(perfetto, cpu, ts_ns, &prev, prev.tid ? STATE_SLEEPING : STATE_RUNNABLE, next,
		     true);
}

void switches_cut_span(struct perfetto *perfetto, const struct cpu_span *span)
{
	const struct chain *chain = &perfetto->chains[span->cpu];
	/* The thread must still be running at its last wake-up, to count as the waker. */
	const uint64_t end_ns =
		MAX(span->end_ns, MIN(chain->waking_ns + 1, perfetto->event->ts_ns));
	/* A compact switch has no flags, so only a name can tell that it was inserted. */
	const bool is_compact =
		chain->is_compact && chain->switch_ns == perfetto_time(perfetto, end_ns);
	const struct compact_thread idle = { 0, DEFAULT_PRIORITY,
					     span_of(is_compact ? TEXT_UNKNOWN_COMM : "swapper") };

	if (chain->tid && chain->tid == span->thread->tid)
		insert_switch(perfetto, span->cpu, end_ns, &idle);
}

bool switches_write(struct perfetto *perfetto, const struct sched_fields *fields)
{
	const struct event *event = perfetto->event;
	struct chain *chain = &perfetto->chains[event->cpu];
	const struct compact_thread prev = thread_of(event, &fields->prev);
	const struct compact_thread next = thread_of(event, &fields->next);
	const uint64_t state =
		task_state_encode(perfetto->kernel, event_task_state(event, fields->prev_state));

	if (!event_has(event, fields->next.tid) ||
	    (chain->has_switches && chain->buffer != event->buffer))
		return false;
	chain->buffer = event->buffer;
	if (chain->has_switches && chain->tid != prev.tid)
		insert_switch(perfetto, event->cpu, event->ts_ns, &prev);
	write_switch(perfetto, event->cpu, event->ts_ns, &prev, state, &next, false);
	return true;
}

bool switches_write_waking(struct perfetto *perfetto, const struct sched_fields *fields)
{
	const struct event *event = perfetto->event;
	struct chain *chain = &perfetto->chains[event->cpu];
	const struct compact_thread woken = thread_of(event, &fields->woken);
	const uint64_t boot_ns = perfetto_time(perfetto, event->ts_ns);

	/* Perfetto takes the waker from the chain, and only 16 bits of the priority. */
	if (event->values || !chain->has_switches || chain->tid != event->tid ||
	    boot_ns == chain->switch_ns || woken.priority < 0)
		return false;
	compact_add_waking(ftrace_compact(perfetto, event->cpu), boot_ns, &woken,
			   event_uint(event, fields->target_cpu), event->flags);
	chain->waking_ns = event->ts_ns;
	return true;
}
