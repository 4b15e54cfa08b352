#include "analysis/export/text/body.h"

#include <glib.h>

#include "analysis/read/text/line.h"
#include "common/trace/marker_syntax.h"
#include "common/util/scan.h"

/* A thread's three fields stand together, in the order that add_thread() takes. */
enum {
	PREV_THREAD = 0,
	NEXT_THREAD = 3,
	PREV_STATE = 6,
	WOKEN_PID = 1,
	TARGET_CPU = 3,
	IDLE_STATE = 0,
	IDLE_CPU = 1,
};

static const struct {
	const char *event;
	enum body_kind kind;
	const char *fields[7];
} bodies[] = {
	{ "print", BODY_MARKER, { "buf" } },
	{ "tracing_mark_write", BODY_MARKER, { NULL } },
	{ "sched_switch",
	  BODY_SWITCH,
	  { "prev_comm", "prev_pid", "prev_prio", "next_comm", "next_pid", "next_prio",
	    "prev_state" } },
	{ "sched_wakeup", BODY_WAKEUP, { "comm", "pid", "prio", "target_cpu" } },
	{ "sched_wakeup_new", BODY_WAKEUP, { "comm", "pid", "prio", "target_cpu" } },
	{ "sched_waking", BODY_WAKEUP, { "comm", "pid", "prio", "target_cpu" } },
	{ "cpu_idle", BODY_IDLE, { "state", "cpu_id" } },
	{ "intel_gpu_freq_change", BODY_GPU_FREQUENCY, { "freq" } },
	{ "msm_gpu_freq_change", BODY_GPU_FREQUENCY, { "freq" } },
};

struct body body_of(const struct event_type *type)
{
	struct span name = span_of(type->name);
	struct body body = { BODY_OTHER, .name = scan_while(&name, is_event_name) };

	if (event_is_chrome(type))
		body.kind = BODY_CHROME;
	for (size_t i = 0; i < ARRAY_SIZE(bodies); i++) {
		if (strcmp(type->name, bodies[i].event) != 0)
			continue;
		body.kind = bodies[i].kind;
		for (size_t j = 0; j < ARRAY_SIZE(body.fields) && bodies[i].fields[j]; j++)
			body.fields[j] = event_type_field(type, bodies[i].fields[j]);
	}
	return body;
}

enum arc_verdict body_adapt_to_arc(const struct body *body, struct event *event)
{
	const uint32_t three_digits = 999;

	if (body->kind == BODY_IDLE) {
		event->tid = 0;
		event->cpu = event_uint(event, body->fields[IDLE_CPU]);
	}
	if (body->kind == BODY_WAKEUP && (int32_t)event_int(event, body->fields[WOKEN_PID]) <= 0)
		return ARC_REJECTS;
	return event->cpu <= three_digits ? ARC_ACCEPTS : ARC_REJECTS;
}

struct span body_thread_name(const struct body *body, const struct event *event)
{
	if (body->kind != BODY_SWITCH ||
	    event_int(event, body->fields[PREV_THREAD + 1]) != event->tid)
		return span_of("");
	return event_string(event, body->fields[PREV_THREAD]);
}

static inline void add_key(struct text *text, const char *prefix, const char *key)
{
	text_add_string(text, prefix);
	text_add_string(text, key);
}

static inline __attribute__((always_inline)) void add_thread(struct text *text, const char *prefix,
							     const struct event *event,
							     const struct field *const fields[3],
							     enum text_dialect dialect)
{
	/* ARC takes the first of these that it finds. */
	const char *sought = *prefix ? " next_pid=" : " pid=";
	char *comm;

	add_key(text, prefix, "comm=");
	comm = text->at;
	text_add(text, event_string(event, fields[0]));
	for (char *at = comm; dialect == TEXT_ARC && at < text->at; at++)
		if (*at == ' ' && span_starts_with(span_between(at, text->at), sought))
			*at = '_';
	text_add_char(text, ' ');
	add_key(text, prefix, "pid=");
	text_add_signed(text, (int32_t)event_int(event, fields[1]));
	text_add_char(text, ' ');
	add_key(text, prefix, "prio=");
	text_add_signed(text, (int32_t)event_int(event, fields[2]));
}

static void add_state(struct text *text, uint32_t state)
{
	static const char letters[] = "SDTtXZPI";
	const char *start = text->at;

	for (size_t i = 0; letters[i]; i++) {
		if (!(state & 1U << i))
			continue;
		text_add_string(text, text->at > start ? "|" : "");
		text_add_char(text, letters[i]);
	}
	text_add_string(text, text->at > start ? "" : "R");
	text_add_string(text, state & TASK_STATE_PREEMPTED ? "+" : "");
}

static void add_from_fields(const struct body *body, const struct event *event,
			    enum text_dialect dialect, struct text *text)
{
	const struct field *const *fields = body->fields;

	if (body->kind == BODY_SWITCH) {
		add_thread(text, "prev_", event, fields + PREV_THREAD, dialect);
		text_add_string(text, " prev_state=");
		add_state(text, event_task_state(event, fields[PREV_STATE]));
		text_add_string(text, " ==> ");
		add_thread(text, "next_", event, fields + NEXT_THREAD, dialect);
	} else if (body->kind == BODY_WAKEUP) {
		add_thread(text, "", event, fields, dialect);
		text_add_string(text, " target_cpu=");
		text_add_number(text, (uint32_t)event_uint(event, fields[TARGET_CPU]), 10, '0', 3);
	} else if (body->kind == BODY_IDLE) {
		text_add_string(text, "state=");
		text_add_unsigned(text, (uint32_t)event_uint(event, fields[IDLE_STATE]));
		text_add_string(text, " cpu_id=");
		text_add_unsigned(text, (uint32_t)event_uint(event, fields[IDLE_CPU]));
	} else {
		text_add_string(text, "new_freq=");
		text_add_signed(text, (int32_t)event_int(event, fields[0]));
	}
}

