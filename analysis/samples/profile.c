#include "analysis/samples/profile.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "analysis/read/gap.h"
#include "common/trace/stack.h"
#include "common/util/scan.h"
#include "common/util/units.h"

enum {
	MAX_FILE_WARNINGS = 4,
	MAX_GAP_WARNINGS = 4,
	MAX_LISTED_EVENTS = 32,
};

struct builder {
	struct profile *profile;
	struct trace *trace;
	const struct profile_options *options;
	GHashTable *threads; /* the node that each one's stacks hang from, or NULL if unselected */
	GHashTable *nodes;
};

static guint node_hash(const void *pointer)
{
	const struct profile_node *node = pointer;

	return g_direct_hash(node->parent) * 0x9e3779b1u +
	       (node->function ? node->function->index : g_str_hash(node->name));
}

static gboolean node_equal(const void *left, const void *right)
{
	const struct profile_node *a = left, *b = right;

	return a->parent == b->parent && a->function == b->function &&
	       (a->function || strcmp(a->name, b->name) == 0);
}

static void node_free(void *pointer)
{
	struct profile_node *node = pointer;

	if (node->children)
		g_ptr_array_unref(node->children);
	if (!node->function)
		g_free((char *)node->name);
	g_free(node);
}

static struct profile_node *child_of(struct builder *builder, struct profile_node *parent,
				     const char *name, const struct code_function *function)
{
	const struct profile_node wanted = { .name = name, .function = function, .parent = parent };
	struct profile_node *node = g_hash_table_lookup(builder->nodes, &wanted);

	if (node)
		return node;
	node = g_memdup2(&wanted, sizeof(wanted));
	if (!function)
		node->name = g_strdup(name);
	if (!parent->children)
		parent->children = g_ptr_array_new_with_free_func(node_free);
	g_ptr_array_add(parent->children, node);
	g_hash_table_add(builder->nodes, node);
	return node;
}

static char *thread_name(const struct trace *trace, int32_t tid, uint64_t ts_ns)
{
	const struct listed_thread *thread = trace_find_thread(trace, tid, ts_ns);

	return thread && *thread->comm ? g_strdup(thread->comm)
				       : g_strdup_printf("[%" PRId32 "]", tid);
}

static bool lists(const GArray *ids, int32_t id)
{
	for (guint i = 0; i < ids->len; i++)
		if (g_array_index(ids, int32_t, i) == id)
			return true;
	return false;
}

