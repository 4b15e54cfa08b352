#include "analysis/read/rings.h"

enum {
	MIN_EVENTS = 100,   /* with fewer, a CPU's usual pace is unknown */
	SILENCE_FACTOR = 4, /* times its longest silence: a CPU missing for longer is suspect */
	TWIN_SHARE = 20,    /* rings whose sizes differ by less than this part look alike */
	MIN_UNANSWERED = 3,
};

/* A thread that is woken gets its CPU sooner than this, unless a hog is on it. */
#define WAKEUP_PATIENCE_NS (100 * NS_PER_MS)

enum side {
	HEAD,
	TAIL,
	SIDES
};

/* What the other CPUs show of a ring's silent time. */
struct witness {
	uint64_t unanswered[SIDES]; /* wake-ups that were sent to it */
	bool has_switches;
	bool first_ran_elsewhere; /* so its switch to this CPU is missing */
};

/* The rings of one buffer. */
struct group {
	struct trace *trace;
	uint32_t buffer, count;
	const struct ring *rings;
	struct witness *witnesses;
	uint64_t edge_ns[SIDES], most_bytes;
};

static uint64_t distance(uint64_t a, uint64_t b)
{
	return a > b ? a - b : b - a;
}

static uint64_t edge_ns(const struct ring *ring, enum side side)
{
	return side == HEAD ? ring->first_ns : ring->last_ns;
}

static bool is_far_from(const struct ring *ring, enum side side, uint64_t ts_ns)
{
	return distance(edge_ns(ring, side), ts_ns) / SILENCE_FACTOR > ring->longest_silence_ns;
}

static bool is_suspect(const struct group *group, const struct ring *ring, enum side side)
{
	return ring->events >= MIN_EVENTS && is_far_from(ring, side, group->edge_ns[side]);
}

static bool are_apart(const struct ring *a, const struct ring *b, enum side side)
{
	return is_far_from(a, side, edge_ns(b, side)) && is_far_from(b, side, edge_ns(a, side));
}

/*
 * Rings have one size, so full ones hold alike, however long each took to fill. They also agree at
 * the other end, unlike two CPUs between which the work moved.
 */
static bool has_twin(const struct group *group, const struct ring *ring, enum side side)
{
	const uint64_t least = group->most_bytes - group->most_bytes / TWIN_SHARE;

	for (uint32_t cpu = 0; cpu < group->count && ring->bytes >= least; cpu++) {
		const struct ring *other = &group->rings[cpu];

		if (other->bytes >= least && are_apart(ring, other, side) &&
		    !are_apart(ring, other, side == HEAD ? TAIL : HEAD))
			return true;
	}
	return false;
}

static void note_wakeup(struct group *group, uint64_t cpu, uint64_t ts_ns)
{
	if (cpu >= group->count)
		return;
	if (ts_ns + WAKEUP_PATIENCE_NS < group->rings[cpu].first_ns)
		group->witnesses[cpu].unanswered[HEAD]++;
	/* The switches that would answer the last ones may come after the trace's end. */
	if (ts_ns > group->rings[cpu].last_ns && ts_ns + WAKEUP_PATIENCE_NS < group->edge_ns[TAIL])
		group->witnesses[cpu].unanswered[TAIL]++;
}

static int hear_witnesses(struct group *group, struct error *err)
{
	struct trace *trace = group->trace;
	const struct event_type *switches = trace_find_type(trace, NULL, "sched_switch");
	const struct event_type *wakeups = trace_find_type(trace, NULL, "sched_wakeup");
	const struct field *target = event_type_field(wakeups, "target_cpu");
	g_autoptr(GHashTable) late_threads = g_hash_table_new(NULL, NULL);
	const struct event *event;
	int result = 0;

	for (uint32_t cpu = 0; cpu < group->count; cpu++)
		if (group->rings[cpu].first_tid && is_suspect(group, &group->rings[cpu], HEAD))
			g_hash_table_insert(late_threads,
					    GINT_TO_POINTER(group->rings[cpu].first_tid),
					    &group->witnesses[cpu]);
	trace_rewind(trace);
	while (switches && (result = trace_next(trace, &event, err)) > 0) {
		struct witness *late =
			g_hash_table_lookup(late_threads, GINT_TO_POINTER(event->tid));

		if (event->buffer != group->buffer || event_is_chrome(event->type))
			continue;
		if (late && event->ts_ns < group->rings[late - group->witnesses].first_ns)
			late->first_ran_elsewhere = true;
		if (event->type == switches)
			group->witnesses[event->cpu].has_switches = true;
		else if (event->type == wakeups && event_has(event, target))
			note_wakeup(group, event_uint(event, target), event->ts_ns);
	}
	return result;
}

