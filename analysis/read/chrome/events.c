#include "analysis/read/chrome/events.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/read/import/stacks.h"
#include "analysis/read/text/line.h"
#include "common/util/json.h"
#include "common/util/scan.h"

/* An entry of stackFrames. */
struct stack_frame {
	const char *name, *module, *parent; /* the last is NULL for an outermost one */
};

/* A sample waits, since its frames may come later in the file. */
struct waiting_sample {
	uint64_t ts_ns;
	int32_t pid, tid;
	uint32_t cpu;
	const char *frame;
};

struct chrome_events {
	struct trace *trace;
	struct import *import;
	struct json_tokener *tokener;
	GHashTable *frames; /* by id */
	GArray *samples;
	uint64_t odd_events;
};

static struct json_object *member(struct json_object *object, const char *key)
{
	struct json_object *value = NULL;

	json_object_object_get_ex(object, key, &value);
	return value;
}

static const char *member_text(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key));
}

/* json-c keeps a number's digits, which hold more than a double does. Below 0 counts as 0. */
static bool microseconds(struct json_object *value, uint64_t *ns)
{
	struct span digits = span_of(json_object_get_string(value) ?: "");
	const double rough = json_object_get_double(value) * NS_PER_US;

	if (!digits.length || (!is_digit(digits.data[0]) && digits.data[0] != '-'))
		return false;
	if (scan_decimal(&digits, NS_PER_US, ns) && !digits.length)
		return true;
	if (!(rough < (double)INT64_MAX))
		return false;
	*ns = rough > 0 ? (uint64_t)llround(rough) : 0;
	return true;
}

/* Some writers give a name, or an address, where the id belongs. */
static int32_t task_id(struct trace *trace, struct json_object *value, bool is_process)
{
	const char *text = json_object_get_string(value) ?: "0";
	struct span digits = span_of(text);
	struct listed_thread *task;
	uint64_t number;

	if (scan_integer(&digits, 10, &number) && (!digits.length || span_is(digits, ".0")))
		return (int64_t)number == (int32_t)number ? (int32_t)number
							  : tid_beyond_linux(g_str_hash(text));
	number = tid_beyond_linux(g_str_hash(text));
	task = trace_add_thread(trace, (int32_t)number, 0);
	if (task)
		*(is_process ? &task->cmdline : &task->comm) = trace_intern(trace, span_of(text));
	return (int32_t)number;
}

static void learn_metadata(struct trace *trace, struct json_object *event, int32_t pid, int32_t tid)
{
	const char *kind = member_text(event, "name");
	const char *name = member_text(member(event, "args"), "name");
	const bool is_process = g_strcmp0(kind, "process_name") == 0;
	struct listed_thread *task;

	if (!name || (!is_process && g_strcmp0(kind, "thread_name") != 0))
		return;
	task = trace_add_thread_in_process(trace, is_process ? pid : tid, pid);
	if (!task)
		return;
	*(is_process ? &task->cmdline : &task->comm) = trace_intern(trace, span_of(name));
}

static const char *async_id(struct json_object *event)
{
	struct json_object *scoped = member(event, "id2");

	return member_text(event, "id") ?: member_text(scoped, "local") ?: member_text(scoped, "global");
}

static struct span text_or_none(const char *text)
{
	return text ? span_of(text) : (struct span){ 0 };
}

static void add_sample(struct chrome_events *events, struct json_object *sample, uint64_t ts_ns,
		       int32_t pid, int32_t tid)
{
	const struct waiting_sample waiting = {
		ts_ns, pid, tid, json_object_get_int(member(sample, "cpu")),
		trace_intern(events->trace, span_of(member_text(sample, "sf") ?: ""))
	};

	g_array_append_val(events->samples, waiting);
}

static void add_event(struct chrome_events *events, struct json_object *event)
{
	struct json_object *args = member(event, "args"), *thread = member(event, "tid");
	const int32_t pid = task_id(events->trace, member(event, "pid"), true);
	const int32_t tid = thread ? task_id(events->trace, thread, false) : pid;
	const char *phase = member_text(event, "ph");
	char pid_text[24], duration_text[24] = "";
	uint64_t ts_ns, duration_ns;

	if (g_strcmp0(phase, "M") == 0) {
		learn_metadata(events->trace, event, pid, tid);
		return;
	}
	if (!phase || !microseconds(member(event, "ts"), &ts_ns)) {
		events->odd_events++;
		return;
	}
	trace_add_thread_in_process(events->trace, tid, pid);
	if (strcmp(phase, "P") == 0 && member(event, "sf"))
		add_sample(events, event, ts_ns, pid, tid);
	snprintf(pid_text, sizeof(pid_text), "%" PRId32, pid);
	if (microseconds(member(event, "dur"), &duration_ns))
		snprintf(duration_text, sizeof(duration_text), "%" PRIu64, duration_ns);
	import_chrome(
		events->import, ts_ns, tid,
		(struct span[CHROME_VALUES]){
			[CHROME_PH] = span_of(phase),
			[CHROME_NAME] = text_or_none(member_text(event, "name")),
			[CHROME_CAT] = text_or_none(member_text(event, "cat")),
			[CHROME_ID] = text_or_none(async_id(event)),
			[CHROME_SCOPE] = text_or_none(member_text(event, "s")),
			[CHROME_ARGS] = text_or_none(args ? json_compact(args) : NULL),
			[CHROME_TRACK] = text_or_none(member_text(event, "track")),
			[CHROME_PID] = span_of(pid_text),
			[CHROME_DURATION] = text_or_none(*duration_text ? duration_text : NULL),
			[CHROME_JSON] = span_of(json_compact(event)) });
}

