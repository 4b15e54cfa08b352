#include "analysis/frames/output_causes.h"

#include "analysis/model/sorted.h"
#include "common/util/cli.h"
#include "common/util/json.h"

enum {
	SHOWN_GROUPS = 5
};

static void print_line(FILE *out, const char *indent, const char *text)
{
	fputs(indent, out);
	cli_print_text(out, text);
	fputc('\n', out);
}

static void print_late_frame(FILE *out, struct late_frame late)
{
	const struct frame *frame = late.frame;
	const struct frame_explanation *why = frame->why;

	fprintf(out, "\n  At %s s, ", format_seconds(frame->start_ns).text);
	cli_print_text(out, late.series->title);
	fprintf(out, " %s %.1f ms instead of %.1f%s: %s\n", frame->freeze ? "froze for" : "took",
		in_ms(frame_duration_ns(frame)), in_ms(frame->pace_ns),
		frame->open ? ", and on past the trace's end" : "", frame_cause_name(why->cause));
	for (char **line = why->evidence; *line; line++)
		print_line(out, "      ", *line);
	for (size_t i = 0; why->missing[i]; i++)
		fprintf(out, "%s%s%s", i ? "," : "      to learn more, record with -s default -e ",
			why->missing[i], why->missing[i + 1] ? "" : "\n");
}

static void print_trigger(FILE *out, const struct frame_trigger *trigger)
{
	fprintf(out, "Saved at %s s for this: ", format_seconds(trigger->ts_ns).text);
	print_line(out, "", trigger->reason);
	if (trigger->fired.frame)
		print_late_frame(out, trigger->fired);
	else
		fputs("  No frame was late at that moment.\n", out);
	fputc('\n', out);
}

static void print_group(FILE *out, const struct frame_group *group)
{
	const struct frame_explanation *why = group->worst.frame->why;

	fprintf(out, "  %8.0f ms in %zu frame%s, %s: ", in_ms(group->delay_ns), group->count,
		group->count == 1 ? "" : "s", frame_cause_name(why->cause));
	print_line(out, "", why->culprit);
	print_line(out, "              next: ", why->advice);
}

static void print_slow_series(FILE *out, const struct frame_series *series)
{
	fprintf(out, "  %8.0f ms in frames of over 50 ms: ", in_ms(series->slow_ns));
	cli_print_text(out, series->title);
	fprintf(out, " is steadily slow, at %.1f fps\n", series->figures.fps);
	for (size_t i = 0; i < series->budget->count; i++) {
		const struct budget_part *part = &series->budget->parts[i];

		if (strcmp(part->kind, series->budget->bound) != 0)
			continue;
		fprintf(out, "              for %.0f of every %.0f ms, ", in_ms(part->ns),
			in_ms(series->budget->frame_ns));
		print_line(out, "", part->text);
		break;
	}
	print_line(out, "              next: ", series->budget->advice);
}

const struct frame_series *slowest_series(const struct frame_report *report, uint64_t below_ns)
{
	const struct frame_series *slowest = NULL;

	for (size_t i = 0; i < report->count; i++) {
		const struct frame_series *each = &report->series[i];

		if (each->budget && each->slow_ns < below_ns &&
		    each->slow_ns > (slowest ? slowest->slow_ns : each->figures.total_ns / 10))
			slowest = each;
	}
	return slowest;
}

static void print_summary(FILE *out, const struct frame_report *report)
{
	const struct frame_series *slow = slowest_series(report, UINT64_MAX);
	size_t shown = 0, rest = 0;
	uint64_t rest_ns = 0;

	if (!slow && !report->group_count)
		return;
	fputs("What hurt most, by time lost:\n", out);
	while (slow || shown < MIN(report->group_count, SHOWN_GROUPS)) {
		if (shown < MIN(report->group_count, SHOWN_GROUPS) &&
		    (!slow || report->groups[shown].delay_ns >= slow->slow_ns)) {
			print_group(out, &report->groups[shown++]);
		} else {
			print_slow_series(out, slow);
			slow = slowest_series(report, slow->slow_ns);
		}
	}
	for (; shown < report->group_count; shown++) {
		rest += report->groups[shown].count;
		rest_ns += report->groups[shown].delay_ns;
	}
	if (rest)
		fprintf(out, "  %8.0f ms in %zu more\n", in_ms(rest_ns), rest);
	fputc('\n', out);
}

