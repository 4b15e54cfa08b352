/*
 * Fills the `samples` buffer with call stacks and counters. perf's events die with the daemon, so
 * the sampler notes how far it has got, and its successor states the rest as a gap.
 */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/sources/sampler/counters.h"
#include "daemon/sources/sampler/stacks.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"
#include "daemon/util/timer.h"

#define PROGRESS_FILE "sampled"

enum {
	COUNTER_PERIOD_MS = 10,
	MAX_COUNTER_PERIOD_MS = 500,
	MAX_READING_PERCENT = 5, /* of one CPU */
	TEND_PERIOD_MS = 1000,   /* also the most that a crash takes of the samples before it */
};

struct progress {
	uint64_t until_ns;
	uint32_t had_stacks, had_counters;
};

struct sampler {
	struct source_context *context;
	struct sampler_output output;
	struct stacks *stacks;
	struct counters *counters;
	struct event *counter_timer, *tend_timer;
	int progress_fd;
};

static void drain(struct sampler *sampler)
{
	/* The scheduler's clock is told in whole microseconds. */
	const struct progress progress = { trace_clock_now(&sampler->context->clock) + NS_PER_US,
					   sampler->stacks != NULL, sampler->counters != NULL };

	if (sampler->stacks)
		stacks_drain(sampler->stacks, progress.until_ns);
	/* Failing only makes a later gap longer. */
	pwrite_all(sampler->progress_fd, &progress, sizeof(progress), 0);
}

/*
 * Reading another CPU's counter spins until that CPU answers, which can take milliseconds in a
 * virtual machine. So the period grows with the cost.
 */
static void on_counter_period(int fd UNUSED, short what UNUSED, void *argument)
{
	struct sampler *sampler = argument;
	uint64_t cost_ns = 0, period_ms;

	for (uint32_t cpu = 0; cpu < sampler->context->store->cpus; cpu++) {
		uint64_t before_ns, ts;

		if (!sampler->output.writers[cpu])
			continue;
		before_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
		ts = counters_read(sampler->counters, cpu);
		cost_ns += clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
		if (ts && sampler->stacks)
			stacks_drain(sampler->stacks, ts);
		if (ts)
			counters_write(sampler->counters, cpu, ts);
	}
	period_ms = cost_ns * 100 / MAX_READING_PERCENT / NS_PER_MS;
	timer_start(sampler->counter_timer,
		    MIN(MAX(period_ms, COUNTER_PERIOD_MS), MAX_COUNTER_PERIOD_MS));
}

static void on_tend_period(int fd UNUSED, short what UNUSED, void *argument)
{
	struct sampler *sampler = argument;

	drain(sampler);
	if (sampler->stacks)
		stacks_tend(sampler->stacks);
	if (sampler->counters)
		counters_tend(sampler->counters);
}

static bool start_timer(struct sampler *sampler, struct event **timer, uint64_t period_ms,
			event_callback_fn tick)
{
	*timer = event_new(sampler->context->loop, -1, EV_PERSIST, tick, sampler);
	return *timer && timer_start(*timer, period_ms) == 0;
}

static void state_interruption(const struct sampler *sampler)
{
	const struct source_context *context = sampler->context;
	const char *reason = context->adopting ? "ringtapd restarted" : "the options were changed";
	const uint64_t now_ns = trace_clock_now(&context->clock);
	struct progress before;

	if (pread_all(sampler->progress_fd, &before, sizeof(before), 0) < 0)
		return;
	before.until_ns = MAX(before.until_ns, store_last_ts(context->store, BUFFER_SAMPLES));
	if (before.had_stacks && sampler->stacks)
		ledger_put_gap(context->store, GAP_OF_SAMPLES, reason, before.until_ns, now_ns);
	if (before.had_counters && sampler->counters)
		ledger_put_gap(context->store, GAP_OF_COUNTERS, reason, before.until_ns, now_ns);
}

static int begin(struct sampler *sampler, struct error *err)
{
	struct source_context *context = sampler->context;
	const struct capture_options *options = context->options;

	sampler->progress_fd = openat(context->store->stage_dir, PROGRESS_FILE,
				      O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (sampler->progress_fd < 0)
		return error_errno(err, "writing to the staging area");
	if (sampler_output_init(&sampler->output, context->store, err) < 0 ||
	    (options->counters.count &&
	     counters_new(context, &sampler->output, &sampler->counters, err) < 0) ||
	    (options->sample_hz &&
	     stacks_new(context, &sampler->output, &sampler->stacks, err) < 0))
		return error_result(err);
	if (!start_timer(sampler, &sampler->tend_timer, TEND_PERIOD_MS, on_tend_period) ||
	    (sampler->counters &&
	     !start_timer(sampler, &sampler->counter_timer, COUNTER_PERIOD_MS, on_counter_period)))
		return error_set(err, ENOMEM, "out of memory for sampling");
	state_interruption(sampler);
	drain(sampler);
	return 0;
}

static void sampler_free(void *argument)
{
	struct sampler *sampler = argument;

	timer_free(sampler->counter_timer);
	timer_free(sampler->tend_timer);
	stacks_free(sampler->stacks);
	counters_free(sampler->counters);
	sampler_output_deinit(&sampler->output);
	closep(&sampler->progress_fd);
	free(sampler);
}

static int sampler_start(struct source_context *context, void **out, struct error *err)
{
	struct sampler *sampler;

	if (!context->options->sample_hz && !context->options->counters.count) {
		unlinkat(context->store->stage_dir, PROGRESS_FILE, 0);
		return 0;
	}
	sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return error_set(err, ENOMEM, "out of memory for sampling");
	sampler->context = context;
	if (begin(sampler, err) < 0) {
		sampler_free(sampler);
		return error_result(err);
	}
	*out = sampler;
	return 0;
}

static void sampler_halt(void *argument)
{
	struct sampler *sampler = argument;

	timer_free(TAKE(sampler->counter_timer));
	timer_free(TAKE(sampler->tend_timer));
	/* A last look, for a CPU that came back unnoticed. */
	on_tend_period(-1, 0, sampler);
	if (sampler->stacks)
		stacks_halt(sampler->stacks);
}

static void sampler_flush(void *argument)
{
	struct sampler *sampler = argument;

	drain(sampler);
	sampler_output_flush(&sampler->output);
}

static void sampler_cpu_added(void *argument)
{
	struct sampler *sampler = argument;
	struct error err;

	if (sampler_output_add_cpus(&sampler->output, &err) < 0)
		store_report(sampler->context->store, &err);
	on_tend_period(-1, 0, sampler);
}

const struct source_type sampler_source_type = {
	.start = sampler_start,
	.halt = sampler_halt,
	.flush = sampler_flush,
	.cpu_added = sampler_cpu_added,
	.free = sampler_free,
};
