#include <inttypes.h>
#include <math.h>

#include "analysis/frames/figures.h"
#include "analysis/frames/output.h"
#include "analysis/frames/output_causes.h"
#include "analysis/report/markup.h"
#include "common/util/json.h"
#include "common/util/units.h"

static const char *kind_name(const struct frame_series *series)
{
	return series->kind == FRAMES_PRODUCED ? "produced" : "displayed";
}

static struct json_object *json_late_frame(const struct frame_series *series, size_t index)
{
	const struct frame *frame = &series->frames[index];
	struct json_object *object = json_object_new_object();

	json_set_uint(object, "frame", index);
	json_set_uint(object, "ts_ns", frame->start_ns);
	json_set_uint(object, "dur_ns", frame_duration_ns(frame));
	json_set_uint(object, "pace_ns", frame->pace_ns);
	json_set_bool(object, "lost", frame->lost);
	json_set_bool(object, "freeze", frame->freeze);
	json_set_bool(object, "open", frame->open);
	if (frame->why)
		causes_set_json(object, frame->why);
	return object;
}

static struct json_object *json_histogram(const struct frame_series *series)
{
	struct json_object *array = json_object_new_array();
	struct histogram histogram = frames_histogram(series);

	for (size_t i = 0; i < HISTOGRAM_BINS && series->figures.intervals; i++) {
		struct json_object *bin = json_object_new_object();

		json_set_uint(bin, "from_ns", histogram.from_ns[i]);
		json_set_uint(bin, "count", histogram.count[i]);
		json_object_array_add(array, bin);
	}
	return array;
}

static void set_figure(struct json_object *object, const char *key, bool known, double value)
{
	json_set(object, key, json_number(known ? value : NAN, 6));
}

static struct json_object *json_figures(const struct frame_series *series)
{
	const struct frame_figures *figures = &series->figures;
	struct json_object *object = json_object_new_object();
	bool any = figures->intervals;

	json_set_text(object, "kind", series->count ? kind_name(series) : NULL);
	json_set_text(object, "source", series->source);
	json_set_text(object, "origin", series->origin);
	if (series->kind == FRAMES_PRODUCED) {
		json_set_int(object, "pid", series->pid);
		json_set_text(object, "name", series->name);
		json_set_bool(object, "inferred", series->inferred);
	} else if (series->count) {
		json_set_uint(object, "crtc", series->crtc);
	}
	json_set_uint(object, "frames", series->drawn);
	json_set_uint(object, "intervals", figures->intervals);
	json_set_uint(object, "idle", figures->idle);
	json_set_uint(object, "undecided", figures->undecided);
	json_set_uint(object, "suspended", figures->suspended);
	set_figure(object, "fps", any, figures->fps);
	set_figure(object, "low_1_percent_fps", any, figures->low_fps);
	set_figure(object, "low_0_1_percent_fps", any, figures->lowest_fps);
	set_figure(object, "p50_ms", any, in_ms(figures->p50_ns));
	set_figure(object, "p95_ms", any, in_ms(figures->p95_ns));
	set_figure(object, "p99_ms", any, in_ms(figures->p99_ns));
	set_figure(object, "worst_ms", any, in_ms(figures->worst_ns));
	set_figure(object, "refresh_ms", series->refresh_ns, in_ms(series->refresh_ns));
	json_set(object, "missed_vblanks",
		 series->refresh_ns ? json_object_new_uint64(figures->missed_vblanks) : NULL);
	json_set(object, "histogram", json_histogram(series));
	json_set(object, "budget", budget_json(series->budget));
	return object;
}

static void print_series_members(struct json_stream *stream, const struct frame_series *series)
{
	json_stream_put_members(stream, json_figures(series));
	json_stream_open(stream, "late", '[');
	for (size_t i = 0; i < series->count; i++)
		if (series->frames[i].late)
			json_stream_put(stream, NULL, json_late_frame(series, i));
	json_stream_close(stream, ']');
}

void frames_print_json(struct json_stream *stream, const struct frame_report *report,
		       const struct gate_result *gate, const char *file)
{
	struct json_object *rest = json_object_new_object();

	json_stream_open(stream, NULL, '{');
	print_series_members(stream, report->count ? report->series : &(struct frame_series){ 0 });
	json_stream_open(stream, "others", '[');
	for (size_t i = 1; i < report->count; i++) {
		json_stream_open(stream, NULL, '{');
		print_series_members(stream, &report->series[i]);
		json_stream_close(stream, '}');
	}
	json_stream_close(stream, ']');
	causes_set_report_json(rest, report);
	json_set_bool(rest, "lost", report->lost);
	json_set_text(rest, "verdict", verdict_name(gate->verdict));
	json_set(rest, "reasons", json_lines((const char *const *)gate->reasons));
	if (file)
		json_set_text(rest, "file", file);
	json_stream_put_members(stream, rest);
	json_stream_close(stream, '}');
}

void frames_print_csv(FILE *out, const struct frame_report *report, const char *file)
{
	for (size_t i = 0; i < frame_report_main_count(report); i++) {
		const struct frame_series *series = &report->series[i];

		for (size_t n = 0; n < series->count; n++) {
			const struct frame *frame = &series->frames[n];

			fprintf(out, "%zu,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%d,%d,%d,", n,
				frame->start_ns, frame_duration_ns(frame), frame->pace_ns,
				frame->idle, frame->late, frame->lost);
			if (series->refresh_ns)
				fprintf(out, "%u", frame->missed_vblanks);
			fprintf(out, ",%s,", frame->why ? frame_cause_name(frame->why->cause) : "");
			if (frame->why && frame->why->thread.tid)
				fprintf(out, "%d", frame->why->thread.tid);
			if (series->kind == FRAMES_PRODUCED)
				fprintf(out, ",%s,,%d", kind_name(series), series->pid);
			else
				fprintf(out, ",%s,%u,", kind_name(series), series->crtc);
			fprintf(out, ",%d,%d%s", frame->freeze, frame->undecided, file ? "," : "");
			csv_print_text(out, file ?: "");
			fputc('\n', out);
		}
	}
}
