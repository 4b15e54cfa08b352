/*
 * Chrome JSON. Kernel events and markers are text in systemTraceEvents. traceEvents has the names,
 * a source's own Chrome events, and what no viewer would find in the text: GPU jobs, and markers
 * in other syntaxes. Those are asynchronous or instant, so that ARC has no nesting to reject.
 */
#include "common/util/json.h"

#include <glib.h>
#include <inttypes.h>

#include "analysis/export/export.h"
#include "analysis/export/text/lines.h"
#include "analysis/model/model.h"
#include "common/util/units.h"
#include "common/util/utf8.h"

enum {
	GPU_PID = 0x7fffff00, /* above every real one */
};

struct events {
	FILE *out;
	uint64_t written, spans;
	bool has_gpu;
};

static void put_text(struct events *events, const char *json)
{
	fprintf(events->out, "%s\n%s", events->written++ ? "," : "", json);
}

static void put(struct events *events, struct json_object *event)
{
	put_text(events, json_compact(event));
	json_object_put(event);
}

static struct json_object *event_new(const char *phase, const char *category, const char *name,
				     int32_t pid, int32_t tid, uint64_t ts_ns)
{
	struct json_object *event = json_object_new_object();
	char us[32];

	snprintf(us, sizeof(us), "%" PRIu64 ".%03" PRIu64, ts_ns / NS_PER_US, ts_ns % NS_PER_US);
	json_set_text(event, "ph", phase);
	json_set_text(event, "cat", category);
	json_set_text(event, "name", name);
	json_set_int(event, "pid", pid);
	json_set_int(event, "tid", tid);
	json_set(event, "ts", json_object_new_double_s((double)ts_ns / NS_PER_US, us));
	return event;
}

static struct json_object *name_event_new(const char *kind, int32_t pid, int32_t tid,
					  const char *name)
{
	struct json_object *event = event_new("M", "__metadata", kind, pid, tid, 0);

	json_set_text(json_set(event, "args", json_object_new_object()), "name", name);
	return event;
}

static void put_restated(struct events *events, struct json_object *event)
{
	json_set_bool(event, "ringtap_restated", true);
	put(events, event);
}

/* Takes `begin`, and writes it with its end. */
static void put_span(struct events *events, struct json_object *begin, struct json_object *end)
{
	char id[24];

	snprintf(id, sizeof(id), "0x%" PRIx64, ++events->spans);
	json_set_text(json_set(begin, "id2", json_object_new_object()), "local", id);
	json_set_text(json_set(end, "id2", json_object_new_object()), "local", id);
	put_restated(events, begin);
	put_restated(events, end);
}

static void put_slice(void *context, const struct slice *slice)
{
	const int32_t pid = thread_pid(slice->thread), tid = slice->thread->tid;
	const char *category = slice->category, *name = slice->name;

	if (slice->origin != ORIGIN_MARKER)
		return;
	if (slice->kind == SLICE_INSTANT)
		put_restated(context, event_new("i", category, name, pid, tid, slice->start_ns));
	else
		put_span(context, event_new("b", category, name, pid, tid, slice->start_ns),
			 event_new("e", category, name, pid, tid, slice->end_ns));
}

static void put_job(void *context, const struct gpu_job *job)
{
	struct json_object *begin =
		event_new("b", "gpu", job->queue, GPU_PID, GPU_PID, job->start_ns);
	struct json_object *args = json_set(begin, "args", json_object_new_object());
	struct events *events = context;

	if (!TAKE_VALUE(events->has_gpu, true))
		put_restated(events, name_event_new("process_name", GPU_PID, GPU_PID, "GPU"));
	json_set_uint(args, "context", job->context);
	json_set_uint(args, "seqno", job->seqno);
	json_set_uint(args, "queued_ns", job->start_ns - job->submit_ns);
	json_set_bool(args, "run_known", job->run_known);
	if (job->submitter)
		json_set_text(args, "submitter", job->submitter->name);
	put_span(events, begin, event_new("e", "gpu", job->queue, GPU_PID, GPU_PID, job->end_ns));
}

