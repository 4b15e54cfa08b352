#include "client/record/perfetto/source.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "client/link/helper.h"
#include "client/record/perfetto/inspect.h"
#include "client/util/program.h"
#include "common/util/cli.h"

#define PID_LABEL "ringtap-pid="

enum {
	READY_MS = 20000,
	RETRY_MS = 50,
	SILENCE_MS = 60000, /* the longest that a stopped consumer may send nothing */
	GRACE_MS = 3000,
};

struct perfetto_source {
	struct source source;
	const struct perfetto_plan *plan;
	struct session *session;
	char name[32];
	struct helper consumer, traced, gpu_producer;
	struct helper query; /* the last one */
	bool failed;         /* and was reported as a warning */
	char *side_path;     /* its trace, while that waits to be merged */
};

static const char *consumer_program(const struct perfetto_source *perfetto)
{
	return perfetto->plan->program ?: "perfetto";
}

static bool stands_alone(const struct perfetto_source *perfetto)
{
	return perfetto->plan->adb || perfetto->plan->no_kernel;
}

/* Where the kernel's trace can still be had, a failure here must not cost it. */
static int tolerate(struct perfetto_source *perfetto, struct recording *recording, int result,
		    struct error *err)
{
	if (result >= 0 || stands_alone(perfetto) || perfetto->session->broken)
		return result;
	perfetto->failed = true;
	summary_warn(&recording->summary, "the trace has nothing from Perfetto: %s", err->message);
	return 0;
}

static void device_command(const struct perfetto_source *perfetto, const char *before,
			   const char *const *command, struct string_list *argv)
{
	if (perfetto->plan->adb)
		adb_command(perfetto->plan->adb, before, command, argv);
	else
		string_list_extend(argv, command);
}

static struct bytes output_of(const struct helper *helper)
{
	return (struct bytes){ helper->text[0], helper->size[0] };
}

/* Returns 1 if the service answered, and 0 if not. */
static int query_service(struct perfetto_source *perfetto, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	device_command(perfetto, "",
		       (const char *[]){ consumer_program(perfetto), "--query-raw", NULL }, &argv);
	if (helper_run(&perfetto->query, perfetto->session, string_list_argv(&argv), err) < 0)
		return error_result(err);
	return perfetto->query.process.status == 0;
}

/* Looks beside the consumer first. */
static int start_companion(struct perfetto_source *perfetto, const char *name,
			   struct helper *helper, struct error *err)
{
	const char *consumer = consumer_program(perfetto), *slash = strrchr(consumer, '/');
	char beside[PATH_MAX];
	const char *argv[] = { beside, NULL };
	const struct spawn_request request = { .argv = argv };

	snprintf(beside, sizeof(beside), "%.*s%s", slash ? (int)(slash + 1 - consumer) : 0,
		 consumer, name);

	int result = helper_start(helper, perfetto->session, &request, err);

	argv[0] = name;
	return result == -ENOENT ? helper_start(helper, perfetto->session, &request, err) : result;
}

static int ensure_service(struct perfetto_source *perfetto, struct error *err)
{
	int64_t deadline = now_ms() + READY_MS;
	int answered = query_service(perfetto, err);

	if (answered == 0 && start_companion(perfetto, "traced", &perfetto->traced, err) < 0)
		return error_result(err);
	while (answered == 0) {
		if (perfetto->traced.process.exited)
			return helper_error(&perfetto->traced, "traced", err);
		if (now_ms() >= deadline)
			return helper_error(&perfetto->query, "perfetto", err);
		answered = session_step(perfetto->session, RETRY_MS, err)
				   ?: query_service(perfetto, err);
	}
	return MIN(answered, 0);
}

static int start_consumer(struct perfetto_source *perfetto, struct error *err)
{
	const char *command[] = { consumer_program(perfetto), "--txt", "-c", "-", "-o", "-", NULL };
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	CLEANUP(freep) char *config = NULL;
	size_t size;
	FILE *out = open_memstream(&config, &size);

	if (!out)
		return error_errno(err, "configuring perfetto");
	perfetto_print_config(perfetto->plan, perfetto->name, out);
	fclose(out);
	/* adb passes no signal on, so stopping it there takes its process id. */
	device_command(perfetto, "echo " PID_LABEL "$$ >&2; exec ", command, &argv);
	return helper_start(
		&perfetto->consumer, perfetto->session,
		&(struct spawn_request){ .argv = string_list_argv(&argv), .input = config }, err);
}

