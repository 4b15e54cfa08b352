#include "analysis/samples/samples.h"

#include <glib.h>
#include <limits.h>

#include "analysis/read/trace.h"
#include "analysis/samples/functions.h"

enum {
	MAX_NAME_BYTES = 64,
	MAX_COUNTERS = 256,
};

struct counter_totals {
	char *name;
	GHashTable *by_cpu; /* of uint64_t */
};

struct samples {
	struct samples_sink sink;
	const struct event_type *sample, *sampling, *mapping, *perf_counter;
	const struct field *tgid, *kernel_stack, *user_stack, *event, *counter_name, *count,
		*interval_ns;
	struct functions *functions;
	GPtrArray *stacks;
	GHashTable *stack_set;
	struct counter_totals counters[MAX_COUNTERS];
	uint32_t counter_count;
	struct samples_summary summary;
	char source[MAX_NAME_BYTES];
};

static guint stack_hash(const void *pointer)
{
	const struct call_stack *stack = pointer;

	return (stack->caller ? stack->caller->index + 1 : 0) * 0x9e3779b1u +
	       stack->function->index;
}

static gboolean stack_equal(const void *left, const void *right)
{
	const struct call_stack *a = left, *b = right;

	return a->caller == b->caller && a->function == b->function &&
	       a->is_inlined == b->is_inlined;
}

static const struct field *field_of(const struct event_type *type, const char *name)
{
	return type ? event_type_field(type, name) : NULL;
}

struct samples *samples_new(struct trace *trace, const char *symfs, const struct samples_sink *sink)
{
	struct samples *samples = g_new0(struct samples, 1);

	trace_survey(trace);
	samples->sink = *sink;
	samples->sample = trace_own_type(trace, RINGTAP_SAMPLE);
	samples->sampling = trace_own_type(trace, RINGTAP_SAMPLING);
	samples->mapping = trace_own_type(trace, RINGTAP_MAPPING);
	samples->perf_counter = trace_own_type(trace, RINGTAP_PERF_COUNTER);
	samples->tgid = field_of(samples->sample, "tgid");
	samples->kernel_stack = field_of(samples->sample, "kernel_stack");
	samples->user_stack = field_of(samples->sample, "user_stack");
	samples->event = field_of(samples->sample, "event");
	samples->counter_name = field_of(samples->perf_counter, "name");
	samples->count = field_of(samples->perf_counter, "count");
	samples->interval_ns = field_of(samples->perf_counter, "interval_ns");
	samples->functions = functions_new(trace, symfs);
	samples->stacks = g_ptr_array_new_with_free_func(g_free);
	samples->stack_set = g_hash_table_new(stack_hash, stack_equal);
	samples->summary.source = samples->source;
	return samples;
}

void samples_free(struct samples *samples)
{
	if (!samples)
		return;
	for (uint32_t i = 0; i < samples->counter_count; i++) {
		g_free(samples->counters[i].name);
		g_hash_table_unref(samples->counters[i].by_cpu);
	}
	g_hash_table_unref(samples->stack_set);
	g_ptr_array_unref(samples->stacks);
	functions_free(samples->functions);
	g_free(samples);
}

static const struct call_stack *push_frame(struct samples *samples, const struct call_stack *caller,
					   const struct code_function *function, bool is_inlined)
{
	const struct call_stack wanted = {
		.index = samples->stacks->len,
		.depth = caller ? caller->depth + 1 : 1,
		.function = function,
		.caller = caller,
		.is_inlined = is_inlined,
	};
	struct call_stack *stack = g_hash_table_lookup(samples->stack_set, &wanted);

	if (!stack) {
		stack = g_memdup2(&wanted, sizeof(wanted));
		g_ptr_array_add(samples->stacks, stack);
		g_hash_table_add(samples->stack_set, stack);
	}
	return stack;
}

static size_t stack_depth(const struct event *event, const struct field *field)
{
	return MIN(event_array_length(event, field), MAX_STACK_DEPTH);
}

static const struct call_stack *intern_stack(struct samples *samples, const struct event *event,
					     const struct user_stack *user)
{
	struct functions *functions = samples->functions;
	const struct call_stack *stack = NULL;

	for (size_t i = user->depth; i-- > 0;) {
		const struct code_function *const *found =
			functions_find_user(functions, user->frames[i]);

		for (size_t n = 0; found[n]; n++)
			stack = push_frame(samples, stack, found[n], n > 0);
	}
	for (size_t i = stack_depth(event, samples->kernel_stack); i-- > 0;) {
		const uint64_t address = event_array_item(event, samples->kernel_stack, i);

		stack = push_frame(samples, stack, functions_find_kernel(functions, address),
				   false);
	}
	return stack ?: push_frame(samples, NULL, *functions_find_user(functions, 0), false);
}

