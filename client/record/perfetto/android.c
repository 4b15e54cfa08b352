#include <errno.h>

#include "client/record/perfetto/consumer.h"
#include "client/record/perfetto/recorders.h"
#include "client/util/program.h"

#define PID_LABEL "ringtap-pid="

/* adb passes no signal on, so stopping the consumer takes its process id. */
static int kill_command(const struct consumer *consumer, const char *signal_flag,
			struct string_list *argv, struct error *err)
{
	const char *label = strstr(consumer->program.text[1], PID_LABEL);
	char pid[12];

	if (!label || sscanf(label, PID_LABEL "%11[0-9]", pid) != 1)
		return error_set(err, EIO, "adb did not pass on the process id of perfetto");
	adb_command(consumer->plan->adb, "", (const char *[]){ "kill", signal_flag, pid, NULL },
		    argv);
	return 0;
}

static int android_start(struct recorder *recorder, struct error *err)
{
	struct consumer *consumer = (struct consumer *)recorder;
	CLEANUP(string_list_clear) struct string_list stop = { 0 };

	if (consumer_start(consumer, true, "echo " PID_LABEL "$$ >&2; exec ", err) < 0 ||
	    (helper_is_running(&consumer->program) &&
	     kill_command(consumer, "-INT", &stop, err) < 0))
		return error_result(err);
	return recording_keep_alone(
		recorder->recording,
		(struct keep_request){ .kind = KEPT_PERFETTO, .stop = string_list_argv(&stop) },
		err);
}

static void report(struct consumer *consumer)
{
	const struct plan *plan = consumer->plan;
	const struct inspection *seen = &consumer->intake.inspection;
	struct summary *summary = &consumer->recorder.recording->summary;
	size_t for_atrace = 0;

	for (size_t i = 0; i < plan->enabled.count; i++)
		for_atrace += string_list_has(&plan->adb->categories, plan->enabled.items[i]);
	consumer_report_track_events(consumer, for_atrace < plan->enabled.count
						       ? "no program was connected to traced"
						       : NULL);
	consumer_report_gpu(consumer, NULL);
	if (!plan->no_kernel)
		summary_count_packets(summary, "kernel_events", seen->ftrace_bundles,
				      "traced_probes gave none");
	summary_count_packets(summary, "logs", seen->log_packets, "the device gave none");
	summary_count_packets(summary, "frame_timeline", seen->frame_timeline_events,
			      "it needs Android 12, and frames being drawn");
}

static int android_stop(struct recorder *recorder, struct error *err)
{
	struct consumer *consumer = (struct consumer *)recorder;
	CLEANUP(string_list_clear) struct string_list stop = { 0 };
	CLEANUP(helper_deinit) struct helper killer = { 0 };

	consumer_note_early_end(consumer);
	if (helper_is_running(&consumer->program) &&
	    (kill_command(consumer, "-TERM", &stop, err) < 0 ||
	     helper_run(&killer, recorder->recording->session, string_list_argv(&stop), err) < 0))
		return error_result(err);
	if (consumer_collect(consumer, err) < 0)
		return error_result(err);
	report(consumer);
	return 0;
}

static void android_free(struct recorder *recorder)
{
	consumer_deinit((struct consumer *)recorder);
	free(recorder);
}

struct recorder *android_recorder_new(const struct plan *plan)
{
	struct consumer *consumer = allocate(sizeof(*consumer));

	consumer->recorder = (struct recorder){ android_start,
						consumer_watch_alone,
						android_stop,
						consumer_save_alone,
						.abandon = consumer_abandon_alone,
						.free = android_free };
	consumer->plan = plan;
	return &consumer->recorder;
}