static int await_session(struct perfetto_source *perfetto, struct error *err)
{
	for (int64_t deadline = now_ms() + READY_MS; now_ms() < deadline;) {
		int answered = session_step(perfetto->session, RETRY_MS, err)
				       ?: query_service(perfetto, err);

		if (answered < 0)
			return answered;
		/* A short session may have run its course already. */
		if (perfetto->consumer.process.exited)
			return perfetto->consumer.process.status
				       ? helper_error(&perfetto->consumer, "perfetto", err)
				       : 0;
		/* The oldest versions cannot be asked, but say when they have connected. */
		if (answered ? service_has_session(output_of(&perfetto->query), perfetto->name)
			     : strstr(perfetto->consumer.text[1], "Connected to") != NULL)
			return 0;
	}
	return error_set(err, ETIMEDOUT, "perfetto did not start tracing");
}

static int start(struct perfetto_source *perfetto, struct recording *recording, struct error *err)
{
	if (perfetto->plan->adb)
		return start_consumer(perfetto, err) ?: await_session(perfetto, err);
	if (ensure_service(perfetto, err) < 0)
		return error_result(err);
	if (perfetto->plan->gpu_counters &&
	    !service_has_source(output_of(&perfetto->query), "gpu.counters.") &&
	    start_companion(perfetto, "pps-producer", &perfetto->gpu_producer, err) < 0)
		summary_warn(&recording->summary, "%s", err->message);
	return start_consumer(perfetto, err) ?: await_session(perfetto, err);
}

static int perfetto_start(struct source *source, struct recording *recording, struct error *err)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;

	perfetto->session = recording->session;
	return tolerate(perfetto, recording, start(perfetto, recording, err), err);
}

static int perfetto_watch(struct source *source, struct recording *recording,
			  UNUSED struct error *err)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;

	if (perfetto->consumer.process.exited && stands_alone(perfetto))
		recording_end(recording, "duration", true);
	return 0;
}

static int signal_consumer(struct perfetto_source *perfetto, struct error *err)
{
	const char *label = strstr(perfetto->consumer.text[1], PID_LABEL);
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	CLEANUP(helper_deinit) struct helper killer = { 0 };
	char pid[12];

	if (!helper_is_running(&perfetto->consumer))
		return 0;
	if (!perfetto->plan->adb)
		return session_kill(perfetto->session, &perfetto->consumer.process, SIGTERM, err);
	if (!label || sscanf(label, PID_LABEL "%11[0-9]", pid) != 1)
		return error_set(err, EIO, "adb did not pass on the process id of perfetto");
	adb_command(perfetto->plan->adb, "", (const char *[]){ "kill", pid, NULL }, &argv);
	return helper_run(&killer, perfetto->session, string_list_argv(&argv), err);
}

static int collect(struct perfetto_source *perfetto, struct error *err)
{
	struct helper *consumer = &perfetto->consumer;
	size_t before;
	int result;

	if (signal_consumer(perfetto, err) < 0)
		return error_result(err);
	do {
		before = consumer->size[0];
		result = session_wait(perfetto->session, &consumer->process, SILENCE_MS, err);
	} while (result == -ETIMEDOUT && consumer->size[0] > before);
	if (result < 0)
		return error_prefix(err, "stopping perfetto");
	if (consumer->process.status != 0 || consumer->size[0] == 0)
		return helper_error(consumer, "perfetto", err);
	if (ferror(consumer->process.output[0]) || !trace_inspect(output_of(consumer)).whole)
		return error_set(err, EIO, "perfetto's trace arrived cut short");
	return 0;
}

/* `why_none` is NULL if nobody will miss it. */
static void report_source(struct recording *recording, const char *key, uint64_t packets,
			  const char *why_none)
{
	json_set_uint(json_object_object_get(recording->summary.fields, "perfetto"), key, packets);
	if (packets == 0 && why_none)
		summary_warn(&recording->summary, "Perfetto gave no %s: %s", key, why_none);
}

static const char *why_no_track_events(const struct perfetto_source *perfetto)
{
	const struct perfetto_plan *plan = perfetto->plan;
	struct bytes state = output_of(&perfetto->query);
	size_t for_atrace = 0;

	for (size_t i = 0; plan->adb && i < plan->enabled.count; i++)
		for_atrace += string_list_has(&plan->adb->categories, plan->enabled.items[i]);
	if (plan->adb && for_atrace == plan->enabled.count)
		return NULL;
	if (service_has_source(state, "track_event") ||
	    service_has_source(state, "org.chromium.trace_event"))
		return "the programs wrote none in those categories";
	if (perfetto->traced.process.pid)
		return "no program connected to the traced that ringtap started; one that was "
		       "running can take 30 s to notice it";
	return "no program was connected to traced";
}

