#include "analysis/model/gpu_jobs.h"

#include "common/util/units.h"

enum {
	/* Past this, the oldest is forgotten: its end was not recorded. */
	MAX_PENDING_JOBS = 32768,
	RECENT_RUNS = 256, /* how many jobs may preempt one */
	ADRENO_TICKS_PER_10US = 192,
};

/* How far a counter's time may lie outside the job's events, which can be traced late. */
#define ADRENO_SLACK_NS (100 * NS_PER_MS)

struct gpu_queue {
	struct name name;
	bool has_index;
	uint32_t index;
	uint64_t idle_from_ns;
	uint64_t latest_handover_ns; /* of its finished jobs */
};

struct measured_run {
	uint64_t start_ns, end_ns, run_ns;
};

struct gpu {
	GHashTable *jobs; /* by key, and by alias */
	GQueue by_age;
	GHashTable *offers; /* by tid: the key of the job that the scheduler is handing over */
	GHashTable *queues; /* by device and name */
	GHashTable *queue_names;
	uint32_t queues_used;
	bool driver_reports; /* the scheduler's jobs are in a driver's events too */
	struct measured_run recent[RECENT_RUNS];
	size_t measured_count;
	struct {
		uint64_t ticks, ts_ns;
		bool exact;
	} tie;
};

const struct key_space by_fence;

static guint key_hash(const void *data)
{
	const struct job_key *key = data;
	const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);

	return ((key->high * odd + key->low) * odd >> 32) + (uintptr_t)key->space;
}

static gboolean key_equal(const void *left, const void *right)
{
	const struct job_key *a = left, *b = right;

	return a->space == b->space && a->high == b->high && a->low == b->low;
}

struct gpu *gpu_new(void)
{
	struct gpu *gpu = g_new0(struct gpu, 1);

	gpu->jobs = g_hash_table_new(key_hash, key_equal);
	gpu->offers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	gpu->queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	gpu->queue_names = g_hash_table_new(g_str_hash, g_str_equal);
	return gpu;
}

void gpu_free(struct gpu *gpu)
{
	while (gpu->by_age.head)
		g_free(g_queue_pop_head_link(&gpu->by_age)->data);
	g_hash_table_unref(gpu->queue_names);
	g_hash_table_unref(gpu->queues);
	g_hash_table_unref(gpu->offers);
	g_hash_table_unref(gpu->jobs);
	g_free(gpu);
}

struct job *job_find(struct model *model, struct job_key key)
{
	return g_hash_table_lookup(model->gpu->jobs, &key);
}

void job_discard(struct model *model, struct job *job)
{
	struct gpu *gpu = model->gpu;

	if (!job)
		return;
	g_hash_table_remove(gpu->jobs, &job->key);
	if (job->alias.space)
		g_hash_table_remove(gpu->jobs, &job->alias);
	g_queue_unlink(&gpu->by_age, &job->link);
	g_free(job);
}

struct job *job_get(struct model *model, struct job_key key)
{
	struct gpu *gpu = model->gpu;
	struct job *job = job_find(model, key);

	if (job)
		return job;
	if (gpu->by_age.length == MAX_PENDING_JOBS)
		job_discard(model, gpu->by_age.head->data);
	job = g_new0(struct job, 1);
	job->key = key;
	job->link.data = job;
	g_queue_push_tail_link(&gpu->by_age, &job->link);
	g_hash_table_insert(gpu->jobs, &job->key, job);
	return job;
}

struct job *job_submit(struct model *model, struct job_key key, const struct event *event)
{
	struct job *job = job_find(model, key);

	/* A fence's numbers are not reused: there, a second event reports the same submission. */
	if (key.space != &by_fence)
		job_discard(model, job);
	else if (job && job->submitted)
		return job;
	job = job_get(model, key);
	job->submitted = true;
	job->submit_ns = event->ts_ns;
	job->submitter = &model_thread(model, event->tid)->thread;
	return job;
}

void job_set_queue(struct model *model, struct job *job, const char *device, const char *name)
{
	struct gpu *gpu = model->gpu;
	g_autofree char *key = g_strconcat(device, "\n", name, NULL);

	job->queue = g_hash_table_lookup(gpu->queues, key);
	if (job->queue)
		return;
	job->queue = g_new0(struct gpu_queue, 1);
	job->queue->name = name_format("%s", name);
	g_hash_table_insert(gpu->queues, TAKE(key), job->queue);
}

void job_hand_over(struct model *model, struct job *job)
{
	if (!job->handed_over)
		job->handover_ns = model->now_ns;
	job->handed_over = true;
	if (job->preempted_at_ns)
		job->preempted_ns += model->now_ns - TAKE_VALUE(job->preempted_at_ns, 0);
}

void job_preempt(struct model *model, struct job *job)
{
	if (job && job->handed_over && !job->preempted_at_ns)
		job->preempted_at_ns = model->now_ns;
}

/* Two devices may have rings of one name. The later to run a job gets a number after it. */
static void enlist_queue(struct gpu *gpu, struct gpu_queue *queue)
{
	queue->has_index = true;
	queue->index = gpu->queues_used++;
	if (g_hash_table_contains(gpu->queue_names, queue->name.text))
		queue->name = name_format("%.100s #%u", queue->name.text, queue->index);
	g_hash_table_add(gpu->queue_names, queue->name.text);
}

