#include <errno.h>
#include <signal.h>

#include "client/link/keeping.h"
#include "client/record/perfetto/consumer.h"
#include "client/record/perfetto/recorders.h"
#include "client/util/program.h"
#include "common/util/cli.h"

enum {
	GRACE_MS = 3000
};

struct producers {
	struct consumer consumer;
	struct helper traced, gpu_producer;
	bool failed; /* and was reported as a warning */
};

/* Looks beside the consumer first. */
static int start_companion(const struct consumer *consumer, const char *name, struct helper *helper,
			   struct error *err)
{
	struct session *session = consumer->recorder.recording->session;
	const char *program = consumer_program(consumer), *slash = strrchr(program, '/');
	char beside[PATH_MAX];
	const char *argv[] = { beside, NULL };
	const struct spawn_request request = { .argv = argv };

	snprintf(beside, sizeof(beside), "%.*s%s", slash ? (int)(slash + 1 - program) : 0, program,
		 name);

	int result = helper_start(helper, session, &request, err);

	argv[0] = name;
	return result == -ENOENT ? helper_start(helper, session, &request, err) : result;
}

static int start_services(struct producers *producers, struct error *err)
{
	struct consumer *consumer = &producers->consumer;
	struct recording *recording = consumer->recorder.recording;
	const int64_t deadline = now_ms() + SERVICE_READY_MS;
	int answered = consumer_query(consumer, err);

	if (answered == 0 && start_companion(consumer, "traced", &producers->traced, err) < 0)
		return error_result(err);
	while (answered == 0) {
		if (producers->traced.process.exited)
			return helper_error(&producers->traced, "traced", err);
		if (now_ms() >= deadline)
			return helper_error(&consumer->query, "perfetto", err);
		answered = session_step(recording->session, SERVICE_RETRY_MS, err)
				   ?: consumer_query(consumer, err);
	}
	if (answered < 0)
		return answered;
	if (consumer->plan->gpu_counters && !consumer_sees_data_source(consumer, "gpu.counters.") &&
	    start_companion(consumer, "pps-producer", &producers->gpu_producer, err) < 0)
		summary_warn(&recording->summary, "%s", err->message);
	return 0;
}

static int collect(struct producers *producers, struct error *err)
{
	struct consumer *consumer = &producers->consumer;
	const struct helper *gpu = &producers->gpu_producer;
	struct error gpu_failure;

	consumer_note_early_end(consumer);
	if (session_kill(consumer->recorder.recording->session, &consumer->program.process, SIGTERM,
			 err) < 0 ||
	    consumer_collect(consumer, err) < 0)
		return error_result(err);
	consumer_report_track_events(
		consumer, producers->traced.process.pid
				  ? "no program connected to the traced that ringtap started; one "
				    "that was running can take 30 s to notice it"
				  : "no program was connected to traced");
	if (gpu->process.exited)
		helper_error(gpu, "pps-producer", &gpu_failure);
	consumer_report_gpu(consumer, gpu->process.exited ? gpu_failure.message : NULL);
	return 0;
}

static void end_programs(struct producers *producers)
{
	struct recording *recording = producers->consumer.recorder.recording;
	struct helper *started[] = { &producers->consumer.program, &producers->gpu_producer,
				     &producers->traced };
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(started); i++)
		if (session_end(recording->session, &started[i]->process, SIGTERM, GRACE_MS, &err) <
		    0)
			summary_warn(&recording->summary, "ending Perfetto's programs: %s",
				     err.message);
}

static int alone_start(struct recorder *recorder, struct error *err)
{
	struct producers *producers = (struct producers *)recorder;

	if (start_services(producers, err) < 0 ||
	    consumer_start(&producers->consumer, true, "", err) < 0)
		return error_result(err);
	return recording_keep_alone(recorder->recording,
				    (struct keep_request){ .kind = KEPT_PERFETTO }, err);
}

static int alone_stop(struct recorder *recorder, struct error *err)
{
	if (collect((struct producers *)recorder, err) < 0)
		return error_result(err);
	end_programs((struct producers *)recorder);
	return 0;
}

/* The kernel's trace can still be had, and a failure here must not cost it. */
static int tolerate(struct producers *producers, struct error *err)
{
	struct recording *recording = producers->consumer.recorder.recording;

	if (recording->session->broken)
		return error_result(err);
	producers->failed = true;
	producers->consumer.program.process.sink = (struct sink){ 0 };
	output_file_deinit(&recording->destination.merge);
	summary_warn(&recording->summary, "the trace has nothing from Perfetto: %s", err->message);
	return 0;
}

static int beside_start(struct recorder *recorder, struct error *err)
{
	struct producers *producers = (struct producers *)recorder;

	if (start_services(producers, err) < 0 ||
	    consumer_start(&producers->consumer, false, "", err) < 0)
		return tolerate(producers, err);
	recorder->recording->rescue.has_copy = true;
	return 0;
}

static int beside_stop(struct recorder *recorder, struct error *err)
{
	struct producers *producers = (struct producers *)recorder;
	struct recording *recording = recorder->recording;
	struct kept_status kept;

	if (!producers->failed && collect(producers, err) < 0 && tolerate(producers, err) < 0)
		return error_result(err);
	end_programs(producers);
	if (keeping_find(recording->session, recording->rescue.name, &kept, err) < 0)
		return error_result(err);
	/* The device's disk may have filled up. */
	recording->rescue.has_copy &= kept.size == producers->consumer.intake.inspection.size;
	return 0;
}

/* Where the device has no whole copy to give, ours is the only one. */
static void beside_abandon(struct recorder *recorder)
{
	struct recording *recording = recorder->recording;
	struct output_file *merge = &recording->destination.merge;
	struct error err;

	if (merge->path && !(recording->rescue.has_copy && *recording->rescue.name) &&
	    output_file_commit(merge, &err) == 0)
		cli_warn("what Perfetto recorded is kept as '%s'; `ringtap convert --merge` takes "
			 "it",
			 merge->path);
}

static void producers_free(struct recorder *recorder)
{
	struct producers *producers = (struct producers *)recorder;

	consumer_deinit(&producers->consumer);
	helper_deinit(&producers->traced);
	helper_deinit(&producers->gpu_producer);
	free(producers);
}

struct recorder *producers_recorder_new(const struct plan *plan)
{
	static const struct recorder alone = { alone_start,
					       consumer_watch_alone,
					       alone_stop,
					       consumer_save_alone,
					       .abandon = consumer_abandon_alone,
					       .free = producers_free };
	static const struct recorder beside = { beside_start, .stop = beside_stop,
						.abandon = beside_abandon, .free = producers_free };
	struct producers *producers = allocate(sizeof(*producers));

	producers->consumer.recorder = plan->no_kernel ? alone : beside;
	producers->consumer.plan = plan;
	return &producers->consumer.recorder;
}
