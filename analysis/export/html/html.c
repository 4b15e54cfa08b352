/* The HTML export: the viewer, its tables, and if asked the text that other viewers read. */
#include <errno.h>
#include <glib.h>
#include <inttypes.h>

#include "analysis/export/html/frame_paths.h"
#include "analysis/export/html/timeline.h"

/* A browser needs about 100 bytes of memory for each. */
#define MAX_EVENTS UINT64_C(20000000)

/* Everything before the tables, which ./bundle makes from page/. */
__asm__(".pushsection .rodata\n"
	"viewer_page:\n"
	".incbin \"viewer.html\"\n"
	".byte 0\n"
	".popsection");
extern const char viewer_page[] __attribute__((visibility("hidden")));

/* Passes whole lines on, with a backslash in whatever would end or hide the end of a <script>. */
struct script_text {
	FILE *out;
	GString *pending;
};

/* What has backslashes already gets one more, so that a reader can always take one away. */
static bool needs_backslash(const char *after_bracket)
{
	after_bracket += strspn(after_bracket, "\\");
	return g_ascii_strncasecmp(after_bracket, "/script", 7) == 0 ||
	       g_str_has_prefix(after_bracket, "!--");
}

static ssize_t script_text_write(void *cookie, const char *data, size_t size)
{
	struct script_text *text = cookie;
	const char *newline = memrchr(data, '\n', size);
	size_t whole = newline ? text->pending->len + (newline + 1 - data) : 0;
	const char *at, *end;

	g_string_append_len(text->pending, data, size);
	for (at = text->pending->str, end = at + whole; at < end;) {
		const char *bracket = memchr(at, '<', end - at);
		const char *next = bracket ? bracket + 1 : end;

		fwrite(at, 1, next - at, text->out);
		if (bracket && needs_backslash(next))
			fputc('\\', text->out);
		at = next;
	}
	g_string_erase(text->pending, 0, whole);
	return ferror(text->out) ? 0 : (ssize_t)size;
}

/* Perfetto and chrome://tracing look for exactly these lines around the text. */
static int write_text(struct trace *trace, const struct export_options *options, FILE *out,
		      struct error *err)
{
	g_autoptr(GString) pending = g_string_new(NULL);
	struct script_text text = { .out = out, .pending = pending };
	FILE *filter =
		fopencookie(&text, "w", (cookie_io_functions_t){ .write = script_text_write });
	int result;

	if (!filter)
		return error_errno(err, "embedding the text");
	fputs("  <script class=\"trace-data\" type=\"application/text\">\n", out);
	trace_rewind(trace);
	result = export_text(trace, options, filter, err);
	fclose(filter);
	fputs("  </script>\n", out);
	return result;
}

static void add_frame_advice(struct tables *tables, const struct frame_report *frames)
{
	g_autofree char *slices = g_strjoinv(", ", frames->slices);

	if (!frames->count && *slices)
		tables_add_arg(
			tables, "Frames",
			"none found; `ringtap convert --slice NAME` takes them from a slice, "
			"such as: %s",
			slices);
}

static void add_trace_row(struct tables *tables, const struct trace *trace,
			  const struct trace_summary *summary, int64_t first_fact)
{
	const struct trace_info *info = trace_info(trace);
	g_autofree char *title =
		g_path_get_basename(trace_dropped(trace)->count ? "redacted trace" : info->path);

	if (summary->evicted)
		tables_add_arg(tables, "Evicted before it", "%" PRIu64 " events", summary->evicted);
	if (info->kind != TRACE_JSON)
		tables_add_arg(tables, "CPUs", "%" PRIu32, info->cpu_count);
	if (*info->uname)
		tables_add_arg(tables, "System", "%s", info->uname);
	if (*info->clock)
		tables_add_arg(tables, "Clock", "%s", info->clock);
	if (trace_dropped(trace)->count) {
		g_autofree char *dropped = g_strjoinv("; ", trace_dropped(trace)->items);

		tables_add_arg(tables, "Redacted", "%s", dropped);
	}
	tables_add_arg(tables, "Made from", "%s, by ringtap " RINGTAP_VERSION, info->description);
	for (uint32_t i = 0; i < trace_warning_count(trace); i++)
		tables_add_arg(tables, "Warning", "%s", trace_warning_at(trace, i));
	TABLES_ADD(tables, TABLE_TRACE, summary->start_ns, summary->end_ns,
		   summary->covered_start_ns, summary->covered_end_ns, tables_name(tables, title),
		   tables_namef(tables, "%" PRIu64, summary->start_ns),
		   summary->events - summary->added, summary->lost, summary->gaps, first_fact,
		   tables_row_count(tables, TABLE_ARGS) - first_fact);
}

int export_html(struct trace *trace, const struct export_options *options, FILE *out,
		struct error *err)
{
	CLEANUP(frame_paths_freep) struct frame_paths *paths = frame_paths_new();
	const struct frame_options frame_options = { .slice = options->slice,
						     .symfs = options->symfs,
						     .explain_unselected = true,
						     .paths = frame_paths_listener(paths) };
	CLEANUP(frame_report_freep) struct frame_report *frames = NULL;
	CLEANUP(tables_freep) struct tables *tables = NULL;
	const struct trace_summary *summary;
	int64_t first_fact;

	if (trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	if (summary->events > MAX_EVENTS)
		return error_set(err, EFBIG,
				 "%" PRIu64
				 " events are too many for a browser, which takes %" PRIu64
				 ": choose a part with `ringtap convert --from TIME --to TIME`",
				 summary->events, MAX_EVENTS);
	if (frames_analyse(trace, &frame_options, &frames, err) < 0 ||
	    frame_report_check_slice(frames, &frame_options, err) < 0)
		return error_result(err);

	fputs(viewer_page, out);
	tables = tables_new(out, summary->start_ns);
	if (timeline_write(tables, trace, frames, paths, options->symfs, &first_fact, err) < 0)
		return error_result(err);
	add_frame_advice(tables, frames);
	add_trace_row(tables, trace, summary, first_fact);
	if (tables_finish(tables, err) < 0)
		return error_result(err);
	if (options->with_text && write_text(trace, options, out, err) < 0)
		return error_result(err);
	fputs("</body>\n</html>\n", out);
	return 0;
}
