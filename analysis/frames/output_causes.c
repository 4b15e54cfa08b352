#include "analysis/frames/output_causes.h"

#include "analysis/model/sorted.h"
#include "common/util/cli.h"
#include "common/util/json.h"

static void print_late_frame(FILE *out, const struct frame *frame)
{
	const struct frame_explanation *why = frame->why;

	fprintf(out, "\n  At %s s, %s%.1f ms instead of %.1f%s: %s\n",
		format_seconds(frame->start_ns).text, frame->freeze ? "a freeze of " : "",
		in_ms(frame_duration_ns(frame)), in_ms(frame->pace_ns),
		frame->open ? ", and on past the trace's end" : "", frame_cause_name(why->cause));
	for (char **line = why->evidence; *line; line++) {
		fputs("      ", out);
		cli_print_text(out, *line);
		fputc('\n', out);
	}
	for (size_t i = 0; why->missing[i]; i++)
		fprintf(out, "%s%s%s", i ? "," : "      to learn more, record with -e ",
			why->missing[i], why->missing[i + 1] ? "" : "\n");
}

void causes_print_text(FILE *out, const struct frame_series *series, size_t most_late)
{
	g_autoptr(GArray) durations = g_array_new(false, false, sizeof(uint64_t));
	size_t by_cause[CAUSE_COUNT] = { 0 };
	const char *separator = "\nLate frames: ";

	for (size_t i = 0; i < series->count; i++) {
		uint64_t duration_ns = frame_duration_ns(&series->frames[i]);

		if (series->frames[i].why) {
			by_cause[series->frames[i].why->cause]++;
			g_array_append_val(durations, duration_ns);
		}
	}
	if (!durations->len)
		return;
	for (enum frame_cause cause = 0; cause < CAUSE_COUNT; cause++) {
		if (by_cause[cause]) {
			fprintf(out, "%s%zu %s", separator, by_cause[cause],
				frame_cause_name(cause));
			separator = ", ";
		}
	}
	if (durations->len > most_late)
		fprintf(out, ". These are the %zu longest; --all shows the rest.", most_late);
	fputc('\n', out);
	g_array_sort(durations, compare_times);

	size_t first = minus(durations->len, most_late);
	uint64_t least_ns = g_array_index(durations, uint64_t, first);
	size_t ties = 0;

	while (first + ties < durations->len &&
	       g_array_index(durations, uint64_t, first + ties) == least_ns)
		ties++;
	for (size_t i = 0; i < series->count; i++) {
		const struct frame *frame = &series->frames[i];
		bool tied = frame_duration_ns(frame) == least_ns;

		if (!frame->why || frame_duration_ns(frame) < least_ns || (tied && !ties))
			continue;
		ties -= tied;
		print_late_frame(out, frame);
	}
}

struct json_object *json_lines(const char *const *lines)
{
	struct json_object *array = json_object_new_array();

	for (; *lines; lines++)
		json_object_array_add(array, json_text(*lines));
	return array;
}

static struct json_object *json_thread(struct frame_thread thread)
{
	struct json_object *object = thread.tid ? json_object_new_object() : NULL;

	if (object) {
		json_set_int(object, "tid", thread.tid);
		json_set_text(object, "name", thread.name);
	}
	return object;
}

static struct json_object *json_causes(const uint64_t ns[CAUSE_COUNT])
{
	struct json_object *object = json_object_new_object();

	for (enum frame_cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (ns[cause])
			json_set_uint(object, frame_cause_name(cause), ns[cause]);
	return object;
}

void causes_set_json(struct json_object *object, const struct frame_explanation *why)
{
	json_set_text(object, "cause", frame_cause_name(why->cause));
	json_set(object, "thread", json_thread(why->thread));
	json_set(object, "by", json_thread(why->by));
	json_set(object, "evidence", json_lines((const char *const *)why->evidence));
	json_set(object, "missing", json_lines(why->missing));
	json_set(object, "spent_ns", json_causes(why->spent_ns));
	json_set(object, "usual_ns", json_causes(why->usual_ns));
}