void causes_print_text(FILE *out, const struct frame_report *report, size_t most_late)
{
	size_t count = 0;

	if (report->trigger.reason)
		print_trigger(out, &report->trigger);
	print_summary(out, report);
	/* One that lost no time of its own repeats a display's. */
	for (size_t i = 0; i < report->worst_count; i++)
		count += report->worst[i].frame->delay_ns || report->worst[i].frame->lost ||
			 most_late == SIZE_MAX;
	if (!count)
		return;
	if (count > most_late)
		fprintf(out, "The worst %zu of %zu late frames; --all shows the rest:\n", most_late,
			count);
	else
		fputs("Late frames, worst first:\n", out);
	for (size_t i = 0; i < MIN(count, most_late); i++)
		print_late_frame(out, report->worst[i]);
	fputc('\n', out);
}

void budget_print_text(FILE *out, const struct frame_budget *budget)
{
	fprintf(out, "  Its usual frame of %.1f ms is bound by %s:\n", in_ms(budget->frame_ns),
		budget->bound);
	for (size_t i = 0; i < budget->count; i++) {
		fprintf(out, "  %8.1f ms", in_ms(budget->parts[i].ns));
		print_line(out, "  ", budget->parts[i].text);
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
	json_set_text(object, "culprit", why->culprit);
	json_set_text(object, "advice", why->advice);
	json_set(object, "had_ns", why->needed_ns ? json_object_new_uint64(why->had_ns) : NULL);
	json_set(object, "needed_ns",
		 why->needed_ns ? json_object_new_uint64(why->needed_ns) : NULL);
	json_set(object, "evidence", json_lines((const char *const *)why->evidence));
	json_set(object, "missing", json_lines(why->missing));
	json_set(object, "spent_ns", json_causes(why->spent_ns));
	json_set(object, "usual_ns", json_causes(why->usual_ns));
}

struct json_object *budget_json(const struct frame_budget *budget)
{
	if (!budget)
		return NULL;

	struct json_object *object = json_object_new_object();
	struct json_object *parts = json_set(object, "parts", json_object_new_array());

	json_set_uint(object, "frame_ns", budget->frame_ns);
	json_set_text(object, "bound", budget->bound);
	for (size_t i = 0; i < budget->count; i++) {
		struct json_object *part = json_object_new_object();

		json_set_uint(part, "dur_ns", budget->parts[i].ns);
		json_set_text(part, "kind", budget->parts[i].kind);
		json_set(part, "thread", json_thread(budget->parts[i].thread));
		json_object_array_add(parts, part);
	}
	return object;
}

static struct json_object *json_trigger(const struct frame_trigger *trigger)
{
	struct json_object *object = json_object_new_object();
	const struct frame *fired = trigger->fired.frame;

	json_set_text(object, "reason", trigger->reason);
	json_set_uint(object, "ts_ns", trigger->ts_ns);
	json_set(object, "late_ts_ns", fired ? json_object_new_uint64(fired->start_ns) : NULL);
	return object;
}

void causes_set_report_json(struct json_object *root, const struct frame_report *report)
{
	struct json_object *summary = json_set(root, "summary", json_object_new_array());

	json_set(root, "trigger", report->trigger.reason ? json_trigger(&report->trigger) : NULL);
	for (size_t i = 0; i < report->group_count; i++) {
		const struct frame_group *group = &report->groups[i];
		const struct frame_explanation *why = group->worst.frame->why;
		struct json_object *object = json_object_new_object();

		json_set_text(object, "cause", frame_cause_name(why->cause));
		json_set_text(object, "culprit", why->culprit);
		json_set_text(object, "advice", why->advice);
		json_set_uint(object, "count", group->count);
		json_set_uint(object, "lost_ns", group->delay_ns);
		json_set_uint(object, "worst_ts_ns", group->worst.frame->start_ns);
		json_object_array_add(summary, object);
	}
}
