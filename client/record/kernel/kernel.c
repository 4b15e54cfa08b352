#include "client/record/kernel/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "client/save/download.h"
#include "client/util/program.h"
#include "client/util/shell.h"
#include "common/util/units.h"

enum {
	RESTART_WAIT_MS = 15000,
	POLL_MS = 250,
};

struct kernel_source {
	struct source source;
	struct capture_options *options;
	bool follow, save_failed;
	json_object *report; /* of Start; NULL while the daemon holds nothing of ours */
	const char *name;
	struct string_list saves; /* what its triggers saved; the first is the one we want */
};

static int kernel_start(struct source *source, struct recording *recording, struct error *err)
{
	struct kernel_source *kernel = (struct kernel_source *)source;

	if (options_set_number(kernel->options, OPTION_STOP_WITH_CALLER, 1, err) < 0 ||
	    (kernel->follow &&
	     options_set_number(kernel->options, OPTION_PIDS, recording->command.pid, err) < 0) ||
	    tracer_start(recording->session, kernel->options, &kernel->report, err) < 0)
		return error_result(err);
	kernel->name = field_text(kernel->report, "name");
	summary_copy(&recording->summary, kernel->report, "missing");
	summary_warn_each(&recording->summary, "",
			  json_object_object_get(kernel->report, "warnings"));
	return 0;
}

static void note_stop(struct recording *recording, const char *reason)
{
	bool planned = !strcmp(reason, "duration") || !strcmp(reason, "requested");

	if (!planned && !recording->ended)
		summary_warn(&recording->summary, "the capture stopped early: %s", reason);
	recording_end(recording, reason, planned);
}

/* A restarted daemon adopts its captures, so ours may well go on. */
static int outlast_daemon(struct kernel_source *kernel, struct recording *recording,
			  struct error *err)
{
	CLEANUP(json_object_putp) json_object *status = NULL;
	int64_t deadline = now_ms() + RESTART_WAIT_MS;

	summary_warn(&recording->summary, "lost ringtapd; waiting for it to come back");
	while (tracer_status(recording->session, kernel->name, &status, err) < 0)
		if (err->code == ENOENT || now_ms() >= deadline ||
		    session_step(recording->session, POLL_MS, err) < 0)
			return error_result(err);
	if (strcmp(field_text(status, "state"), "running") != 0)
		note_stop(recording, field_text(status, "reason"));
	return 0;
}

static int kernel_watch(struct source *source, struct recording *recording, struct error *err)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	json_object *signals = recording->session->signals;

	while (list_length(signals) > 0) {
		CLEANUP(json_object_putp)
		json_object *next = json_object_get(list_item(signals, 0));
		const char *member = list_text(next, 0);

		json_object_array_del_idx(signals, 0, 1);
		if (!strcmp(member, SIGNAL_DAEMON_GONE) &&
		    outlast_daemon(kernel, recording, err) < 0)
			return error_result(err);
		if (strcmp(list_text(next, 1), kernel->name) != 0)
			continue;
		if (!strcmp(member, "Stopped"))
			note_stop(recording, list_text(next, 2));
		/* A save that someone else asked of a plain recording is theirs. */
		if (!strcmp(member, "Saved") && kernel->options->triggers.count) {
			if (!kernel->saves.count)
				json_set_text(recording->summary.fields, "trigger",
					      list_text(next, 3));
			string_list_add(&kernel->saves, list_text(next, 2));
			recording_end(recording, "trigger", true);
		}
	}
	return 0;
}

static const char *trigger_state(const struct kernel_source *kernel, json_object *status)
{
	if (!kernel->options->triggers.count)
		return "";
	if (field_flag(status, "saving"))
		return "  triggered";
	return *field_text(status, "save_error") ? "  cannot save a hit"
						 : "  waiting for a trigger";
}

static void kernel_describe(struct source *source, struct recording *recording, char *text,
			    size_t size)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	CLEANUP(json_object_putp) json_object *status = NULL;
	struct error err;

	if (tracer_status(recording->session, kernel->name, &status, &err) == 0)
		snprintf(text, size, "  %s held  %" PRIu64 " events  %" PRIu64 " lost%s",
			 format_size(field_number(status, "held_bytes")).text,
			 field_number(status, "events"), field_number(status, "lost"),
			 trigger_state(kernel, status));
}

