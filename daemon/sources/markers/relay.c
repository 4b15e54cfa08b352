#include "daemon/sources/markers/relay.h"

#include <errno.h>
#include <sys/mman.h>
#include <utlist.h>

#include "common/trace/event_format.h"
#include "daemon/tracefs/selection.h"
#include "daemon/tracefs/tap.h"
#include "daemon/tracefs/top_level.h"
#include "daemon/tracefs/trace_clock.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

#define PAGE_FILE "top-level-page"
#define TAKEN "another tracer is using the top-level buffer"

static const struct timeval retry_period = { 3, 0 };

/* Mapped from a file, so that a page that was read is not lost if we die before passing it on. */
struct page_in_hand {
	uint64_t cpu;
	uint8_t page[];
};

struct marker_relay {
	struct event_base *loop;
	int run_dir;
	struct marker_listener *listeners;
	struct event *retry;
	bool is_recovered; /* until then, captures that are yet to be adopted want its markers */

	struct top_level top;
	struct event *touched; /* NULL while `top` is not initialised */

	/* While the buffer is ours. */
	struct tap *tap;
	struct page_layout layout;
	struct page_in_hand *in_hand;
	uint16_t marker_id;
	uint64_t read_until_ns;

	struct error outage; /* why it is not */
};

#define FOR_LISTENERS(relay, each)                                                                 \
	for (struct marker_listener *each = (relay)->listeners; each; (each) = (each)->next)

static void tell_begin(struct marker_relay *relay)
{
	FOR_LISTENERS (relay, listener)
		listener->begin(listener);
}

/* A tracer that only enables events touches no control that we watch. */
static bool on_begin(void *context)
{
	struct marker_relay *relay = context;

	if (top_level_in_use(&relay->top)) {
		event_active(relay->touched, EV_READ, 0);
		return false;
	}
	tell_begin(relay);
	return true;
}

static uint8_t *on_page(void *context, uint32_t cpu)
{
	struct marker_relay *relay = context;

	memset(relay->in_hand->page, 0, page_header_size(&relay->layout));
	relay->in_hand->cpu = cpu;
	return relay->in_hand->page;
}

static void on_lost(void *context, uint32_t cpu, uint64_t count)
{
	FOR_LISTENERS ((struct marker_relay *)context, listener)
		listener->lost(listener, cpu, count);
}

static void on_event(void *context, uint32_t cpu, const struct page_event *event)
{
	struct marker_relay *relay = context;

	if (event_id(event) != relay->marker_id)
		return;
	FOR_LISTENERS (relay, listener)
		listener->marker(listener, cpu, event);
}

static void on_end(void *context, uint64_t until_ns)
{
	struct marker_relay *relay = context;

	relay->read_until_ns = until_ns;
}

static void stop_reading(struct marker_relay *relay)
{
	tap_close(TAKE(relay->tap));
	if (relay->in_hand)
		munmap(TAKE(relay->in_hand), sizeof(struct page_in_hand) + relay->layout.size);
	unlinkat(relay->run_dir, PAGE_FILE, 0);
}

static int start_reading(struct marker_relay *relay, struct error *err)
{
	static const struct tap_handler handler = { 250,     on_begin, on_page,
						    on_lost, on_event, on_end };
	const struct instance *instance = &relay->top.instance;
	CLEANUP(freep) char *text = instance_read_event(instance, MARKER_EVENT, "format", err);
	struct event_format format;
	CLEANUP(closep) int fd = -1;
	uint32_t cpus;
	size_t size;
	void *memory;

	if (!text || event_format_parse(&format, span_of(text), err) < 0 ||
	    instance_shape(instance, &relay->layout, &cpus, err) < 0)
		return error_result(err);
	relay->marker_id = format.id;
	size = sizeof(struct page_in_hand) + relay->layout.size;
	fd = openat(relay->run_dir, PAGE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0 || (errno = posix_fallocate(fd, 0, size)) != 0 ||
	    (memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)) == MAP_FAILED)
		return error_errno(err, "making the staging area");
	relay->in_hand = memory;
	relay->read_until_ns = clock_now_ns(CLOCK_MONOTONIC);
	return tap_open(relay->loop, instance, &handler, relay, &relay->tap, err);
}

