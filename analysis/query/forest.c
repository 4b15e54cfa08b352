#include "analysis/query/forest.h"

#include "analysis/model/args.h"
#include "analysis/read/bytes/sorter.h"

struct forest {
	struct model *model;
	struct window window;
	struct sorter *nodes;
};

#define TEXTS_OF(node)                                                                             \
	{                                                                                          \
		&(node)->category, &(node)->name, &(node)->id, &(node)->args                       \
	}

/* A record is the node, followed by those of its texts that are not NULL. */
static void store(struct sorter *sorter, uint64_t key, const struct node *node)
{
	const char *const *const texts[] = TEXTS_OF(node);
	size_t size = sizeof(*node);
	char *at;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
	at = mempcpy(sorter_add(sorter, (struct sorted_record){ key, size }), node, sizeof(*node));
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		at = *texts[i] ? stpcpy(at, *texts[i]) + 1 : at;
}

/* For g_free(). */
static struct node *load(const struct sorted_record *record)
{
	struct node *node = g_memdup2(record + 1, record->size);
	const char **const texts[] = TEXTS_OF(node);
	const char *at = (const char *)(node + 1);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (*texts[i])
			at = strchr(*texts[i] = at, '\0') + 1;
	node->parent = NULL;
	return node;
}

bool forest_takes(const struct forest *forest, uint64_t start_ns, uint64_t end_ns)
{
	return end_ns >= forest->window.from_ns && start_ns < forest->window.to_ns;
}

void forest_add(struct forest *forest, struct node node, struct json_object *args)
{
	if (forest_takes(forest, node.start_ns, node.end_ns)) {
		node.args = args ? json_compact(args) : NULL;
		store(forest->nodes, node.start_ns, &node);
	}
	json_object_put(args);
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

/* Of those that start together. */
static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = *(const struct node *const *)left,
			  *b = *(const struct node *const *)right;

	if (a->on_thread != b->on_thread)
		return a->on_thread ? -1 : 1;
	if (a->on_thread && a->thread != b->thread)
		return compare_threads(a->thread, b->thread);
	if (a->begin_order != b->begin_order)
		return COMPARE(a->begin_order, b->begin_order);
	return compare_ends(b, a) ?: COMPARE(a->arrival, b->arrival);
}

int forest_build(struct trace *trace, const char *category, struct window window,
		 struct forest **out, struct error *err)
{
	struct forest *forest = *out = g_new(struct forest, 1);
	const struct model_sink slices = { forest, .slice = on_slice, .gpu_job = on_gpu_job };
	const struct model_sink facts = facts_sink(forest, category);

	*forest = (struct forest){ model_new(trace, &slices), window, sorter_new() };
	model_add_sink(forest->model, &facts);
	return model_run(forest->model, err) < 0 ? error_result(err)
						 : sorter_finish(forest->nodes, err);
}

void forest_free(struct forest *forest)
{
	if (!forest)
		return;
	sorter_free(forest->nodes);
	model_free(forest->model);
	g_free(forest);
}

struct walk {
	node_filter *wants;
	node_visitor *visit;
	void *context;
	GPtrArray *together; /* nodes of one start */
	GPtrArray *chains; /* by thread: its latest node that can contain, which owns its parents */
	/* For BY_THREAD. */
	struct sorter *wanted;
	uint32_t *ranks;
};

static void chain_free(void *innermost)
{
	for (struct node *node = innermost; node;)
		g_free(TAKE_VALUE(node, node->parent));
}

static void walk_deinit(struct walk *walk)
{
	g_ptr_array_unref(walk->together);
	g_ptr_array_unref(walk->chains);
	sorter_free(walk->wanted);
	g_free(walk->ranks);
}

/* A node's parent is the container before it, or an ancestor of that. */
static void take_node(struct walk *walk, struct node *node)
{
	struct node **chain =
		node->on_thread ? (struct node **)&walk->chains->pdata[node->thread->index] : NULL;

	while (chain && *chain && compare_ends(node, *chain) > 0)
		g_free(TAKE_VALUE(*chain, (*chain)->parent));
	node->parent = chain ? *chain : NULL;
	node->depth = node->parent ? node->parent->depth + 1 : 0;

	const bool is_wanted = walk->wants(walk->context, node);

	if (is_wanted && walk->wanted)
		store(walk->wanted, chain ? walk->ranks[node->thread->index] : UINT32_MAX, node);
	else if (is_wanted)
		walk->visit(walk->context, node);
	if (chain && node->can_contain)
		*chain = node;
	else
		g_free(node);
}

static void take_together(struct walk *walk)
{
	g_ptr_array_sort(walk->together, compare_nodes);
	for (guint i = 0; i < walk->together->len; i++)
		take_node(walk, walk->together->pdata[i]);
	g_ptr_array_set_size(walk->together, 0);
}

static int compare_thread_pointers(const void *a, const void *b)
{
	return compare_threads(*(const struct thread *const *)a, *(const struct thread *const *)b);
}

static uint32_t *rank_threads(const struct model *model)
{
	g_autoptr(GPtrArray) threads = g_ptr_array_new();
	uint32_t *ranks = g_new(uint32_t, model_thread_count(model) + 1);

	for (size_t i = 0; i < model_thread_count(model); i++)
		g_ptr_array_add(threads, (void *)model_thread_at(model, i));
	g_ptr_array_sort(threads, compare_thread_pointers);
	for (guint i = 0; i < threads->len; i++)
		ranks[((const struct thread *)threads->pdata[i])->index] = i;
	return ranks;
}

static int visit_wanted(const struct walk *walk, struct error *err)
{
	const struct sorted_record *record;
	int result = sorter_finish(walk->wanted, err);

	if (result == 0)
		sorter_rewind(walk->wanted);
	while (result >= 0 && (result = sorter_next(walk->wanted, &record, err)) > 0) {
		g_autofree struct node *node = load(record);

		walk->visit(walk->context, node);
	}
	return result;
}

int forest_walk(struct forest *forest, node_filter *wants, enum node_order order,
		node_visitor *visit, void *context, struct error *err)
{
	CLEANUP(walk_deinit)
	struct walk walk = { wants, visit, context, g_ptr_array_new(),
			     g_ptr_array_new_with_free_func(chain_free) };
	const struct sorted_record *record;
	uint64_t start_ns = 0;
	int result;

	g_ptr_array_set_size(walk.chains, (int)model_thread_count(forest->model));
	if (order == BY_THREAD) {
		walk.wanted = sorter_new();
		walk.ranks = rank_threads(forest->model);
	}
	sorter_rewind(forest->nodes);
	while ((result = sorter_next(forest->nodes, &record, err)) > 0) {
		if (TAKE_VALUE(start_ns, record->ts_ns) != record->ts_ns)
			take_together(&walk);
		g_ptr_array_add(walk.together, load(record));
	}
	take_together(&walk);
	return result == 0 && walk.wanted ? visit_wanted(&walk, err) : result;
}
