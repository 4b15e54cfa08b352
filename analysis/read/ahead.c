#include "analysis/read/ahead.h"

#include <pthread.h>

enum {
	BATCHES = 4,
	BATCH_BYTES = 256 << 10,
	STACK_BYTES = 256 << 10,
};

enum walk {
	WALK_PLAIN,
	WALK_INSPECTING,
	WALK_INSPECTING_IN_ORDER,
};

/* Events, each followed by its data. */
struct batch {
	char *bytes;
	size_t size, room;
	int result; /* of the source, after these: 1 if it has more */
	struct error failure;
};

struct ahead {
	struct cursor cursor;
	struct cursor *source;
	void (*conclude)(struct cursor *source);
	enum walk walk;
	struct batch batches[BATCHES];
	GAsyncQueue *full, *empty; /* the ahead itself among the empty ones says to stop */
	struct batch *current;     /* NULL until a walk begins */
	size_t position;           /* in that */
	pthread_t thread;
	bool has_thread; /* without one, a batch is filled when it is needed */
};

static size_t stored_size(const struct event *event)
{
	return sizeof(*event) + roundup(event->size, sizeof(uint64_t));
}

/* It works on a copy, since the other thread reads what lies next to the batch. */
static int fill(struct cursor *source, enum walk walk, struct batch *batch)
{
	struct batch own = { batch->bytes, .room = batch->room, .result = 1 };
	const struct event *event = &source->event;

	while (own.size < BATCH_BYTES) {
		own.result = walk == WALK_PLAIN
				     ? source->next(source, &own.failure)
				     : source->inspect(source, walk == WALK_INSPECTING_IN_ORDER,
						       &own.failure);
		if (own.result <= 0)
			break;
		if (stored_size(event) > own.room - own.size) {
			own.room = BATCH_BYTES + stored_size(event) + 4 * KIB;
			own.bytes = g_realloc(own.bytes, own.room);
		}
		memcpy(mempcpy(own.bytes + own.size, event, sizeof(*event)), event->data,
		       event->size);
		own.size += stored_size(event);
	}
	*batch = own;
	return own.result;
}

static void *read_all(void *pointer)
{
	struct ahead *ahead = pointer;
	void *batch;

	for (int result = 1; result > 0 && (batch = g_async_queue_pop(ahead->empty)) != ahead;) {
		result = fill(ahead->source, ahead->walk, batch);
		g_async_queue_push(ahead->full, batch);
	}
	return NULL;
}

static void begin_walk(struct ahead *ahead, enum walk walk)
{
	pthread_attr_t attributes;

	ahead->walk = walk;
	for (size_t i = 0; i < BATCHES; i++)
		g_async_queue_push(ahead->empty, &ahead->batches[i]);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	ahead->has_thread = pthread_create(&ahead->thread, &attributes, read_all, ahead) == 0;
	pthread_attr_destroy(&attributes);
}

static void stop_thread(struct ahead *ahead)
{
	if (!TAKE_VALUE(ahead->has_thread, false))
		return;
	g_async_queue_push_front(ahead->empty, ahead);
	pthread_join(ahead->thread, NULL);
}

/* Returns as a cursor does, with 1 for a batch that has an event left. */
static int next_batch(struct ahead *ahead, enum walk walk, struct error *err)
{
	if (!ahead->current)
		begin_walk(ahead, walk);
	while (!ahead->current ||
	       (ahead->position == ahead->current->size && ahead->current->result > 0)) {
		if (ahead->current)
			g_async_queue_push(ahead->empty, ahead->current);
		ahead->current = g_async_queue_pop(ahead->has_thread ? ahead->full : ahead->empty);
		ahead->position = 0;
		if (!ahead->has_thread)
			fill(ahead->source, walk, ahead->current);
	}
	if (ahead->position < ahead->current->size)
		return 1;
	stop_thread(ahead);
	if (walk != WALK_PLAIN)
		ahead->conclude(ahead->source);
	if (ahead->current->result < 0)
		*err = ahead->current->failure;
	return ahead->current->result;
}

static inline int give(struct ahead *ahead, enum walk walk, struct error *err)
{
	struct event *event = &ahead->cursor.event;

	if (!ahead->current || ahead->position == ahead->current->size) {
		const int result = next_batch(ahead, walk, err);

		if (result <= 0)
			return result;
	}

	const struct event *stored = (const void *)(ahead->current->bytes + ahead->position);

	__builtin_prefetch((const char *)stored + KIB);
	__builtin_prefetch((const char *)stored + KIB + 64);
	*event = *stored;
	event->data = (const uint8_t *)(stored + 1);
	ahead->position += stored_size(stored);
	return 1;
}

static int ahead_next(struct cursor *cursor, struct error *err)
{
	return give((struct ahead *)cursor, WALK_PLAIN, err);
}

static int ahead_inspect(struct cursor *cursor, bool in_order, struct error *err)
{
	return give((struct ahead *)cursor, in_order ? WALK_INSPECTING_IN_ORDER : WALK_INSPECTING,
		    err);
}

static void ahead_rewind(struct cursor *cursor)
{
	struct ahead *ahead = (struct ahead *)cursor;

	stop_thread(ahead);
	while (g_async_queue_try_pop(ahead->full) || g_async_queue_try_pop(ahead->empty))
		continue;
	ahead->current = NULL;
	ahead->source->rewind(ahead->source);
}

static void ahead_free(struct cursor *cursor)
{
	struct ahead *ahead = (struct ahead *)cursor;

	stop_thread(ahead);
	ahead->source->free(ahead->source);
	for (size_t i = 0; i < BATCHES; i++)
		g_free(ahead->batches[i].bytes);
	g_async_queue_unref(ahead->full);
	g_async_queue_unref(ahead->empty);
	g_free(ahead);
}

struct cursor *ahead_new(struct cursor *source, void (*conclude)(struct cursor *source))
{
	struct ahead *ahead = g_new(struct ahead, 1);

	*ahead = (struct ahead){
		{ ahead_next, ahead_inspect, ahead_rewind, ahead_free },
		source,
		conclude,
		.full = g_async_queue_new(),
		.empty = g_async_queue_new(),
	};
	return &ahead->cursor;
}