static void tell_outage(struct marker_relay *relay, const char *reason, uint64_t since_ns)
{
	FOR_LISTENERS (relay, listener)
		listener->outage(listener, reason, since_ns);
}

static void on_touched(int fd UNUSED, short what UNUSED, void *context)
{
	struct marker_relay *relay = context;

	if (relay->tap) {
		log_info("yielding the top-level buffer to another tracer");
		stop_reading(relay);
		top_level_restore(&relay->top);
		error_format(&relay->outage, EBUSY, TAKEN);
		tell_outage(relay, TAKEN, relay->read_until_ns);
	}
	top_level_was_touched(&relay->top);
	evtimer_add(relay->retry, &retry_period);
}

static int open_top(struct marker_relay *relay, struct error *err)
{
	if (relay->touched)
		return 0;
	if (top_level_init(&relay->top, relay->run_dir, err) == 0) {
		relay->touched = event_new(relay->loop, relay->top.changes, EV_READ | EV_PERSIST,
					   on_touched, relay);
		if (relay->touched)
			return event_add(relay->touched, NULL);
		error_format(err, ENOMEM, "out of memory");
	}
	top_level_deinit(&relay->top);
	return error_result(err);
}

static void close_top(struct marker_relay *relay)
{
	if (!relay->touched)
		return;
	event_free(TAKE(relay->touched));
	top_level_deinit(&relay->top);
}

static bool claim(struct marker_relay *relay)
{
	if (open_top(relay, &relay->outage) == 0 &&
	    top_level_claim(&relay->top, &relay->outage) >= 0) {
		if (start_reading(relay, &relay->outage) == 0)
			return true;
		stop_reading(relay);
		top_level_restore(&relay->top);
	}
	evtimer_add(relay->retry, &retry_period);
	return false;
}

/* With nobody listening, we stay only until the settings are back. */
static void give_back(struct marker_relay *relay)
{
	struct error err;

	stop_reading(relay);
	if (top_level_needs_restoring(relay->run_dir) && open_top(relay, &err) == 0)
		top_level_restore(&relay->top);
	if (top_level_needs_restoring(relay->run_dir)) {
		evtimer_add(relay->retry, &retry_period);
	} else {
		evtimer_del(relay->retry);
		close_top(relay);
	}
}

static void on_retry(int fd UNUSED, short what UNUSED, void *context)
{
	struct marker_relay *relay = context;

	if (!relay->listeners)
		give_back(relay);
	else if (!relay->tap && claim(relay))
		tell_outage(relay, NULL, 0);
}

struct marker_relay *marker_relay_new(struct event_base *loop, int run_dir)
{
	CLEANUP(freep) struct marker_relay *relay = calloc(1, sizeof(*relay));

	if (!relay)
		return NULL;
	relay->loop = loop;
	relay->run_dir = run_dir;
	relay->retry = evtimer_new(loop, on_retry, relay);
	return relay->retry ? TAKE(relay) : NULL;
}

void marker_relay_recover(struct marker_relay *relay)
{
	struct page_reader reader;
	struct page_event event;

	relay->is_recovered = true;
	if (!relay->listeners)
		give_back(relay);
	if (!relay->tap)
		return;
	tell_begin(relay);
	page_reader_init(&reader, &relay->layout, relay->in_hand->page);
	while (page_reader_next(&reader, &event))
		on_event(relay, relay->in_hand->cpu, &event);
}

void marker_relay_free(struct marker_relay *relay)
{
	if (!relay)
		return;
	give_back(relay);
	close_top(relay);
	event_free(relay->retry);
	free(relay);
}

void marker_relay_join(struct marker_relay *relay, struct marker_listener *listener)
{
	const bool is_reading = relay->tap || claim(relay);

	if (is_reading)
		tell_outage(relay, NULL, 0);
	else
		listener->outage(listener, relay->outage.message, 0);
	DL_APPEND(relay->listeners, listener);
}

void marker_relay_leave(struct marker_relay *relay, struct marker_listener *listener)
{
	DL_DELETE(relay->listeners, listener);
	if (!relay->listeners && relay->is_recovered)
		give_back(relay);
}

void marker_relay_flush(struct marker_relay *relay)
{
	if (!relay->tap || !relay->is_recovered)
		return;
	if (top_level_in_use(&relay->top))
		on_touched(-1, 0, relay);
	else
		tap_drain(relay->tap);
}
