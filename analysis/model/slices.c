#include "analysis/model/slices.h"

#include <json-c/json.h>

#include "common/util/units.h"

/* Past these, open slices end as unfinished, so that ends which never come cannot fill memory. */
#define MAX_DEPTH 500
#define MAX_ASYNC_BYTES (16 * MIB)

struct open_slice {
	struct slice slice;
	struct open_slice *outer; /* on the same thread, or of the same key */
	/* Of an asynchronous one. */
	struct open_slice *inner;
	const char *key;
	GList link;
	size_t size; /* with the strings that follow this struct */
};

struct slice_stack {
	struct open_slice *innermost;
	unsigned int depth;
	uint64_t latest_ns; /* of a beginning or an end */
	bool listed;        /* in slices.listed */
};

struct slices {
	GPtrArray *listed; /* every thread with an open slice, and some without */
	GHashTable *async; /* the innermost of each key */
	GQueue async_by_age;
	size_t async_bytes;
	uint64_t lost_order; /* the number of the event before which markers were last missing */
};

static struct open_slice *open_slice_new(const struct slice *slice, const char *key)
{
	struct open_slice head = { .slice = *slice, .key = key, .size = sizeof(head) };
	const char **const strings[] = { &head.slice.category, &head.slice.name, &head.slice.id,
					 &head.slice.track, &head.key };
	struct open_slice *open;
	char *next;

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		head.size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
	open = g_malloc(head.size);
	next = (char *)open + sizeof(head);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		char *copy = next;

		if (!*strings[i])
			continue;
		next = stpcpy(copy, *strings[i]) + 1;
		*strings[i] = copy;
	}
	if (slice->args)
		json_object_get(slice->args);
	*open = head;
	return open;
}

static void open_slice_free(struct open_slice *open)
{
	json_object_put(open->slice.args);
	g_free(open);
}

static void open_slice_end(struct model *model, struct open_slice *open, uint64_t end_ns,
			   struct json_object *args)
{
	struct slice *slice = &open->slice;

	if (args && !slice->args) {
		slice->args = json_object_get(args);
	} else if (args) {
		json_object_object_foreach(args, name, value)
			json_object_object_add(slice->args, name, json_object_get(value));
	}
	slice->end_ns = MAX(end_ns, slice->start_ns);
	slice->end_order = model->order;
	EMIT(model, slice, slice);
	open_slice_free(open);
}

struct slices *slices_new(void)
{
	struct slices *slices = g_new0(struct slices, 1);

	slices->listed = g_ptr_array_new();
	slices->async = g_hash_table_new(g_str_hash, g_str_equal);
	return slices;
}

void slices_free(struct slices *slices)
{
	while (slices->async_by_age.head)
		open_slice_free(g_queue_pop_head_link(&slices->async_by_age)->data);
	g_hash_table_unref(slices->async);
	g_ptr_array_unref(slices->listed);
	g_free(slices);
}

static struct open_slice *stack_take(struct slice_stack *stack)
{
	struct open_slice *open = stack->innermost;

	stack->innermost = open->outer;
	stack->depth--;
	return open;
}

void slice_stack_free(struct slice_stack *stack)
{
	while (stack && stack->innermost)
		open_slice_free(stack_take(stack));
	g_free(stack);
}

static void stack_abandon(struct model *model, struct slice_stack *stack)
{
	while (stack->innermost) {
		stack->innermost->slice.unfinished = true;
		open_slice_end(model, stack_take(stack), stack->latest_ns, NULL);
	}
}

void slices_push(struct model *model, struct thread_record *record, const struct slice *slice)
{
	struct open_slice *open = open_slice_new(slice, NULL);
	struct slice_stack *stack;

	if (!record->slices)
		record->slices = g_new0(struct slice_stack, 1);
	stack = record->slices;
	if (!stack->listed)
		g_ptr_array_add(model->slices->listed, record);
	stack->listed = true;
	if (stack->depth == MAX_DEPTH)
		stack_abandon(model, stack);

	open->outer = stack->innermost;
	stack->innermost = open;
	stack->depth++;
	stack->latest_ns = slice->start_ns;
	EMIT(model, slice_begin, slice);
}

static struct open_slice **find_open(struct slice_stack *stack, bool of_chrome, const char *name)
{
	for (struct open_slice **link = &stack->innermost; *link; link = &(*link)->outer)
		if (((*link)->slice.origin == ORIGIN_CHROME) == of_chrome &&
		    (!name || strcmp((*link)->slice.name, name) == 0))
			return link;
	return NULL;
}

