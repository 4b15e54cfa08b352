#include "daemon/tracefs/tap.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/util/timer.h"

enum {
	FEW_PAGES = 2,
	SHORT_REST_MS = 25, /* a ring of 1 MiB holds a million markers a second for that long */
};

struct tap {
	const struct instance *instance;
	const struct tap_handler *handler;
	void *context;
	struct rings *rings;
	struct event *period;
	uint8_t *page;
	uint64_t *overruns_told; /* for each CPU */
};

static void tell_loss(struct tap *tap, uint32_t cpu, const struct page_reader *reader)
{
	uint64_t count = reader->lost;

	if (!count) {
		const uint64_t overrun = instance_ring_stats(tap->instance, cpu).overrun;

		count = overrun - MIN(overrun, tap->overruns_told[cpu]);
	}
	tap->overruns_told[cpu] += count;
	tap->handler->lost(tap->context, cpu, count);
}

/* Returns the number of pages. */
static uint32_t drain_cpu(struct tap *tap, uint32_t cpu, uint64_t until_ns)
{
	const struct tap_handler *handler = tap->handler;
	struct page_event event = { 0 };
	struct page_reader reader;
	uint32_t pages = 0;

	while (event.ts <= until_ns) {
		uint8_t *page = handler->page ? handler->page(tap->context, cpu) : tap->page;

		if (!rings_read(tap->rings, cpu, page, 1))
			break;
		pages++;
		page_reader_init(&reader, rings_layout(tap->rings), page);
		if (reader.loss && handler->lost)
			tell_loss(tap, cpu, &reader);
		while (page_reader_next(&reader, &event))
			handler->event(tap->context, cpu, &event);
	}
	return pages;
}

/* Returns the most pages that a CPU gave. */
static uint32_t drain(struct tap *tap)
{
	const uint64_t until_ns = instance_now_ns(tap->instance) + NS_PER_US;
	uint32_t most = 0;

	if (tap->handler->begin && !tap->handler->begin(tap->context))
		return 0;
	for (uint32_t cpu = 0; cpu < rings_cpus(tap->rings); cpu++) {
		const uint32_t pages = drain_cpu(tap, cpu, until_ns);

		most = MAX(most, pages);
	}
	if (tap->handler->end)
		tap->handler->end(tap->context, until_ns);
	return most;
}

bool tap_drain(struct tap *tap)
{
	return drain(tap) > 0;
}

static void on_ready(void *context, uint32_t cpu)
{
	struct tap *tap = context;
	const bool was_quiet = !evtimer_pending(tap->period, NULL);
	const uint32_t pages = drain(tap);

	/* Kernels before 6.1 ignore the watermark in poll, and say ready at any event. */
	if (!pages || (!was_quiet && pages <= FEW_PAGES))
		rings_rest(tap->rings, cpu, pages ? SHORT_REST_MS : RINGS_REST_MS);
	if (pages && was_quiet) {
		rings_set_watermark(tap->rings, UINT32_MAX);
		timer_start(tap->period, tap->handler->period_ms);
	}
}

static void on_period(int fd UNUSED, short what UNUSED, void *context)
{
	struct tap *tap = context;

	if (tap_drain(tap))
		timer_start(tap->period, tap->handler->period_ms);
	else
		rings_set_watermark(tap->rings, 0);
}

int tap_open(struct event_base *loop, const struct instance *instance,
	     const struct tap_handler *handler, void *context, struct tap **out, struct error *err)
{
	struct tap *tap = calloc(1, sizeof(*tap));

	if (!tap)
		return error_set(err, ENOMEM, "out of memory for the rings");
	*tap = (struct tap){ .instance = instance, .handler = handler, .context = context };
	if (rings_open(loop, instance, on_ready, tap, &tap->rings, err) < 0) {
		tap_close(tap);
		return error_result(err);
	}
	tap->period = evtimer_new(loop, on_period, tap);
	tap->page = malloc(rings_layout(tap->rings)->size);
	tap->overruns_told = calloc(rings_cpus(tap->rings), sizeof(*tap->overruns_told));
	if (!tap->period || !tap->page || !tap->overruns_told) {
		tap_close(tap);
		return error_set(err, ENOMEM, "out of memory for the rings");
	}
	rings_set_watermark(tap->rings, 0);
	*out = tap;
	return 0;
}

void tap_close(struct tap *tap)
{
	if (!tap)
		return;
	timer_free(tap->period);
	rings_close(tap->rings);
	free(tap->page);
	free(tap->overruns_told);
	free(tap);
}
