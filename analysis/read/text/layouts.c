#include "analysis/read/text/layouts.h"

#include <fnmatch.h>
#include <glib.h>

#include "analysis/read/bytes/bounds.h"
#include "common/trace/ringtap_events.h"
#include "common/util/scan.h"

#define TASK "comm={comm:s} pid={pid}"
#define TRACE_CMD_TASK "{comm:s}:{pid} [{prio}]"

static const struct text_layout layouts[] = {
	{ "print", { "{buf:s}" } },
	{ "sched_switch",
	  { "prev_comm={prev_comm:s} prev_pid={prev_pid} prev_prio={prev_prio} "
	    "prev_state={prev_state:s} ==> next_comm={next_comm:s} next_pid={next_pid} "
	    "next_prio={next_prio}*",
	    "task {prev_comm:s}:{prev_pid} [{prev_prio}] ({prev_state:s}) ==> "
	    "{next_comm:s}:{next_pid} [{next_prio}]",
	    "{prev_comm:s}:{prev_pid} [{prev_prio}] {prev_state:s} ==> "
	    "{next_comm:s}:{next_pid} [{next_prio}]" } },
	{ "sched_wakeup sched_wakeup_new sched_waking",
	  { TASK " prio={prio} target_cpu={target_cpu}",
	    TASK " prio={prio} success={success} target_cpu={target_cpu}",
	    TRACE_CMD_TASK " CPU:{target_cpu}",
	    TRACE_CMD_TASK " success={success} CPU:{target_cpu}",
	    TRACE_CMD_TASK "<CANT FIND FIELD success> CPU:{target_cpu}" } },
	{ "sched_process_fork",
	  { "comm={parent_comm:s} pid={parent_pid} child_comm={child_comm:s} "
	    "child_pid={child_pid}" } },
	{ "sched_process_exec", { "filename={filename:s} pid={pid} old_pid={old_pid}" } },
	{ "sched_process_exit sched_process_free sched_process_wait",
	  { TASK " prio={prio}", TASK " prio={prio} group_dead={group_dead:false|true}" } },
	{ "sched_stat_*", { TASK " delay={delay} [ns]" } },
	{ "sched_blocked_reason", { "pid={pid} iowait={io_wait} *" } },
	{ "task_newtask",
	  { "pid={pid} comm={comm:s} clone_flags={clone_flags:x} oom_score_adj={oom_score_adj}" } },
	{ "task_rename",
	  { "pid={pid} oldcomm={oldcomm:s} newcomm={newcomm:s} oom_score_adj={oom_score_adj}",
	    "oldcomm={oldcomm:s} newcomm={newcomm:s} oom_score_adj={oom_score_adj}" } },
	{ "cpu_frequency_limits", { "min={min_freq} max={max_freq} cpu_id={cpu_id}" } },
	{ "clock_set_rate", { "{name:s} state={state} cpu_id={cpu_id}" } },
	{ "suspend_resume", { "{action:s}[{val}] {start:end|begin}" } },
	{ "drm_vblank_event",
	  { "crtc={crtc}, seq={seq}, time={time}, high-prec={high_prec:false|true}" } },
	{ "drm_vblank_event_*", { "file={file:x}, *" } },
	{ "intel_pipe_update_* intel_crtc_*",
	  { "pipe {pipe:A|B|C|D}, *", "dev {dev:s}, pipe {pipe:A|B|C|D}, *" } },
	{ "msm_atomic_*", { "async={async} crtc_mask={crtc_mask:x}", "crtc_mask={crtc_mask:x}" } },
	{ "binder_transaction",
	  { "transaction={debug_id} dest_node={target_node} dest_proc={to_proc} "
	    "dest_thread={to_thread} reply={reply} flags=0x{flags:x} code=0x{code:x}" } },
	{ "binder_transaction_received binder_transaction_*_buf*", { "transaction={debug_id}*" } },
	{ "gpu_frequency", { "gpu_freq={gpu_freq}Khz gpu_id={gpu_id}" } },
	{ "task", { "tid={tid} tgid={tgid} ppid={ppid} comm={comm:s} cmdline={cmdline:s}" } },
	{},
};

static const struct {
	const char *system, *events;
} systems[] = {
	{ "ftrace", "print bprint bputs function kernel_stack user_stack" },
	{ "sched", "sched_*" },
	{ "task", "task_*" },
	{ "binder", "binder_*" },
	{ "frametimeline", "expected_*_frame actual_*_frame" },
	{ "power", "cpu_frequency cpu_frequency_limits cpu_idle clock_* suspend_resume" },
	{ "thermal", "thermal_* cdev_update" },
	{ "drm", "drm_vblank_*" },
	{ "dma_fence", "dma_fence_*" },
	{ "fence", "fence_*" },
	{ "drm_msm_atomic", "msm_atomic_*" },
	{ "gpuvis", "gpuvis_*" },
};

static bool is_among(struct span name, const char *globs)
{
	g_autofree char *ended = g_strndup(name.data, name.length);
	g_auto(GStrv) each = g_strsplit(globs, " ", -1);

	for (char **glob = each; *glob; glob++)
		if (fnmatch(*glob, ended, 0) == 0)
			return true;
	return false;
}