void slices_pop(struct model *model, struct thread_record *record, const struct slice *chrome_end)
{
	struct slice_stack *stack = record->slices;
	const char *name = chrome_end && *chrome_end->name ? chrome_end->name : NULL;
	struct open_slice **link = stack ? find_open(stack, chrome_end, name) : NULL;

	/* Some writers of JSON give an end a name of its own. */
	if (stack && !link && model->info->kind != TRACE_PERFETTO)
		link = find_open(stack, chrome_end, NULL);
	if (!link)
		return;
	stack->latest_ns = model->now_ns;
	stack->depth--;
	open_slice_end(model, TAKE_VALUE(*link, (*link)->outer), model->now_ns,
		       chrome_end ? chrome_end->args : NULL);
}

/* Takes the innermost or the outermost slice of a key. */
static struct open_slice *async_take(struct slices *slices, struct open_slice *open)
{
	if (open->inner) {
		open->inner->outer = NULL;
	} else if (open->outer) {
		open->outer->inner = NULL;
		g_hash_table_replace(slices->async, (char *)open->outer->key, open->outer);
	} else {
		g_hash_table_remove(slices->async, open->key);
	}
	g_queue_unlink(&slices->async_by_age, &open->link);
	slices->async_bytes -= open->size;
	return open;
}

/* Its process is gone, or its end may have been lost. */
static bool may_have_ended(const struct model *model, const struct slice *slice)
{
	return thread_is_superseded(model, slice->thread->process) ||
	       (slice->origin != ORIGIN_CHROME && slice->begin_order < model->slices->lost_order);
}

static void abandon_async(struct model *model, struct open_slice *open)
{
	const uint64_t end_ns =
		may_have_ended(model, &open->slice) ? open->slice.start_ns : model->now_ns;

	open->slice.unfinished = true;
	open_slice_end(model, async_take(model->slices, open), end_ns, NULL);
}

static void abandon_oldest_async(struct model *model)
{
	abandon_async(model, model->slices->async_by_age.head->data);
}

/* A key may have come into use again, by a later process or in a gap. */
static struct open_slice *find_async(struct model *model, const char *key)
{
	struct open_slice *open;

	while ((open = g_hash_table_lookup(model->slices->async, key)) &&
	       may_have_ended(model, &open->slice))
		abandon_async(model, open);
	return open;
}

void slices_begin_async(struct model *model, const char *key, const struct slice *slice)
{
	struct slices *slices = model->slices;
	struct open_slice *open = open_slice_new(slice, key);

	open->outer = find_async(model, key);
	if (open->outer)
		open->outer->inner = open;
	g_hash_table_replace(slices->async, (char *)open->key, open);
	open->link.data = open;
	g_queue_push_tail_link(&slices->async_by_age, &open->link);
	slices->async_bytes += open->size;
	while (slices->async_bytes > MAX_ASYNC_BYTES)
		abandon_oldest_async(model);
}

void slices_end_async(struct model *model, const char *key, uint64_t end_ns,
		      struct json_object *args)
{
	struct open_slice *open = find_async(model, key);

	if (open)
		open_slice_end(model, async_take(model->slices, open), end_ns, args);
}

const struct slice *slices_find_async(struct model *model, const char *key)
{
	const struct open_slice *open = find_async(model, key);

	return open ? &open->slice : NULL;
}

void slices_lose(struct model *model, uint64_t since_ns, bool of_some_cpus)
{
	GPtrArray *listed = model->slices->listed;

	for (size_t i = listed->len; i-- > 0;) {
		struct thread_record *record = listed->pdata[i];

		if ((of_some_cpus && sched_running_since(record, since_ns)) ||
		    (record->slices->innermost &&
		     record->slices->innermost->slice.origin == ORIGIN_CHROME))
			continue;
		stack_abandon(model, record->slices);
		record->slices->listed = false;
		g_ptr_array_remove_index_fast(listed, i);
	}
	model->slices->lost_order = model->order;
}

void slices_finish(struct model *model)
{
	GPtrArray *listed = model->slices->listed;

	for (size_t i = 0; i < listed->len; i++)
		stack_abandon(model, ((struct thread_record *)listed->pdata[i])->slices);
	while (model->slices->async_by_age.head)
		abandon_oldest_async(model);
}
