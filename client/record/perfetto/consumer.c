#include "client/record/perfetto/consumer.h"

#include <errno.h>

#include "client/record/perfetto/config.h"
#include "client/util/program.h"
#include "common/util/random.h"

enum {
	SILENCE_MS = 60000 /* the longest that a stopped consumer may send nothing */
};

const char *consumer_program(const struct consumer *consumer)
{
	return consumer->plan->program ?: "perfetto";
}

static void device_command(const struct consumer *consumer, const char *before,
			   const char *const *command, struct string_list *argv)
{
	if (consumer->plan->adb)
		adb_command(consumer->plan->adb, before, command, argv);
	else
		string_list_extend(argv, command);
}

int consumer_query(struct consumer *consumer, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	device_command(consumer, "",
		       (const char *[]){ consumer_program(consumer), "--query-raw", NULL }, &argv);
	if (helper_run(&consumer->query, consumer->recorder.recording->session,
		       string_list_argv(&argv), err) < 0)
		return error_result(err);
	return consumer->query.process.status == 0;
}

static struct span service_state(const struct consumer *consumer)
{
	return (struct span){ consumer->query.text[0] ?: "", consumer->query.size[0] };
}

bool consumer_sees_data_source(const struct consumer *consumer, const char *name_prefix)
{
	return service_has_data_source(service_state(consumer), name_prefix);
}

static int await_session(struct consumer *consumer, struct error *err)
{
	const struct helper *program = &consumer->program;

	for (int64_t deadline = now_ms() + SERVICE_READY_MS; now_ms() < deadline;) {
		int answered =
			session_step(consumer->recorder.recording->session, SERVICE_RETRY_MS, err)
				?: consumer_query(consumer, err);

		if (answered < 0)
			return answered;
		/* A short session may have run its course already. */
		if (program->process.exited)
			return program->process.status ? helper_error(program, "perfetto", err) : 0;
		/* The oldest versions cannot be asked, but say when they have connected. */
		if (answered ? service_has_session(service_state(consumer), consumer->name)
			     : strstr(program->text[1], "Connected to") != NULL)
			return 0;
	}
	return error_set(err, ETIMEDOUT, "perfetto did not start tracing");
}

int consumer_start(struct consumer *consumer, bool alone, const char *before, struct error *err)
{
	struct recording *recording = consumer->recorder.recording;
	const char *command[] = { consumer_program(consumer), "--txt", "-c", "-", "-o", "-", NULL };
	const bool streams = strcmp(consumer->plan->capture->mode, "stream") == 0;
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	CLEANUP(freep) char *config = NULL;
	size_t size;
	FILE *out = open_memstream(&config, &size);

	if (!out)
		return error_errno(err, "configuring perfetto");
	snprintf(consumer->name, sizeof(consumer->name), "ringtap-%08x", random_suffix());
	perfetto_print_config(consumer->plan, consumer->name, out);
	fclose(out);
	device_command(consumer, before, command, &argv);

	const struct spawn_request request = { string_list_argv(&argv), config,
					       .copy = streams ? COPY_LASTING : COPY_TEMPORARY };

	consumer->started_ms = now_ms();
	if (helper_start(&consumer->program, recording->session, &request, err) < 0)
		return error_result(err);
	consumer->intake = (struct intake){ &recording->destination, .alone = alone };
	consumer->program.process.sink = intake_sink(&consumer->intake);
	return await_session(consumer, err);
}

void consumer_note_early_end(struct consumer *consumer)
{
	/* Only alone does it know the duration. The device's clock may run a little faster. */
	const uint64_t duration_ms =
		consumer->intake.alone ? consumer->plan->capture->duration_ms : 0;
	const bool is_due = duration_ms && (uint64_t)(now_ms() - consumer->started_ms) >=
						   duration_ms - duration_ms / 100;

	if (consumer->program.process.exited && !is_due)
		summary_warn(&consumer->recorder.recording->summary,
			     "something else stopped perfetto, so its events end early");
}

int consumer_collect(struct consumer *consumer, struct error *err)
{
	struct recording *recording = consumer->recorder.recording;
	struct helper *program = &consumer->program;
	const struct inspection *seen = &consumer->intake.inspection;
	uint64_t before;
	int result;

	do {
		before = seen->size;
		result = session_wait(recording->session, &program->process, SILENCE_MS, err);
	} while (result == -ETIMEDOUT && seen->size > before);
	if (result < 0)
		return result == -ETIMEDOUT ? error_prefix(err, "stopping perfetto") : result;
	if (program->process.status != 0 || seen->size == 0)
		return helper_error(program, "perfetto", err);
	/* With nothing else in it, a part of a trace must not replace the user's file. */
	if (consumer->intake.alone && pftrace_check(&seen->reader, seen->size, err) == -ENODATA)
		return error_set(err, EIO, "Perfetto's trace %s", err->message);
	if (intake_finish(&consumer->intake, &recording->summary, err) < 0)
		return error_result(err);
	/* The answer serves only to explain what is missing. */
	consumer_query(consumer, err);
	return recording->session->broken ? error_result(err) : 0;
}

void consumer_report_track_events(struct consumer *consumer, const char *why_unconnected)
{
	const bool connected = consumer_sees_data_source(consumer, "track_event") ||
			       consumer_sees_data_source(consumer, "org.chromium.trace_event");

	if (plan_wants_track_events(consumer->plan))
		summary_count_packets(&consumer->recorder.recording->summary, "track_events",
				      consumer->intake.inspection.track_events,
				      connected && why_unconnected
					      ? "the programs wrote none in those categories"
					      : why_unconnected);
}

void consumer_report_gpu(struct consumer *consumer, const char *why_none)
{
	const char *usual = consumer_sees_data_source(consumer, "gpu.")
				    ? "Mesa's producers wrote none"
				    : "no producer offers them";

	if (consumer->plan->gpu_counters)
		summary_count_packets(&consumer->recorder.recording->summary, "gpu_counters",
				      consumer->intake.inspection.gpu_events, why_none ?: usual);
}

void consumer_deinit(struct consumer *consumer)
{
	helper_deinit(&consumer->program);
	helper_deinit(&consumer->query);
	intake_deinit(&consumer->intake);
}

int consumer_watch_alone(struct recorder *recorder, UNUSED struct error *err)
{
	if (((struct consumer *)recorder)->program.process.exited)
		recording_end(recorder->recording, "duration", RECORDING_DONE);
	return 0;
}

int consumer_save_alone(struct recorder *recorder, struct error *err)
{
	if (destination_commit(&recorder->recording->destination, err) < 0)
		return error_result(err);
	recording_release_alone(recorder->recording);
	return 0;
}

void consumer_abandon_alone(struct recorder *recorder)
{
	struct consumer *consumer = (struct consumer *)recorder;

	if (consumer->program.process.exited && consumer->intake.inspection.reader.size == 0)
		recording_release_alone(recorder->recording);
}
