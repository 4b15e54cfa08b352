#include "analysis/hitches/digest.h"

#include <glib.h>

#include "analysis/frames/frames.h"
#include "analysis/frames/output_causes.h"
#include "common/frames/pace.h"
#include "common/util/json.h"

struct origin {
	const struct save_facts *facts;
	char **uname;
	bool is_dated;
	uint64_t to_wall_ns; /* from the trace's clock */
};

/* The daemon puts a snapshot of the clocks among the events at a trace's start. */
static void find_date(struct trace *trace, const struct trace_summary *summary,
		      struct origin *origin)
{
	const struct event_type *type = trace_own_type(trace, RINGTAP_CLOCK_SNAPSHOT);
	const struct event *event;
	struct error told;

	while (type && !origin->is_dated && trace_next(trace, &event, &told) > 0) {
		origin->is_dated = event->type == type;
		if (origin->is_dated)
			origin->to_wall_ns =
				event_uint(event, event_type_field(type, "realtime_ns")) -
				event->ts_ns;
	}
	if (!origin->is_dated && origin->facts->saved_at_ms) {
		origin->is_dated = true;
		origin->to_wall_ns = origin->facts->saved_at_ms * NS_PER_MS - summary->end_ns;
	}
}

static char *time_of(const struct origin *origin, uint64_t ts_ns)
{
	const uint64_t wall_ms = (ts_ns + origin->to_wall_ns) / NS_PER_MS;
	g_autoptr(GDateTime) date =
		origin->is_dated ? g_date_time_new_from_unix_utc((gint64)(wall_ms / 1000)) : NULL;
	g_autofree char *seconds = date ? g_date_time_format(date, "%FT%T") : NULL;

	return seconds ? g_strdup_printf("%s.%03uZ", seconds, (unsigned int)(wall_ms % 1000))
		       : NULL;
}

static void add_row(struct json_object *rows, const struct origin *origin, struct late_frame late,
		    uint64_t ts_ns)
{
	static const struct frame no_frame;
	const struct frame *frame = late.frame ?: &no_frame;
	const struct frame_explanation *why = frame->why;
	const bool has_uname = g_strv_length(origin->uname) > 2;
	struct json_object *row = json_object_new_object();
	g_autofree char *time = time_of(origin, ts_ns);

	json_set_text(row, "host", has_uname ? origin->uname[1] : NULL);
	json_set_text(row, "kernel", has_uname ? origin->uname[2] : NULL);
	json_set_text(row, "time", time);
	json_set_text(row, "save", origin->facts->name);
	json_set_text(row, "reason", origin->facts->reason);
	json_set_text(row, "series", late.series ? late.series->name ?: late.series->title : NULL);
	json_set_uint(row, "ts_ns", ts_ns);
	json_set_uint(row, "dur_ns", frame_duration_ns(frame));
	json_set_uint(row, "lost_ns", minus(frame->end_ns, frame->deadline_ns));
	json_set_bool(row, "freeze", frame->freeze);
	json_set_text(row, "cause", why ? frame_cause_name(why->cause) : NULL);
	json_set_text(row, "culprit", why ? why->culprit : NULL);
	json_set_text(row, "advice", why ? why->advice : NULL);
	json_set(row, "evidence",
		 why ? json_lines((const char *const *)why->evidence) : json_object_new_array());
	json_set_text(row, "trace", origin->facts->trace);
	json_set_text(row, "page", origin->facts->page);
	json_set_text(row, "command", origin->facts->command);
	json_object_array_add(rows, row);
}

int digest_make(struct trace *trace, const struct save_facts *facts, struct json_object **digest,
		struct error *err)
{
	g_auto(GStrv) uname = g_strsplit(trace_info(trace)->uname, " ", 0);
	CLEANUP(frame_report_freep) struct frame_report *report = NULL;
	struct origin origin = { .facts = facts, .uname = uname };
	const struct trace_summary *summary;

	if (frames_analyse(trace, &(struct frame_options){ 0 }, &report, err) < 0 ||
	    trace_summarize(trace, &summary, err) < 0)
		return error_result(err);
	find_date(trace, summary, &origin);
	*digest = json_object_new_array();
	if (!report->trigger.fired.frame)
		add_row(*digest, &origin, (struct late_frame){ 0 },
			report->trigger.ts_ns ?: summary->end_ns);
	/* A freeze soon after the hit joined its save. */
	for (size_t i = 0; i < report->worst_count; i++) {
		const struct frame *frame = report->worst[i].frame;

		if ((frame->freeze && frame->delay_ns) || frame == report->trigger.fired.frame)
			add_row(*digest, &origin, report->worst[i], frame->start_ns);
	}
	return 0;
}