/* The format knows a thread by its ids alone, so those who shared them share a name. */
static char *shared_name(const struct listed_thread *last, bool of_process)
{
	const size_t most = 4;
	GString *name = g_string_new(of_process ? last->cmdline : last->comm);
	size_t count = 1;

	for (const struct listed_thread *thread = last->earlier; thread && count++ < most;
	     thread = thread->earlier) {
		const char *own = of_process && *thread->cmdline ? thread->cmdline : thread->comm;

		if (thread->tgid == last->tgid && !strstr(name->str, own))
			g_string_prepend(g_string_prepend(name, ", then "), own);
	}
	return g_string_free(name, false);
}

static void put_names(struct events *events, const struct trace *trace)
{
	for (uint32_t i = 0; i < trace_thread_count(trace); i++) {
		const struct listed_thread *thread = trace_thread_at(trace, i);
		const int32_t tid = thread->tid, pid = thread->tgid ?: tid;
		g_autofree char *name = shared_name(thread, false);
		g_autofree char *process_name = shared_name(thread, true);

		if (tid <= 0 || (thread->later && thread->later->tgid == thread->tgid))
			continue;
		if (thread->tgid && *thread->comm)
			put(events, name_event_new("thread_name", pid, tid, name));
		if (pid == tid && *thread->cmdline)
			put(events, name_event_new("process_name", pid, pid, process_name));
	}
}

static int put_events(struct trace *trace, FILE *out, struct error *err)
{
	struct events events = { .out = out };
	const struct model_sink sink = { &events, .slice = put_slice, .gpu_job = put_job };
	CLEANUP(model_freep) struct model *model = model_new(trace, &sink);
	const struct event *event;
	int result = 0;

	put_names(&events, trace);
	while (!ferror(out) && (result = trace_next(trace, &event, err)) > 0) {
		model_feed(model, event);
		if (event_is_chrome(event->type)) {
			const struct span json = event_text(event);
			CLEANUP(freep) char *valid = utf8_make_valid(json.data, json.length);

			put_text(&events, valid ?: "{}");
		}
	}
	model_finish(model);
	return MIN(result, 0);
}

static void put_metadata(const struct trace_summary *summary, FILE *out)
{
	CLEANUP(json_object_putp) struct json_object *metadata = json_object_new_object();

	json_set_uint(metadata, "ringtap-lost", summary->lost);
	json_set_uint(metadata, "ringtap-gaps", summary->gaps);
	json_set_uint(metadata, "ringtap-evicted", summary->evicted);
	json_set_uint(metadata, "ringtap-covered-start-ns", summary->covered_start_ns);
	json_set_uint(metadata, "ringtap-covered-end-ns", summary->covered_end_ns);
	fprintf(out, "\"metadata\":%s", json_compact(metadata));
}

/* Each batch becomes a string, and the strings are joined by leaving out their quotes. */
static struct span quote_lines(struct span lines, void **owner)
{
	const char *quoted = json_compact(*owner = json_text_sized(lines.data, lines.length));

	return (struct span){ quoted + 1, strlen(quoted) - 2 };
}

static void release_quoted(void *string)
{
	json_object_put(string);
}

int export_json(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
		struct error *err)
{
	const struct text_route route = { quote_lines, release_quoted, text_write_to_stream, out };
	const struct trace_summary *summary;

	if (trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	fputs("{\"traceEvents\":[", out);
	if (put_events(trace, out, err) < 0)
		return error_result(err);
	fputs("\n],\n\"systemTraceEvents\":\"", out);
	if (text_lines_write(trace, TEXT_ARC, &route, err) < 0)
		return error_result(err);
	fputs("\",\n", out);
	put_metadata(summary, out);
	fputs("}\n", out);
	return 0;
}
