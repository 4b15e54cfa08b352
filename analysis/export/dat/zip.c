/* The .zip that gpuvis opens: the trace, and its samples as `perf data convert --to-json` has them.
 */
#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <glib.h>
#include <inttypes.h>

#include "analysis/export/export.h"
#include "analysis/samples/samples.h"
#include "common/util/json.h"

DEFINE_CLEANUP(struct archive *, archive_write_free)
DEFINE_CLEANUP(struct archive_entry *, archive_entry_free)

struct perf_json {
	const struct trace *trace;
	FILE *out;
	GPtrArray *frames; /* the JSON text of each function so far */
	const struct samples *samples;
	bool any;
};

static const char *frame_text(struct perf_json *json, const struct code_function *wanted)
{
	while (json->frames->len <= wanted->index) {
		const struct code_function *function =
			samples_function_at(json->samples, json->frames->len);
		CLEANUP(json_object_putp) struct json_object *frame = json_object_new_object();

		json_set_text(frame, "symbol", function->name);
		json_set_text(frame, "dso", function->module->name);
		g_ptr_array_add(json->frames, g_strdup(json_compact(frame)));
	}
	return json->frames->pdata[wanted->index];
}

static void print_sample(void *context, const struct sample *sample)
{
	struct perf_json *json = context;
	const struct listed_thread *thread =
		trace_find_thread(json->trace, sample->tid, sample->ts_ns);
	CLEANUP(json_object_putp) struct json_object *comm = json_text(thread ? thread->comm : "");

	fprintf(json->out,
		"%s\n{\"timestamp\":%" PRIu64 ",\"pid\":%" PRId32 ",\"tid\":%" PRId32
		",\"cpu\":%" PRIu32 ",\"comm\":%s,\"callchain\":[",
		json->any ? "," : "", sample->ts_ns, sample->pid, sample->tid, sample->cpu,
		json_compact(comm));
	for (const struct call_stack *stack = sample->stack; stack; stack = stack->caller) {
		fputs(frame_text(json, stack->function), json->out);
		fputs(stack->caller ? "," : "]}", json->out);
	}
	json->any = true;
}

static int export_perf_json(struct trace *trace, const struct export_options *options, FILE *out,
			    struct error *err)
{
	g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(g_free);
	struct perf_json json = { .trace = trace, .out = out, .frames = frames };
	const struct samples_sink sink = { &json, .sample = print_sample };
	CLEANUP(samples_freep) struct samples *samples = samples_new(trace, options->symfs, &sink);

	json.samples = samples;
	fputs("{\"linux-perf-json-version\":1,\"samples\":[", out);
	if (samples_run(samples, trace, err) < 0)
		return error_result(err);
	fputs("\n]}\n", out);
	return 0;
}

static la_ssize_t write_out(UNUSED struct archive *zip, void *out, const void *data, size_t size)
{
	return fwrite(data, 1, size, out) == size ? (la_ssize_t)size : -1;
}

static ssize_t write_member(void *zip, const char *data, size_t size)
{
	return archive_write_data(zip, data, size) < 0 ? 0 : (ssize_t)size;
}

static int zip_error(struct archive *zip, struct error *err)
{
	return error_set(err, EIO, "writing the zip: %s", archive_error_string(zip) ?: "failed");
}

static int add_member(struct archive *zip, const char *name, exporter *export, struct trace *trace,
		      const struct export_options *options, struct error *err)
{
	CLEANUP(archive_entry_freep) struct archive_entry *entry = archive_entry_new();
	CLEANUP(fclosep) FILE *member = NULL;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | 0644);
	archive_entry_set_mtime(entry, time(NULL), 0);
	if (archive_write_header(zip, entry) != ARCHIVE_OK)
		return zip_error(zip, err);
	member = fopencookie(zip, "w", (cookie_io_functions_t){ .write = write_member });
	if (!member)
		return error_errno(err, "writing the zip");

	trace_rewind(trace);
	if (export(trace, options, member, err) < 0)
		return error_result(err);
	return fflush(member) != 0 || ferror(member) ? zip_error(zip, err) : 0;
}

int export_zip(struct trace *trace, const struct export_options *options, FILE *out,
	       struct error *err)
{
	CLEANUP(archive_write_freep) struct archive *zip = archive_write_new();

	if (archive_write_set_format_zip(zip) != ARCHIVE_OK ||
	    archive_write_set_bytes_in_last_block(zip, 1) != ARCHIVE_OK ||
	    archive_write_open(zip, out, NULL, write_out, NULL) != ARCHIVE_OK)
		return zip_error(zip, err);
	if (add_member(zip, "trace.dat", export_gpuvis, trace, options, err) < 0)
		return error_result(err);
	/* A gpuvis built without RapidJSON cannot load JSON, so it is there only when needed. */
	if (trace_own_type(trace, RINGTAP_SAMPLE) &&
	    add_member(zip, "perf.json", export_perf_json, trace, options, err) < 0)
		return error_result(err);
	return archive_write_close(zip) == ARCHIVE_OK ? 0 : zip_error(zip, err);
}