static int kernel_stop(struct source *source, struct recording *recording, struct error *err)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	CLEANUP(json_object_putp) json_object *status = NULL;

	if (tracer_call(recording->session, "Stop", kernel->name, NULL, &status, err) < 0)
		return error_result(err);
	/* Stopping begins the save of a hit that was waiting for its last moments. */
	while (kernel->options->triggers.count && field_flag(status, "saving")) {
		json_object_put(TAKE(status));
		if (session_step(recording->session, POLL_MS, err) < 0 ||
		    tracer_status(recording->session, kernel->name, &status, err) < 0)
			return error_result(err);
	}
	kernel->save_failed = *field_text(status, "save_error");
	if (kernel->save_failed)
		summary_warn(&recording->summary, "a hit was not saved: %s",
			     field_text(status, "save_error"));
	return kernel_watch(source, recording, err);
}

static const char *wanted_capture(const struct kernel_source *kernel)
{
	return kernel->saves.count ? kernel->saves.items[0] : kernel->name;
}

static int kernel_save(struct source *source, struct recording *recording, struct error *err)
{
	struct kernel_source *kernel = (struct kernel_source *)source;
	struct summary *summary = &recording->summary;

	if (kernel->options->triggers.count && !kernel->saves.count) {
		json_set_text(summary->fields, "trigger", NULL);
		summary_warn(summary, "%ssaving what the capture holds",
			     kernel->save_failed ? "" : "no trigger fired; ");
	}
	if (download(recording->session, wanted_capture(kernel), &(struct fetch_limits){ 0 },
		     &recording->destination, summary, err) < 0)
		return error_result(err);
	if (!kernel->saves.count && field_number(summary->fields, "evicted"))
		summary_warn(summary, "the ring dropped the start of the recording; to keep it "
				      "all, give a larger -b, or --mode stream");
	string_list_add(&kernel->saves, kernel->name);
	for (size_t i = 0; i < kernel->saves.count; i++)
		if (tracer_call(recording->session, "Release", kernel->saves.items[i], NULL, NULL,
				err) < 0)
			summary_warn(summary, "cannot release '%s': %s", kernel->saves.items[i],
				     err->message);
	json_object_put(TAKE(kernel->report));
	return 0;
}

static void print_rescue(struct kernel_source *kernel, struct recording *recording)
{
	const struct destination *destination = &recording->destination;
	uint64_t kept_ms = field_number(kernel->report, "kept_ms");
	const char *fetch[] = { "fetch", wanted_capture(kernel), "-o", destination->path, NULL };
	enum trace_format implied;
	struct error err;

	/* The name came from the device, and is about to be shown as a command. */
	if (capture_name_check(fetch[1], NAME_MAX, &err) < 0 ||
	    tracer_call(recording->session, "Stop", kernel->name, NULL, NULL, &err) == -ENOENT)
		return;
	fprintf(stderr, "The capture is kept%s%s. To get it:\n  ",
		kept_ms && !kernel->saves.count ? " for " : "",
		kept_ms && !kernel->saves.count ? format_time_ns(kept_ms * NS_PER_MS).text : "");
	target_print_command(recording->session->target, stderr);
	shell_print_words(stderr, fetch);
	if (trace_format_choose(NULL, destination->path, &implied, &err) < 0 ||
	    implied != destination->format)
		fprintf(stderr, " --format %s", trace_format_name(destination->format));
	for (size_t i = 0; i < destination->convert_options.count; i++)
		shell_print_words(stderr,
				  (const char *[]){ destination->convert_options.items[i], NULL });
	fputc('\n', stderr);
}

static void kernel_free(struct source *source, struct recording *recording, bool failed)
{
	struct kernel_source *kernel = (struct kernel_source *)source;

	if (failed && kernel->report)
		print_rescue(kernel, recording);
	json_object_put(kernel->report);
	string_list_clear(&kernel->saves);
	free(kernel);
}

struct source *kernel_source_new(struct capture_options *options, bool follow)
{
	struct kernel_source *kernel = allocate(sizeof(*kernel));

	kernel->source = (struct source){ kernel_start, kernel_watch,    kernel_stop,
					  kernel_save,  kernel_describe, kernel_free };
	kernel->options = options;
	kernel->follow = follow;
	return &kernel->source;
}