static void report(struct model *model, const struct job *job, uint64_t start_ns, uint64_t end_ns,
		   bool measured)
{
	struct gpu_queue *queue = job->queue;
	const uint64_t handover_ns = job->handed_over ? MIN(job->handover_ns, start_ns) : start_ns;

	if (!queue->has_index)
		enlist_queue(model->gpu, queue);
	queue->idle_from_ns = MAX(queue->idle_from_ns, end_ns);
	EMIT(model, gpu_job,
	     &(struct gpu_job){
		     .submit_ns = job->submitted ? MIN(job->submit_ns, handover_ns) : handover_ns,
		     .handover_ns = handover_ns,
		     .start_ns = start_ns,
		     .end_ns = end_ns,
		     .start_measured = measured,
		     .run_known =
			     !job->run_unknown && (measured || start_ns >= model->lost_until_ns),
		     .run_ns = end_ns - start_ns - MIN(job->preempted_ns, end_ns - start_ns),
		     .driver = job->driver,
		     .queue = queue->name.text,
		     .queue_index = queue->index,
		     .context = job->context,
		     .seqno = job->seqno,
		     .submitter = job->submitter,
	     });
}

void job_finish(struct model *model, struct job *job)
{
	if (job && job->handed_over && job->queue) {
		struct gpu_queue *queue = job->queue;
		const uint64_t start_ns = MAX(job->handover_ns, queue->idle_from_ns);

		/* A later job overtook it, so the end of that one is not when this one began. */
		job->run_unknown |= job->handover_ns < queue->latest_handover_ns;
		job->run_unknown |=
			job->preempted_at_ns || (job->preempted_ns && start_ns > job->handover_ns);
		queue->latest_handover_ns = MAX(queue->latest_handover_ns, job->handover_ns);
		report(model, job, MIN(start_ns, model->now_ns), model->now_ns, false);
	}
	job_discard(model, job);
}

void job_finish_late(struct model *model, struct job *job)
{
	if (job)
		job->run_unknown = true;
	job_finish(model, job);
}

void job_finish_scheduled(struct model *model, struct job *job)
{
	if (job && !job->handed_over && job->submitted && !model->gpu->driver_reports) {
		job->handed_over = job->run_unknown = true;
		job->handover_ns = job->submit_ns;
	}
	job_finish(model, job);
}

void job_share_submission(struct job *job, const struct job *other)
{
	if (other->submitted && (!job->submitted || other->submit_ns < job->submit_ns)) {
		job->submitted = true;
		job->submit_ns = other->submit_ns;
		job->submitter = other->submitter;
	}
}

void job_absorb(struct model *model, struct job *job, struct job *other)
{
	if (!other || other == job)
		return;
	job_share_submission(job, other);
	job_discard(model, other);
}

void job_offer_to_driver(struct model *model, struct job *job, const struct event *event)
{
	g_hash_table_insert(model->gpu->offers, GINT_TO_POINTER(event->tid),
			    g_memdup2(&job->key, sizeof(job->key)));
}

void job_claim_from_scheduler(struct model *model, struct job *job, const struct event *event,
			      bool shares_end)
{
	struct gpu *gpu = model->gpu;
	g_autofree struct job_key *key = NULL;
	struct job *offered;

	gpu->driver_reports = true;
	g_hash_table_steal_extended(gpu->offers, GINT_TO_POINTER(event->tid), NULL, (void **)&key);
	offered = key ? job_find(model, *key) : NULL;
	if (!offered || offered == job)
		return;
	job_absorb(model, job, offered);
	if (shares_end && !job->alias.space) {
		job->alias = *key;
		g_hash_table_insert(gpu->jobs, &job->alias, job);
	}
}

void adreno_tie_ticks(struct model *model, uint64_t ticks, bool exact)
{
	struct gpu *gpu = model->gpu;

	if (ticks == 0 || (gpu->tie.exact && !exact))
		return;
	gpu->tie.ticks = ticks;
	gpu->tie.ts_ns = model->now_ns;
	gpu->tie.exact = exact;
}

/* Some GPUs give a tie only 32 good bits. Those reach 111 s either way, and each job brings one. */
static uint64_t adreno_time(const struct gpu *gpu, uint64_t ticks)
{
	const int64_t distance = (int32_t)(ticks - gpu->tie.ticks);

	return gpu->tie.ts_ns + distance * 10 * (int64_t)NS_PER_US / ADRENO_TICKS_PER_10US;
}

/* The GPU runs one job at a time, so those that lie within this one's run have preempted it. */
static void deduct_preemptions(struct gpu *gpu, struct job *job, uint64_t start_ns, uint64_t end_ns)
{
	for (size_t age = 1; age <= MIN(gpu->measured_count, RECENT_RUNS); age++) {
		const struct measured_run *run =
			&gpu->recent[(gpu->measured_count - age) % RECENT_RUNS];

		if (run->end_ns <= start_ns)
			break;
		if (run->start_ns > start_ns && run->end_ns < end_ns)
			job->preempted_ns += run->run_ns;
		job->run_unknown |= age == RECENT_RUNS;
	}
	gpu->recent[gpu->measured_count++ % RECENT_RUNS] = (struct measured_run){
		start_ns, end_ns, end_ns - start_ns - MIN(job->preempted_ns, end_ns - start_ns)
	};
}

void adreno_finish(struct model *model, struct job *job, uint64_t start_ticks, uint64_t end_ticks)
{
	const uint64_t start_ns = adreno_time(model->gpu, start_ticks);
	const uint64_t end_ns = adreno_time(model->gpu, end_ticks);

	if (!model->gpu->tie.ticks || !start_ticks || start_ns > end_ns ||
	    end_ns > model->now_ns + ADRENO_SLACK_NS ||
	    (job->handed_over && start_ns + ADRENO_SLACK_NS < job->handover_ns)) {
		/* The driver's worker reports the end, some time after it. */
		job_finish_late(model, job);
		return;
	}
	deduct_preemptions(model->gpu, job, start_ns, end_ns);
	report(model, job, start_ns, end_ns, true);
	job_discard(model, job);
}