static void read_sample(struct samples *samples, const struct event *event)
{
	struct sample sample = {
		.ts_ns = event->ts_ns,
		.cpu = event->cpu,
		.pid = (int32_t)event_int(event, samples->tgid),
		.tid = event->tid,
		.event = event_string(event, samples->event),
	};
	const size_t depth = stack_depth(event, samples->user_stack);
	uint64_t frames[MAX_STACK_DEPTH];
	struct user_stack user;

	for (size_t i = 0; i < depth; i++)
		frames[i] = event_array_item(event, samples->user_stack, i);
	user_stack_decode(&user, frames, depth * sizeof(*frames));

	samples->summary.samples++;
	samples->summary.user_stacks += user.depth > 0;
	samples->summary.cut_short += user.cut_short;
	samples->summary.not_unwound += user.was_not_unwound;
	if (!samples->sink.sample)
		return;

	sample.stack = intern_stack(samples, event, &user);
	sample.cut_short = user.cut_short;
	sample.was_not_unwound = user.was_not_unwound;
	samples->summary.unnamed += !sample.stack->function->named;
	samples->sink.sample(samples->sink.context, &sample);
}

static struct counter_totals *find_counter(struct samples *samples, const char *name)
{
	struct counter_totals *counter = samples->counters;

	for (; counter < samples->counters + samples->counter_count; counter++)
		if (strcmp(counter->name, name) == 0)
			return counter;
	if (samples->counter_count == MAX_COUNTERS)
		return NULL;
	samples->counter_count++;
	counter->name = g_strdup(name);
	counter->by_cpu = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return counter;
}

static void read_count(struct samples *samples, const struct event *event)
{
	char name[MAX_NAME_BYTES];
	struct counter_totals *counter;
	const uint64_t interval_ns = MIN(event_uint(event, samples->interval_ns), event->ts_ns);
	const uint64_t count = event_uint(event, samples->count);
	uint64_t *total;

	event_copy_string(event, samples->counter_name, name, sizeof(name));
	counter = interval_ns ? find_counter(samples, name) : NULL;
	if (!counter)
		return;
	total = g_hash_table_lookup(counter->by_cpu, GUINT_TO_POINTER(event->cpu));
	if (!total) {
		total = g_new0(uint64_t, 1);
		g_hash_table_insert(counter->by_cpu, GUINT_TO_POINTER(event->cpu), total);
	}
	*total += count;
	samples->sink.count(samples->sink.context,
			    &(struct perf_count){
				    .start_ns = event->ts_ns - interval_ns,
				    .end_ns = event->ts_ns,
				    .cpu = event->cpu,
				    .index = counter - samples->counters,
				    .name = counter->name,
				    .unit = g_str_has_suffix(name, "-clock") ? "ns" : "",
				    .count = count,
				    .total = *total,
			    });
}

static void read_sampling(struct samples *samples, const struct event *event)
{
	char boot_id[BOOT_ID_LENGTH + 1];

	samples->summary.hz = event_uint(event, field_of(event->type, "hz"));
	event_copy_string(event, field_of(event->type, "source"), samples->source,
			  sizeof(samples->source));
	event_copy_string(event, field_of(event->type, "boot_id"), boot_id, sizeof(boot_id));
	functions_set_boot_id(samples->functions, boot_id);
}

static void read_mapping(struct samples *samples, const struct event *event)
{
	const struct event_type *type = event->type;
	const uint64_t id = event_uint(event, field_of(type, "id"));
	char path[PATH_MAX];
	struct mapped_file file = {
		.path = event_copy_string(event, field_of(type, "path"), path, sizeof(path)),
		.inode = event_uint(event, field_of(type, "inode")),
		.seen_realtime_ns = event_uint(event, field_of(type, "seen_realtime_ns")),
		.tgid = event_uint(event, field_of(type, "tgid")),
	};

	event_copy_string(event, field_of(type, "build_id"), file.build_id, sizeof(file.build_id));
	if (id <= MAX_MAPPING_ID)
		functions_add_mapping(samples->functions, id, &file);
}

bool samples_feed(struct samples *samples, const struct event *event)
{
	if (event->type == samples->sample)
		read_sample(samples, event);
	else if (event->type == samples->perf_counter && samples->sink.count)
		read_count(samples, event);
	else if (event->type == samples->mapping)
		read_mapping(samples, event);
	else if (event->type == samples->sampling)
		read_sampling(samples, event);
	else
		return event->type == samples->perf_counter;
	return true;
}

int samples_run(struct samples *samples, struct trace *trace, struct error *err)
{
	const struct event *event;
	int result;

	while ((result = trace_next(trace, &event, err)) > 0)
		samples_feed(samples, event);
	return result;
}

const struct samples_summary *samples_summary(const struct samples *samples)
{
	return &samples->summary;
}

size_t samples_function_count(const struct samples *samples)
{
	return functions_count(samples->functions);
}

const struct code_function *samples_function_at(const struct samples *samples, size_t index)
{
	return functions_at(samples->functions, index);
}

size_t samples_stack_count(const struct samples *samples)
{
	return samples->stacks->len;
}

const struct call_stack *samples_stack_at(const struct samples *samples, size_t index)
{
	return samples->stacks->pdata[index];
}