/* The kernel keeps 15 bytes of a name, and users type all of it. */
static bool matches(char *const *patterns, const char *name)
{
	const size_t kept_bytes = 15;

	for (; patterns && *patterns; patterns++)
		if (strncmp(*patterns, name, strlen(name) == kept_bytes ? kept_bytes : SIZE_MAX) ==
			    0 ||
		    fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

static struct profile_node *select_thread(struct builder *builder, const struct sample *sample)
{
	const struct profile_options *options = builder->options;
	const bool all = !options->pids->len && !options->tids->len && !options->processes &&
			 !options->threads;
	g_autofree char *process = thread_name(builder->trace, sample->pid, sample->ts_ns);
	g_autofree char *thread = thread_name(builder->trace, sample->tid, sample->ts_ns);
	struct profile_node *node;

	if (!all && !lists(options->pids, sample->pid) && !lists(options->tids, sample->tid) &&
	    !matches(options->processes, process) && !matches(options->threads, thread))
		return NULL;
	node = child_of(builder, &builder->profile->root, process, NULL);
	if (options->per_thread) {
		g_autofree char *label = g_strdup_printf("%s-%" PRId32, thread, sample->tid);

		node = child_of(builder, node, label, NULL);
	}
	return node;
}

static struct profile_node *add_stack(struct builder *builder, struct profile_node *base,
				      const struct call_stack *stack)
{
	struct profile_node *caller =
		stack->caller ? add_stack(builder, base, stack->caller) : base;

	return child_of(builder, caller, stack->function->name, stack->function);
}

/* perf may add modifiers, as in "cycles:pp". */
static bool is_of_event(struct span event, const char *wanted)
{
	return scan_literal(&event, wanted) && (!event.length || *event.data == ':');
}

static void note_event(struct builder *builder, struct span event)
{
	GPtrArray *events = builder->profile->events;

	for (guint i = 0; i < events->len; i++)
		if (span_is(event, events->pdata[i]))
			return;
	if (event.length && events->len < MAX_LISTED_EVENTS)
		g_ptr_array_add(events, g_strndup(event.data, event.length));
}

/* As in perf, that goes to the function that holds the code. */
static void count_self(struct profile *profile, const struct call_stack *stack)
{
	while (stack->is_inlined && stack->caller)
		stack = stack->caller;
	g_array_set_size(profile->rows, samples_function_count(profile->samples));
	g_array_index(profile->rows, struct profile_row, stack->function->index).self++;
}

static void on_sample(void *context, const struct sample *sample)
{
	struct builder *builder = context;
	struct profile *profile = builder->profile;
	const struct call_stack *outermost = sample->stack;
	const struct listed_thread *thread =
		trace_find_thread(builder->trace, sample->tid, sample->ts_ns);
	struct profile_node *node;

	note_event(builder, sample->event);
	if (builder->options->event && !is_of_event(sample->event, builder->options->event))
		return;
	if (!g_hash_table_lookup_extended(builder->threads, thread, NULL, (void **)&node)) {
		node = select_thread(builder, sample);
		if (thread)
			g_hash_table_insert(builder->threads, (void *)thread, node);
	}
	if (!node)
		return;

	if (!profile->root.total)
		profile->start_ns = sample->ts_ns;
	profile->end_ns = sample->ts_ns;
	while (outermost->caller)
		outermost = outermost->caller;
	profile->user_stacks += !outermost->function->module->kernel;
	count_self(profile, sample->stack);
	profile->cut_short += sample->cut_short;
	profile->not_unwound += sample->was_not_unwound;

	node = add_stack(builder, node, sample->stack);
	node->self++;
	for (; node; node = node->parent)
		node->total++;
}

static int compare_nodes(const void *left, const void *right)
{
	return strcmp((*(struct profile_node **)left)->name,
		      (*(struct profile_node **)right)->name);
}

/* `open` counts each function's frames above the node, so that recursion is counted once. */
static void add_up(struct profile *profile, struct profile_node *node, uint32_t depth,
		   uint32_t *open)
{
	const struct code_function *function = node->function;

	profile->depth = MAX(profile->depth, depth);
	if (function) {
		struct profile_row *row =
			&g_array_index(profile->rows, struct profile_row, function->index);

		row->function = function;
		if (open[function->index]++ == 0)
			row->total += node->total;
	}
	if (node->children)
		g_ptr_array_sort(node->children, compare_nodes);
	for (guint i = 0; node->children && i < node->children->len; i++)
		add_up(profile, node->children->pdata[i], depth + 1, open);
	if (function)
		open[function->index]--;
}

static int compare_rows(const void *left, const void *right)
{
	const struct profile_row *a = left, *b = right;

	if (a->self != b->self)
		return a->self < b->self ? 1 : -1;
	return (a->total < b->total) - (a->total > b->total);
}

static void make_rows(struct profile *profile)
{
	const size_t count = samples_function_count(profile->samples);
	g_autofree uint32_t *open = g_new0(uint32_t, count + 1);
	guint used = 0;

	g_array_set_size(profile->rows, count);
	add_up(profile, &profile->root, 0, open);
	g_array_sort(profile->rows, compare_rows);
	while (used < count && g_array_index(profile->rows, struct profile_row, used).total)
		used++;
	g_array_set_size(profile->rows, used);
}

static void make_warnings(struct profile *profile)
{
	const char *cut_short =
		stacks_warning(profile->user_stacks, profile->cut_short, profile->not_unwound);
	g_autofree uint64_t *unnamed =
		g_new0(uint64_t, samples_function_count(profile->samples) + 1);
	guint files = 0;

	if (cut_short)
		g_ptr_array_add(profile->warnings, g_strdup(cut_short));
	for (guint i = 0; i < profile->rows->len; i++) {
		const struct profile_row *row =
			&g_array_index(profile->rows, struct profile_row, i);

		unnamed[row->function->module->index] += row->function->named ? 0 : row->self;
	}
	for (guint i = 0; i < profile->rows->len && files < MAX_FILE_WARNINGS; i++) {
		const struct code_module *module =
			g_array_index(profile->rows, struct profile_row, i).function->module;
		const double percent =
			profile_percent(profile, TAKE_VALUE(unnamed[module->index], 0));

		if (*module->path != '/' || percent < 1)
			continue;
		files++;
		g_ptr_array_add(profile->warnings,
				g_strdup_printf("%.0f%% of the samples have no name: %s %s; give "
						"--symfs a folder that has it or its debug file, "
						"or set DEBUGINFOD_URLS",
						percent, module->path,
						module->fault ?: "has no symbols for them"));
	}
}

static void count_gap(struct profile *profile, const struct event *gap)
{
	const uint64_t start_ns = event_uint(gap, event_type_field(gap->type, "start_ns"));
	const uint64_t end_ns = event_uint(gap, event_type_field(gap->type, "end_ns"));
	char reason[256];

	if (!span_is(event_string(gap, event_type_field(gap->type, "source")), "samples") ||
	    profile->gaps++ >= MAX_GAP_WARNINGS)
		return;
	event_copy_string(gap, event_type_field(gap->type, "reason"), reason, sizeof(reason));
	g_ptr_array_add(profile->warnings,
			g_strdup_printf("samples are missing for %s: %s",
					format_time_ns(end_ns - MIN(start_ns, end_ns)).text,
					reason));
}

static void count_loss(struct profile *profile, const struct trace *trace,
		       const struct event *event, const struct event_type *gap)
{
	if (event->after_loss && strcmp(trace_info(trace)->buffers[event->buffer], "samples") == 0)
		profile->lost += event->lost;
	if (event->type == gap)
		count_gap(profile, event);
}

/* Damage to the file may have taken samples too. */
static void count_damage(struct profile *profile, const struct trace *trace)
{
	struct gap gap;

	for (size_t position = 0; trace_next_gap(trace, &position, &gap);) {
		const bool is_of_samples = strcmp(gap.buffer, "samples") == 0;

		if (is_of_samples && gap.lost)
			profile->lost += gap.lost;
		else
			profile->gaps += gap.cpu == GAP_ALL_CPUS || is_of_samples;
	}
}

int profile_new(struct trace *trace, const struct profile_options *options,
		struct profile **profile_out, struct error *err)
{
	CLEANUP(profile_freep) struct profile *profile = g_new0(struct profile, 1);
	g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) nodes = g_hash_table_new(node_hash, node_equal);
	struct builder builder = { profile, trace, options, threads, nodes };
	const struct event_type *gap = trace_own_type(trace, RINGTAP_GAP);
	const struct event *event;
	int result;

	profile->root.name = "all";
	profile->rows = g_array_new(false, true, sizeof(struct profile_row));
	profile->warnings = g_ptr_array_new_with_free_func(g_free);
	profile->events = g_ptr_array_new_with_free_func(g_free);
	profile->samples = samples_new(trace, options->symfs,
				       &(struct samples_sink){ &builder, .sample = on_sample });
	while ((result = trace_next(trace, &event, err)) > 0) {
		samples_feed(profile->samples, event);
		count_loss(profile, trace, event, gap);
	}
	if (result < 0)
		return result;
	count_damage(profile, trace);
	make_rows(profile);
	make_warnings(profile);
	*profile_out = TAKE(profile);
	return 0;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	if (profile->root.children)
		g_ptr_array_unref(profile->root.children);
	g_array_unref(profile->rows);
	g_ptr_array_unref(profile->warnings);
	g_ptr_array_unref(profile->events);
	samples_free(profile->samples);
	g_free(profile);
}