static const struct text_layout *find_layout(struct span event_name, const struct text_layout *row)
{
	for (; row->events; row++)
		if (is_among(event_name, row->events))
			return row;
	return NULL;
}

const struct text_layout *text_layout_find(struct span event_name)
{
	const struct text_layout *found = find_layout(event_name, layouts);

	for (const struct text_driver *const *each = text_drivers; *each && !found; each++)
		found = find_layout(event_name, (*each)->layouts);
	return found;
}

const char *text_system_of(struct span event_name)
{
	/* Text cannot hold the stacks of samples. */
	for (size_t i = 0; i < RINGTAP_EVENT_COUNT; i++)
		if (span_is(event_name, ringtap_events[i].name) && i != RINGTAP_SAMPLE &&
		    i != RINGTAP_SAMPLING && i != RINGTAP_MAPPING)
			return OWN_SYSTEM;
	for (size_t i = ARRAY_SIZE(systems); i-- > 0;)
		if (is_among(event_name, systems[i].events))
			return systems[i].system;
	for (const struct text_driver *const *each = text_drivers; *each; each++)
		if (is_among(event_name, (*each)->events))
			return (*each)->system;
	return "";
}

static bool is_separator(char c)
{
	return c == ' ' || c == ',';
}

/* A value runs to the next key, so it may hold spaces. */
static size_t split_at_keys(struct span text, struct text_field *fields, size_t count)
{
	struct text_field *last = NULL;

	while (scan_while(&text, is_separator), text.length) {
		const struct span key = scan_while(&text, is_word);

		if (key.length && key.length <= NAME_MAX && !is_digit(key.data[0]) &&
		    (scan_literal(&text, "=") || scan_literal(&text, " = ") ||
		     scan_literal(&text, "?="))) {
			if (count == LIMIT_FIELDS)
				break;
			last = &fields[count++];
			*last = (struct text_field){ key, .value = { text.data, 0 } };
		}
		while (text.length && !is_separator(text.data[0]))
			scan_bytes(&text, 1);
		if (last)
			last->value = span_between(last->value.data, text.data);
	}
	return count;
}

static bool scan_alternative(struct span *text, struct span alternatives, struct span *number)
{
	for (const char *digit = "0123456789"; alternatives.length; digit++) {
		const struct span word = scan_until(&alternatives, '|');

		if (text->length >= word.length &&
		    memcmp(text->data, word.data, word.length) == 0) {
			scan_bytes(text, word.length);
			*number = (struct span){ digit, 1 };
			return true;
		}
	}
	return false;
}

static const struct text_split no_match;

static struct text_split match(struct span pattern, struct span text, struct text_field *fields,
			       size_t count);

/* Tries each place where the literal that follows occurs, but not so many that time explodes. */
static struct text_split match_string(struct span pattern, struct span text,
				      struct text_field *fields, size_t count)
{
	const size_t literal = strcspn(pattern.data, "{*");
	struct span rest = text;

	if (!pattern.length) {
		fields[count].value = text;
		return (struct text_split){ count + 1, span_end(text) };
	}
	for (int tries = 0; tries < 8; tries++) {
		const char *found = memmem(rest.data, rest.length, pattern.data, literal);
		struct text_split total;

		if (!found)
			break;
		rest = span_between(found, span_end(text));
		fields[count].value = span_between(text.data, found);
		total = match(pattern, rest, fields, count + 1);
		if (total.count)
			return total;
		scan_bytes(&rest, 1);
	}
	return no_match;
}

/* Its count includes the `count` found before, and is 0 if the text does not match. */
static struct text_split match(struct span pattern, struct span text, struct text_field *fields,
			       size_t count)
{
	while (pattern.length) {
		const char *start = text.data;
		struct text_field *field = &fields[count];
		struct span kind;
		uint64_t number;

		if (pattern.data[0] == '*')
			return (struct text_split){ split_at_keys(text, fields, count), text.data };
		if (!scan_literal(&pattern, "{")) {
			if (!text.length ||
			    *scan_bytes(&text, 1).data != *scan_bytes(&pattern, 1).data)
				return no_match;
			continue;
		}
		kind = scan_until(&pattern, '}');
		*field = (struct text_field){ .name = scan_until(&kind, ':') };
		field->is_hex = span_is(kind, "x");
		field->is_string = span_is(kind, "s");
		if (field->is_string)
			return match_string(pattern, text, fields, count);
		if (kind.length > 1) {
			if (!scan_alternative(&text, kind, &field->value))
				return no_match;
		} else if (scan_integer(&text, field->is_hex ? 16 : 10, &number) ||
			   scan_literal(&text, "(nil)")) {
			field->value = span_between(start, text.data);
		} else {
			return no_match;
		}
		count++;
	}
	return span_trim(text).length ? no_match : (struct text_split){ count, text.data };
}

struct text_split text_fields_split(const struct text_layout *layout, struct span body,
				    struct text_field *fields)
{
	for (size_t i = 0; layout && i < ARRAY_SIZE(layout->patterns) && layout->patterns[i]; i++) {
		const struct text_split split =
			match(span_of(layout->patterns[i]), body, fields, 0);

		if (split.count)
			return split;
	}
	return (struct text_split){ split_at_keys(body, fields, 0), body.data };
}