/* NULL, and counted, unless it is an object. */
static struct json_object *parse(struct chrome_events *events, struct span json)
{
	CLEANUP(json_object_putp) struct json_object *object = NULL;

	json_tokener_reset(events->tokener);
	object = json_tokener_parse_ex(events->tokener, json.data, (int)json.length);
	if (json_object_is_type(object, json_type_object))
		return TAKE(object);
	events->odd_events++;
	return NULL;
}

void chrome_events_add(struct chrome_events *events, struct span json)
{
	CLEANUP(json_object_putp) struct json_object *event = parse(events, json);

	/* Old writers close the array with an empty event. Ours restate some of their text. */
	if (event && json_object_object_length(event) && !member(event, "ringtap_restated"))
		add_event(events, event);
}

void chrome_events_add_sample(struct chrome_events *events, struct span json)
{
	CLEANUP(json_object_putp) struct json_object *sample = parse(events, json);
	uint64_t ts_ns;

	if (sample && microseconds(member(sample, "ts"), &ts_ns))
		add_sample(events, sample, ts_ns,
			   task_id(events->trace, member(sample, "pid"), true),
			   task_id(events->trace, member(sample, "tid"), false));
	else if (sample)
		events->odd_events++;
}

void chrome_events_add_frame(struct chrome_events *events, struct span id, struct span json)
{
	CLEANUP(json_object_putp) struct json_object *object = parse(events, json);
	const char *parent = member_text(object, "parent");
	struct trace *trace = events->trace;
	const struct stack_frame frame = {
		trace_intern(trace, span_of(member_text(object, "name") ?: "")),
		trace_intern(trace, span_of(member_text(object, "category") ?: "[unknown]")),
		parent ? trace_intern(trace, span_of(parent)) : NULL,
	};

	if (object && g_hash_table_size(events->frames) < LIMIT_SYMBOLS)
		g_hash_table_insert(events->frames, (char *)trace_intern(trace, id),
				    g_memdup2(&frame, sizeof(frame)));
}

static void import_sample(const struct chrome_events *events, struct stack_import *stacks,
			  const struct waiting_sample *waiting)
{
	const struct listed_thread *thread = trace_find_thread(events->trace, waiting->tid, 0);
	struct imported_sample sample = { waiting->ts_ns, waiting->cpu, waiting->tid,
					  waiting->pid
						  ?: thread && thread->tgid ? thread->tgid
									    : waiting->tid };

	for (const struct stack_frame *frame = g_hash_table_lookup(events->frames, waiting->frame);
	     frame && sample.user_depth < MAX_STACK_DEPTH;
	     frame = g_hash_table_lookup(events->frames, frame->parent)) {
		const uint32_t file = stack_import_file(
			stacks, &(struct imported_file){ span_of(frame->module), "" });

		imported_sample_push(&sample, false,
				     stack_import_function(stacks, file, span_of(frame->name)));
	}
	stack_import_sample(stacks, &sample);
}

int chrome_events_finish(struct chrome_events *events, struct error *err)
{
	struct trace *trace = events->trace;
	struct stack_import *stacks = stack_import_new(trace, events->import);

	for (guint i = 0; i < events->samples->len; i++)
		import_sample(events, stacks,
			      &g_array_index(events->samples, struct waiting_sample, i));
	stack_import_finish(stacks, 0, "", "");
	stack_import_free(stacks);
	trace->info.odd_lines += events->odd_events;
	if (events->odd_events) {
		trace_warn(trace,
			   "skipped %" PRIu64 " of its JSON events, damaged or without ph or ts",
			   events->odd_events);
		trace_add_unplaced_gap(trace, 0, GAP_DAMAGE);
	}
	return import_finish(events->import, err);
}

struct chrome_events *chrome_events_new(struct trace *trace)
{
	struct chrome_events *events = g_new(struct chrome_events, 1);

	*events = (struct chrome_events){
		trace,
		import_new(trace),
		json_tokener_new_ex(LIMIT_JSON_DEPTH),
		g_hash_table_new_full(NULL, NULL, NULL, g_free),
		g_array_new(FALSE, FALSE, sizeof(struct waiting_sample)),
	};
	return events;
}

void chrome_events_free(struct chrome_events *events)
{
	if (!events)
		return;
	json_tokener_free(events->tokener);
	g_hash_table_unref(events->frames);
	g_array_unref(events->samples);
	g_free(events);
}
