#include "analysis/query/forest.h"

#include "analysis/model/args.h"

void forest_add(struct forest *forest, struct node node, struct json_object *args)
{
	node.category = g_string_chunk_insert_const(forest->strings, node.category);
	node.name = g_string_chunk_insert_const(forest->strings, node.name);
	if (node.id)
		node.id = g_string_chunk_insert(forest->strings, node.id);
	if (args)
		node.args = g_string_chunk_insert(forest->strings, json_compact(args));
	json_object_put(args);
	g_array_append_val(forest->nodes, node);
}

/*
 * Where times are equal, the order of markers tells what is inside what. That says nothing of
 * Chrome's events, or of the start of a span that one marker gives whole: there the longer slice is
 * the parent.
 */
static void on_slice(void *context, const struct slice *slice)
{
	const bool is_chrome = slice->origin == ORIGIN_CHROME;
	const bool is_whole = slice->kind == SLICE_THREAD && slice->origin == ORIGIN_MARKER;
	const struct node node = {
		.start_ns = slice->start_ns,
		.end_ns = slice->end_ns,
		.thread = slice->thread,
		.category = slice->category,
		.name = slice->name,
		.id = slice->id,
		.unfinished = slice->unfinished,
		.on_thread = slice->kind == SLICE_THREAD ||
			     (slice->kind == SLICE_INSTANT && !slice->track),
		.can_contain = slice->kind == SLICE_THREAD,
		.begin_order = is_chrome || is_whole ? 0 : slice->begin_order,
		.end_order = is_chrome ? UINT64_MAX : slice->end_order,
		.arrival = slice->begin_order,
	};
	struct json_object *args = slice->args ? json_object_get(slice->args) : NULL;

	if (slice->track && !args) {
		args = json_object_new_object();
		json_set_text(args, "track", slice->track);
	}
	forest_add(context, node, args);
}

static void on_gpu_job(void *context, const struct gpu_job *job)
{
	forest_add(context,
		   (struct node){ job->start_ns, job->end_ns, job->submitter, "gpu",
				  .name = job->queue },
		   gpu_job_args(job));
}

static int compare_ends(const struct node *a, const struct node *b)
{
	return COMPARE(a->end_ns, b->end_ns) ?: COMPARE(a->end_order, b->end_order);
}

static int compare_threads(const struct thread *a, const struct thread *b)
{
	return COMPARE(thread_pid(a), thread_pid(b)) ?: COMPARE(a->process->created_ns, b->process->created_ns) ?:
		       COMPARE(a->tid, b->tid) ?: COMPARE(a->index, b->index);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	if (a->on_thread != b->on_thread)
		return a->on_thread ? -1 : 1;
	if (a->on_thread && a->thread != b->thread)
		return compare_threads(a->thread, b->thread);
	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	if (a->begin_order != b->begin_order)
		return COMPARE(a->begin_order, b->begin_order);
	return compare_ends(b, a) ?: COMPARE(a->arrival, b->arrival);
}

/* A node's parent is the node before it, or an ancestor of that. */
static void link_parents(GArray *nodes)
{
	for (size_t i = 1; i < nodes->len; i++) {
		struct node *node = &g_array_index(nodes, struct node, i);
		const struct node *parent = node - 1;

		if (!node->on_thread || parent->thread != node->thread)
			continue;
		while (parent && (!parent->can_contain || compare_ends(node, parent) > 0))
			parent = parent->parent;
		node->parent = parent;
		node->depth = parent ? parent->depth + 1 : 0;
	}
}

int forest_build(struct forest *forest, struct trace *trace, const char *category,
		 struct error *err)
{
	const struct model_sink slices = { forest, .slice = on_slice, .gpu_job = on_gpu_job };
	const struct model_sink facts = facts_sink(forest, category);

	forest->nodes = g_array_new(false, false, sizeof(struct node));
	forest->strings = g_string_chunk_new(1 << 16);
	forest->model = model_new(trace, &slices);
	model_add_sink(forest->model, &facts);
	if (model_run(forest->model, err) < 0)
		return error_result(err);
	g_array_sort(forest->nodes, compare_nodes);
	link_parents(forest->nodes);
	return 0;
}

void forest_deinit(struct forest *forest)
{
	g_clear_pointer(&forest->nodes, g_array_unref);
	g_clear_pointer(&forest->strings, g_string_chunk_free);
	g_clear_pointer(&forest->model, model_free);
}