static void report_producers(struct perfetto_source *perfetto, struct recording *recording,
			     const struct trace_contents *contents)
{
	const char *why = service_has_source(output_of(&perfetto->query), "gpu.")
				  ? "Mesa's producers wrote none"
				  : "no producer offers them";
	struct error failure;

	if (perfetto_plan_wants_track_events(perfetto->plan))
		report_source(recording, "track_events", contents->track_events,
			      why_no_track_events(perfetto));
	if (perfetto->gpu_producer.process.exited) {
		helper_error(&perfetto->gpu_producer, "pps-producer", &failure);
		why = failure.message;
	}
	if (perfetto->plan->gpu_counters)
		report_source(recording, "gpu_counters", contents->gpu_events, why);
}

static void report_contents(struct perfetto_source *perfetto, struct recording *recording)
{
	const struct trace_contents contents = trace_inspect(output_of(&perfetto->consumer));
	struct summary *summary = &recording->summary;

	json_set(summary->fields, "perfetto", json_object_new_object());
	report_producers(perfetto, recording, &contents);
	if (perfetto->plan->adb) {
		if (!perfetto->plan->no_kernel)
			report_source(recording, "kernel_events", contents.ftrace_bundles,
				      "traced_probes gave none");
		report_source(recording, "logs", contents.log_packets, "the device gave none");
		report_source(recording, "frame_timeline", contents.frame_timeline_events,
			      "it needs Android 12, and frames being drawn");
	}
	if (contents.overwritten_chunks || contents.discarded_chunks)
		summary_warn(summary,
			     "Perfetto's buffer was full and dropped the %s data; give a larger -b",
			     contents.overwritten_chunks ? "oldest" : "newest");
	if (contents.gaps)
		summary_warn(summary, "Perfetto's sources lost data %" PRIu64 " times",
			     contents.gaps);
}

static int keep_for_merging(struct perfetto_source *perfetto, struct recording *recording,
			    struct error *err)
{
	CLEANUP(output_file_deinit) struct output_file file = OUTPUT_FILE_INIT;
	struct bytes trace = output_of(&perfetto->consumer);

	if (destination_open_beside(&recording->destination, ".pftrace", &file, err) < 0 ||
	    output_file_write(&file, trace.data, trace.size, err) < 0 ||
	    output_file_commit(&file, err) < 0)
		return error_result(err);
	perfetto->side_path = TAKE(file.path);
	recording->destination.merge = perfetto->side_path;
	return 0;
}

static int stop(struct perfetto_source *perfetto, struct recording *recording, struct error *err)
{
	if (collect(perfetto, err) < 0 || query_service(perfetto, err) < 0)
		return error_result(err);
	report_contents(perfetto, recording);
	return stands_alone(perfetto) ? 0 : keep_for_merging(perfetto, recording, err);
}

static int perfetto_stop(struct source *source, struct recording *recording, struct error *err)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;
	struct helper *started[] = { &perfetto->consumer, &perfetto->gpu_producer,
				     &perfetto->traced };

	if (!perfetto->failed &&
	    tolerate(perfetto, recording, stop(perfetto, recording, err), err) < 0)
		return error_result(err);
	for (size_t i = 0; i < ARRAY_SIZE(started); i++)
		if (session_end(perfetto->session, &started[i]->process, SIGTERM, GRACE_MS, err) <
		    0)
			summary_warn(&recording->summary, "ending Perfetto's programs: %s",
				     err->message);
	return 0;
}

static int perfetto_save(struct source *source, struct recording *recording, struct error *err)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;
	struct bytes trace = output_of(&perfetto->consumer);

	if (!stands_alone(perfetto))
		return 0;
	return destination_write(&recording->destination, trace.data, trace.size, err)
		       ?: destination_commit(&recording->destination, err);
}

static void perfetto_free(struct source *source, UNUSED struct recording *recording, bool failed)
{
	struct perfetto_source *perfetto = (struct perfetto_source *)source;

	if (perfetto->side_path && failed)
		cli_warn("what Perfetto recorded is kept as '%s'; `ringtap convert --merge` takes "
			 "it",
			 perfetto->side_path);
	else if (perfetto->side_path)
		unlink(perfetto->side_path);
	helper_deinit(&perfetto->consumer);
	helper_deinit(&perfetto->traced);
	helper_deinit(&perfetto->gpu_producer);
	helper_deinit(&perfetto->query);
	free(perfetto->side_path);
	free(perfetto);
}

struct source *perfetto_source_new(const struct perfetto_plan *plan)
{
	struct perfetto_source *perfetto = allocate(sizeof(*perfetto));

	perfetto->source = (struct source){ perfetto_start, perfetto_watch, perfetto_stop,
					    perfetto_save, .free = perfetto_free };
	perfetto->plan = plan;
	snprintf(perfetto->name, sizeof(perfetto->name), "ringtap-%08x", arc4random());
	return &perfetto->source;
}