int32_t body_switched_tid(const struct body *body, const struct event *event, bool is_next)
{
	return (int32_t)event_int(event, body->fields[(is_next ? NEXT_THREAD : PREV_THREAD) + 1]);
}

void body_add_filter_switch(const struct body *body, const struct event *event, bool is_after,
			    enum text_dialect dialect, struct text *text)
{
	text_add_string(text, "sched_switch: ");
	if (is_after) {
		add_thread(text, "prev_", event, body->fields + NEXT_THREAD, dialect);
		text_add_string(text, " prev_state=S ==> next_comm=" TEXT_UNKNOWN_COMM
				      " next_pid=0 next_prio=120");
	} else {
		text_add_string(text, "prev_comm=" TEXT_UNKNOWN_COMM
				      " prev_pid=0 prev_prio=120 prev_state=R ==> ");
		add_thread(text, "next_", event, body->fields + PREV_THREAD, dialect);
	}
}

/* trace-cmd's plugins have layouts of their own for the scheduler's events. */
static bool has_kernel_layout(const struct body *body, const struct event *event)
{
	const struct span text = { (const char *)event->data, event->size };

	if (event->type->format.length || !event_has(event, body->fields[0]))
		return true;
	if (body->kind == BODY_SWITCH)
		return span_starts_with(text, "prev_comm=") && span_find(text, " ==> ");
	return body->kind != BODY_WAKEUP || span_starts_with(text, "comm=");
}

static bool scan_pid(struct span *rest, uint64_t *pid)
{
	return scan_number(rest, 10, pid) && *pid <= INT32_MAX;
}

static bool is_arc_marker(struct span marker)
{
	const char phase = marker.length ? marker.data[0] : '\0';
	uint64_t pid;

	if (span_starts_with(marker, "trace_event_clock_sync: "))
		return marker.length > strlen("trace_event_clock_sync: ");
	if (!phase || !strchr("BCSF", phase))
		return false;
	scan_bytes(&marker, 1);
	if (!scan_literal(&marker, "|") || !scan_pid(&marker, &pid) || !scan_literal(&marker, "|"))
		return false;
	return phase == 'B' || phase == 'C' ||
	       (marker.length && memchr(marker.data + 1, '|', marker.length - 1));
}

/* Perfetto counts anything else as an error, or takes "Exit" for the end of a slice. */
static bool is_atrace_marker(struct span marker)
{
	struct span rest = marker;
	struct atrace_marker parsed;
	g_autofree char *text = NULL;
	uint64_t pid;

	if (scan_literal(&rest, "B|"))
		return scan_pid(&rest, &pid) && scan_literal(&rest, "|");
	if (span_starts_with(marker, "E|") || span_starts_with(marker, "trace_event_clock_sync:"))
		return true;
	text = g_strndup(marker.data, marker.length);
	return !span_starts_with(marker, TEXT_FREE_MARKER) && atrace_marker_parse(text, &parsed) &&
	       parsed.strict;
}

static const char *marker_heading(struct span marker, enum text_dialect dialect)
{
	if (dialect == TEXT_ARC ? is_arc_marker(marker) && is_atrace_marker(marker)
				: is_atrace_marker(marker))
		return "tracing_mark_write: ";
	/* An instant needs a name. */
	if (dialect == TEXT_ARC || !marker.length || marker.data[0] == '|')
		return "ringtap_marker: ";
	return "tracing_mark_write: " TEXT_FREE_MARKER;
}

/* One that ARC would reject goes under a name that it ignores, and that ringtap reads back. */
static void add_marker(struct span marker, int32_t pid, enum text_dialect dialect,
		       struct text *text)
{
	struct span rest = marker;
	uint64_t stated;

	if (dialect == TEXT_ARC && (span_is(marker, "E") || scan_literal(&rest, "E|"))) {
		text_add_string(text, "tracing_mark_write: E|");
		text_add_unsigned(text, scan_pid(&rest, &stated) ? stated : (uint64_t)MAX(pid, 0));
		return;
	}
	text_add_string(text, marker_heading(marker, dialect));
	text_add(text, marker);
}

static struct span without_line_ends(struct span text)
{
	while (text.length && (span_end(text)[-1] == '\n' || span_end(text)[-1] == '\r'))
		text.length--;
	return text;
}

void body_add(const struct body *body, const struct event *event, int32_t pid,
	      enum text_dialect dialect, struct text *text)
{
	if (body->kind == BODY_MARKER) {
		struct span marker =
			body->fields[0] ? event_string(event, body->fields[0]) : event_text(event);

		add_marker(without_line_ends(marker), pid, dialect, text);
		return;
	}
	text_add(text, body->name.length ? body->name : span_of("unknown"));
	text_add_string(text, ": ");
	if (body->kind != BODY_OTHER && (dialect == TEXT_ARC || !has_kernel_layout(body, event)))
		add_from_fields(body, event, dialect, text);
	else
		text_add(text, without_line_ends(event_text(event)));
}
