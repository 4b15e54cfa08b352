#include "analysis/read/pid_filter.h"

#include "analysis/read/cursor.h"

enum {
	/* One break may be an event that the kernel dropped without a word. */
	MIN_BREAKS = 2
};

/* What the switches show of one thread. */
struct evidence {
	uint64_t switches;
	bool broken;      /* a switch to it or from it is missing */
	bool followed;    /* proven */
	uint32_t partner; /* 1 more than the index of the thread that it last switched to */
	bool likely;      /* followed, as the best account of a switch that nothing else explains */
};

struct chain {
	bool has_switches, whole;
	uint32_t buffer;
	const struct listed_thread *running;
};

struct pair {
	uint32_t first, second; /* indices of threads */
};

struct pid_filter {
	struct trace *trace;
	GArray *evidence;     /* by listed_thread.index */
	GHashTable *pairs;    /* of threads that switched with each other */
	struct chain *chains; /* by CPU */
	uint64_t breaks;
};

static guint pair_hash(const void *data)
{
	const struct pair *pair = data;

	return pair->first * 0x9e3779b1u + pair->second;
}

static gboolean pair_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct pair)) == 0;
}

struct pid_filter *pid_filter_new(struct trace *trace)
{
	struct pid_filter *filter = g_new(struct pid_filter, 1);

	*filter = (struct pid_filter){
		.trace = trace,
		.evidence = g_array_new(false, true, sizeof(struct evidence)),
		.pairs = g_hash_table_new_full(pair_hash, pair_equal, g_free, NULL),
		.chains = g_new0(struct chain, trace->info.cpu_count),
	};
	return filter;
}

void pid_filter_free(struct pid_filter *filter)
{
	g_array_unref(filter->evidence);
	g_hash_table_unref(filter->pairs);
	g_free(filter->chains);
	g_free(filter);
}

static struct evidence *evidence_at(struct pid_filter *filter, uint32_t index)
{
	if (index >= filter->evidence->len)
		g_array_set_size(filter->evidence, filter->trace->threads->len);
	return &g_array_index(filter->evidence, struct evidence, index);
}

void pid_filter_note_followed(struct pid_filter *filter, const struct listed_thread *thread)
{
	if (thread)
		evidence_at(filter, thread->index)->followed = true;
}

void pid_filter_note_loss(struct pid_filter *filter, const struct event *after)
{
	if (filter->chains[after->cpu].buffer == after->buffer)
		filter->chains[after->cpu].whole = false;
}

static void note_broken(struct pid_filter *filter, const struct listed_thread *thread)
{
	if (thread)
		evidence_at(filter, thread->index)->broken = true;
}

static void note_pair(struct pid_filter *filter, uint32_t a, uint32_t b)
{
	const struct pair pair = { MIN(a, b), MAX(a, b) };

	evidence_at(filter, a)->switches++;
	evidence_at(filter, b)->switches++;
	if (TAKE_VALUE(evidence_at(filter, a)->partner, b + 1) != b + 1 &&
	    !g_hash_table_contains(filter->pairs, &pair))
		g_hash_table_add(filter->pairs, g_memdup2(&pair, sizeof(pair)));
}

void pid_filter_note_switch(struct pid_filter *filter, const struct event *event,
			    const struct listed_thread *prev, const struct listed_thread *next)
{
	struct chain *chain = &filter->chains[event->cpu];

	if (chain->has_switches && chain->buffer != event->buffer)
		return;
	if (chain->whole && (chain->running ? chain->running->tid : 0) != (prev ? prev->tid : 0)) {
		filter->breaks++;
		note_broken(filter, chain->running);
		note_broken(filter, prev);
	}
	*chain = (struct chain){ true, true, event->buffer, next };
	if (prev && next)
		note_pair(filter, prev->index, next->index);
	else
		pid_filter_note_followed(filter, prev ?: next);
}

/*
 * Under a filter, only threads that are not followed lack switches, and two of those never switch
 * with each other or with idle. Where events were merely dropped, they do.
 */
static bool breaks_show_filter(struct pid_filter *filter)
{
	GHashTableIter iterator;
	struct pair *pair;

	for (uint32_t i = 0; i < filter->evidence->len; i++)
		if (evidence_at(filter, i)->broken && evidence_at(filter, i)->followed)
			return false;
	g_hash_table_iter_init(&iterator, filter->pairs);
	while (g_hash_table_iter_next(&iterator, (void **)&pair, NULL))
		if (evidence_at(filter, pair->first)->broken &&
		    evidence_at(filter, pair->second)->broken)
			return false;
	return filter->breaks >= MIN_BREAKS;
}

static bool is_bystander(const struct evidence *evidence)
{
	return evidence->broken && !evidence->followed;
}

static void follow_partner_of_bystander(struct evidence *thread, const struct evidence *partner)
{
	thread->followed |= is_bystander(partner) && !thread->broken;
}

/* A followed thread is in all of its partner's switches, and in those of others too. */
static void follow_busier(struct evidence *thread, const struct evidence *partner)
{
	thread->likely |= !partner->followed && thread->switches > partner->switches;
}

static void judge_pairs(struct pid_filter *filter,
			void (*judge)(struct evidence *thread, const struct evidence *partner))
{
	GHashTableIter iterator;
	struct pair *pair;

	g_hash_table_iter_init(&iterator, filter->pairs);
	while (g_hash_table_iter_next(&iterator, (void **)&pair, NULL)) {
		judge(evidence_at(filter, pair->first), evidence_at(filter, pair->second));
		judge(evidence_at(filter, pair->second), evidence_at(filter, pair->first));
	}
}

static struct evidence *evidence_of_process(struct pid_filter *filter, uint32_t index)
{
	const struct listed_thread *thread = trace_thread_at(filter->trace, index);
	const struct listed_thread *leader =
		thread->tgid ? trace_find_thread(filter->trace, thread->tgid, thread->born_ns)
			     : NULL;

	return evidence_at(filter, (leader ?: thread)->index);
}

/* The daemon follows whole processes. */
static void follow_processes(struct pid_filter *filter)
{
	for (uint32_t i = 0; i < filter->evidence->len; i++)
		evidence_of_process(filter, i)->followed |= evidence_at(filter, i)->followed;
	for (uint32_t i = 0; i < filter->evidence->len; i++)
		evidence_at(filter, i)->followed |= evidence_of_process(filter, i)->followed;
}

void pid_filter_conclude(struct pid_filter *filter)
{
	struct trace *trace = filter->trace;

	g_array_set_size(filter->evidence, trace->threads->len);
	trace->info.pid_filtered = trace->info.filter_stated || breaks_show_filter(filter);
	if (!trace->info.pid_filtered)
		return;
	judge_pairs(filter, follow_partner_of_bystander);
	if (trace->info.filter_stated)
		follow_processes(filter);
	judge_pairs(filter, follow_busier);
	for (uint32_t i = 0; i < trace->threads->len; i++) {
		struct listed_thread *thread = trace->threads->pdata[i];
		const struct evidence *evidence = evidence_at(filter, i);

		thread->filtered_out = !evidence->followed && !evidence->likely;
	}
}
