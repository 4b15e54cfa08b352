#include "analysis/export/text/relay.h"

#include <glib.h>
#include <pthread.h>
#include <stdio.h>

enum {
	BATCHES = 6,
	MOST_WORKERS = 2,
	STACK_BYTES = 512 << 10,
};

/* Batch number n has the place n % BATCHES. `lock` guards the counts and the two flags. */
struct relay {
	struct text_route route;
	char *batches[BATCHES];
	size_t sizes[BATCHES];
	size_t passed, taken, written;
	bool is_finishing, has_ended;
	GMutex lock;
	GCond changed;
	pthread_t workers[MOST_WORKERS];
	size_t worker_count; /* 0 until there is a second batch, and where no thread can be had */
};

bool text_write_to_stream(void *stream, struct span text)
{
	return fwrite(text.data, 1, text.length, stream) == text.length;
}

struct relay *relay_new(size_t batch_size, const struct text_route *route)
{
	struct relay *relay = g_new0(struct relay, 1);

	relay->route = *route;
	for (size_t i = 0; i < BATCHES; i++)
		relay->batches[i] = g_malloc(batch_size);
	g_mutex_init(&relay->lock);
	g_cond_init(&relay->changed);
	return relay;
}

char *relay_batch(const struct relay *relay)
{
	return relay->batches[relay->passed % BATCHES];
}

/* Called with the lock, which it lets go of while it works. */
static void deliver_next(struct relay *relay)
{
	const struct text_route *route = &relay->route;
	const size_t number = relay->taken++;
	struct span text = { relay->batches[number % BATCHES], relay->sizes[number % BATCHES] };
	void *owner = NULL;

	g_mutex_unlock(&relay->lock);
	if (route->encode)
		text = route->encode(text, &owner);
	g_mutex_lock(&relay->lock);
	while (relay->written != number)
		g_cond_wait(&relay->changed, &relay->lock);

	bool has_ended = relay->has_ended;

	g_mutex_unlock(&relay->lock);
	has_ended = has_ended || !route->write(route->context, text);
	if (owner)
		route->release(owner);
	g_mutex_lock(&relay->lock);
	relay->has_ended = has_ended;
	relay->written++;
	g_cond_broadcast(&relay->changed);
}

static void *work(void *pointer)
{
	struct relay *relay = pointer;

	g_mutex_lock(&relay->lock);
	while (relay->taken < relay->passed || !relay->is_finishing)
		if (relay->taken < relay->passed)
			deliver_next(relay);
		else
			g_cond_wait(&relay->changed, &relay->lock);
	g_mutex_unlock(&relay->lock);
	return NULL;
}

static void start_workers(struct relay *relay)
{
	const size_t wanted = relay->route.encode ? MOST_WORKERS : 1;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	while (relay->worker_count < wanted &&
	       pthread_create(&relay->workers[relay->worker_count], &attributes, work, relay) == 0)
		relay->worker_count++;
	pthread_attr_destroy(&attributes);
}

static bool hand_over(struct relay *relay, size_t size, bool is_last)
{
	g_mutex_lock(&relay->lock);
	relay->sizes[relay->passed++ % BATCHES] = size;
	relay->is_finishing = is_last;
	g_cond_broadcast(&relay->changed);
	if (!relay->worker_count)
		deliver_next(relay);
	while (relay->passed - relay->written == BATCHES)
		g_cond_wait(&relay->changed, &relay->lock);

	const bool has_ended = relay->has_ended;

	g_mutex_unlock(&relay->lock);
	return !has_ended;
}

bool relay_pass(struct relay *relay, size_t size)
{
	if (!relay->passed)
		start_workers(relay);
	return hand_over(relay, size, false);
}

void relay_finish(struct relay *relay, size_t size)
{
	hand_over(relay, size, true);
	for (size_t i = 0; i < relay->worker_count; i++)
		pthread_join(relay->workers[i], NULL);
	for (size_t i = 0; i < BATCHES; i++)
		g_free(relay->batches[i]);
	g_cond_clear(&relay->changed);
	g_mutex_clear(&relay->lock);
	g_free(relay);
}