static bool is_contradicted(const struct witness *witness, enum side side)
{
	return witness->has_switches && (witness->unanswered[side] >= MIN_UNANSWERED ||
					 (side == HEAD && witness->first_ran_elsewhere));
}

static bool is_cut(const struct group *group, uint32_t cpu, enum side side)
{
	const struct ring *ring = &group->rings[cpu];
	const bool is_vouched_for = side == HEAD && group->trace->coverage.has_all_written;

	return is_suspect(group, ring, side) && (is_contradicted(&group->witnesses[cpu], side) ||
						 (!is_vouched_for && has_twin(group, ring, side)));
}

static void judge_heads(const struct group *group)
{
	struct coverage *coverage = &group->trace->coverage;
	bool any_wrapped = coverage->has_wrapped;

	for (uint32_t cpu = 0; cpu < group->count; cpu++)
		any_wrapped |= is_cut(group, cpu, HEAD);
	for (uint32_t cpu = 0; cpu < group->count && any_wrapped; cpu++) {
		const struct ring *ring = &group->rings[cpu];

		/* `trace-cmd record -m` keeps between a half and the whole of its limit. */
		if (is_cut(group, cpu, HEAD) ||
		    (is_suspect(group, ring, HEAD) && ring->bytes >= group->most_bytes / 2))
			coverage->wrapped_until_ns =
				MAX(coverage->wrapped_until_ns, ring->first_ns);
	}
}

static void judge_tails(const struct group *group)
{
	struct trace *trace = group->trace;

	for (uint32_t cpu = 0; cpu < group->count; cpu++)
		if (is_cut(group, cpu, TAIL))
			trace_add_gap(trace, (struct gap){ group->rings[cpu].last_ns, UINT64_MAX,
							   (int32_t)cpu,
							   trace->info.buffers[group->buffer],
							   .reason = "the buffer was full" });
}

static int judge_group(struct group *group, bool is_damaged, struct error *err)
{
	g_autofree struct witness *witnesses = NULL;
	bool any_suspect = false;

	for (const struct ring *ring = group->rings; ring < group->rings + group->count; ring++) {
		if (!ring->events)
			continue;
		group->edge_ns[HEAD] = MIN(group->edge_ns[HEAD], ring->first_ns);
		group->edge_ns[TAIL] = MAX(group->edge_ns[TAIL], ring->last_ns);
		group->most_bytes = MAX(group->most_bytes, ring->bytes);
	}
	for (const struct ring *ring = group->rings; ring < group->rings + group->count; ring++)
		any_suspect |= is_suspect(group, ring, HEAD) || is_suspect(group, ring, TAIL);
	if (!any_suspect)
		return 0;
	group->witnesses = witnesses = g_new0(struct witness, group->count);
	/* Under a pid filter, a wake-up goes unanswered because its answer is filtered out. */
	trace_survey(group->trace);
	if (!group->trace->info.pid_filtered && hear_witnesses(group, err) < 0)
		return error_result(err);
	judge_heads(group);
	if (!is_damaged)
		judge_tails(group);
	return 0;
}

int rings_judge(struct trace *trace, const struct ring *rings, struct error *err)
{
	const uint32_t cpus = trace->info.cpu_count;
	size_t position = 0;
	struct gap gap;
	bool is_damaged = false; /* then a CPU that ends early has its gap already */

	while (trace_next_gap(trace, &position, &gap))
		is_damaged |= !gap.is_unplaced && gap.end_ns == UINT64_MAX;
	for (uint32_t buffer = 0; buffer < trace->info.buffer_count; buffer++) {
		struct group group = { trace, buffer, cpus, rings + (size_t)buffer * cpus,
				       .edge_ns = { UINT64_MAX, 0 } };

		if (judge_group(&group, is_damaged, err) < 0)
			return error_result(err);
	}
	return 0;
}
