#include "analysis/export/text/chrome.h"

#include "analysis/model/model.h"

static void add_slice(void *context, const struct slice *slice)
{
	const int32_t pid = thread_pid(slice->thread);
	struct chrome_marker begin = { slice->start_ns, slice->thread->tid,
				       .duration_ns = slice->end_ns - slice->start_ns };
	struct chrome_marker end = { slice->end_ns, slice->thread->tid, .closes = true };

	if (slice->origin != ORIGIN_CHROME)
		return;
	if (slice->kind == SLICE_THREAD) {
		begin.text = g_strdup_printf("B|%d|%s", pid, slice->name);
		begin.closes_at_once = begin.duration_ns == 0;
		end.text = begin.closes_at_once ? NULL : g_strdup_printf("E|%d", pid);
	} else if (slice->kind == SLICE_ASYNC) {
		/* A cookie is a number, and Chrome's id is any text. */
		const guint cookie = g_str_hash(slice->id) >> 1;

		begin.text = g_strdup_printf("S|%d|%s|%u", pid, slice->name, cookie);
		end.text = g_strdup_printf("F|%d|%s|%u", pid, slice->name, cookie);
		end.closes = begin.duration_ns > 0;
	} else {
		begin.text = g_strdup_printf("I|%d|%s", pid, slice->name);
	}
	g_array_append_val(context, begin);
	if (end.text)
		g_array_append_val(context, end);
}

static void add_counter(void *context, const struct counter *counter)
{
	struct chrome_marker marker = { .ts_ns = counter->ts_ns };

	if (counter->origin != ORIGIN_CHROME || !counter->thread)
		return;
	marker.tid = counter->thread->tid;
	marker.text = g_strdup_printf("C|%d|%s|%.15g", thread_pid(counter->thread), counter->name,
				      counter->value);
	g_array_append_val(context, marker);
}

static int by_time(const void *a, const void *b)
{
	const struct chrome_marker *left = a, *right = b;

	if (left->ts_ns != right->ts_ns)
		return left->ts_ns < right->ts_ns ? -1 : 1;
	if (left->closes != right->closes)
		return left->closes ? -1 : 1;
	return (left->duration_ns < right->duration_ns) - (left->duration_ns > right->duration_ns);
}

static void marker_clear(void *marker)
{
	g_free(((struct chrome_marker *)marker)->text);
}

int chrome_markers_collect(struct trace *trace, GArray **out, struct error *err)
{
	g_autoptr(GArray) markers = g_array_new(FALSE, FALSE, sizeof(struct chrome_marker));
	const struct model_sink sink = { markers, .slice = add_slice, .counter = add_counter };
	CLEANUP(model_freep) struct model *model = model_new(trace, &sink);

	g_array_set_clear_func(markers, marker_clear);
	trace_rewind(trace);
	if (model_run(model, err) < 0)
		return error_result(err);
	trace_rewind(trace);
	g_array_sort(markers, by_time);
	*out = TAKE(markers);
	return 0;
}
