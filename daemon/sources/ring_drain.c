#include "daemon/sources/ring_drain.h"

#include <errno.h>
#include <pthread.h>
#include <utlist.h>

#include "common/util/units.h"
#include "daemon/store/ledger.h"
#include "daemon/store/stage.h"
#include "daemon/tracefs/rings.h"

#define WATERMARK_BYTES MIB
/* The most that one CPU gets before the loop serves the others, and the bus. */
#define TURN_BYTES (4 * MIB)
#define SERVE_PERIOD_NS (2 * NS_PER_MS)

/* The part of the kernel's counts of loss that the stream already has, stored or pending. */
struct told {
	uint64_t overrun, dropped;
};

struct ring_drain {
	struct source_context *context;
	const struct instance *instance;
	enum buffer_id buffer;
	struct rings *rings;
	struct stage stage;
	uint32_t turn_pages;
	struct told *told;    /* for each CPU */
	uint8_t *spare_pages; /* as many as the stage holds */
	struct ring_drain *next;
};

/* Of all captures. */
static struct ring_drain *drains;

static struct stream *stream_of(const struct ring_drain *drain, uint32_t cpu)
{
	return store_stream(drain->context->store, drain->buffer, cpu);
}

/* More may have been overwritten since the page in hand; `most_overrun` leaves that for later. */
static void note_loss(struct ring_drain *drain, uint32_t cpu, uint64_t most_overrun)
{
	const struct ring_stats stats = instance_ring_stats(drain->instance, cpu);
	struct told *told = &drain->told[cpu];
	const uint64_t overrun =
		MIN(stats.overrun - MIN(stats.overrun, told->overrun), most_overrun);
	const uint64_t dropped = stats.dropped - MIN(stats.dropped, told->dropped);

	told->overrun += overrun;
	told->dropped += dropped;
	stream_of(drain, cpu)->view.pending_lost += overrun + dropped;
}

static uint32_t pages_to_next_chunk(const struct stage *stage)
{
	return MIN(stage->capacity, store_chunk_pages(stage->store)) - stage->count;
}

static void keep_pages(struct ring_drain *drain, uint32_t count)
{
	struct stage *stage = &drain->stage;
	struct stream *stream = stage->stream;

	stage_keep_pages(stage, count);
	if (pages_to_next_chunk(stage) == 0) {
		stage_commit(stage);
		stage_begin(stage, stream);
	}
}

/* The kernel leaves out the count when the page is full, so the page is written anew with it. */
static void rewrite_with_loss(struct ring_drain *drain, const uint8_t *page)
{
	struct stage *stage = &drain->stage;
	uint64_t *pending_lost = &stage->stream->view.pending_lost;
	struct page_writer writer = { .layout = stage->store->layout,
				      .pending_lost = TAKE_VALUE(*pending_lost, 0) };
	struct page_reader reader;
	struct page_event event;

	page_reader_init(&reader, &writer.layout, page);
	page_writer_begin(&writer, stage_page(stage));
	while (page_reader_next(&reader, &event)) {
		if (page_writer_add(&writer, &event))
			continue;
		keep_pages(drain, 1);
		page_writer_begin(&writer, stage_page(stage));
		writer.pending_lost += !page_writer_add(&writer, &event);
	}
	if (writer.length)
		keep_pages(drain, 1);
	*pending_lost += writer.pending_lost;
}

/* A page may become none or two, so they leave the stage and come back one by one. */
static void mend_pages(struct ring_drain *drain, uint32_t cpu, uint32_t count)
{
	struct stage *stage = &drain->stage;
	const struct page_layout *layout = &stage->store->layout;

	memcpy(drain->spare_pages, stage_page(stage), (size_t)count * layout->size);
	stage_clear_pages(stage, count);
	for (size_t i = 0; i < count; i++) {
		const uint8_t *page = drain->spare_pages + i * layout->size;
		struct page_reader reader;
		struct page_event first;

		page_reader_init(&reader, layout, page);
		if (reader.loss)
			note_loss(drain, cpu, reader.lost ?: UINT64_MAX);
		if (!page_reader_next(&reader, &first))
			continue;
		if (reader.loss || stage->stream->view.pending_lost) {
			rewrite_with_loss(drain, page);
		} else {
			memcpy(stage_page(stage), page, layout->size);
			keep_pages(drain, 1);
		}
	}
}

/* Takes in the pages that were just read. Returns the time at which the last begins, or 0. */
static uint64_t take_pages(struct ring_drain *drain, uint32_t cpu, uint32_t count)
{
	struct stage *stage = &drain->stage;
	const struct page_layout *layout = &stage->store->layout;
	bool are_plain = stage->stream->view.pending_lost == 0;
	struct page_event first = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct page_reader reader;

		page_reader_init(&reader, layout, stage_page(stage) + i * layout->size);
		are_plain &= page_reader_next(&reader, &first) && !reader.loss;
	}
	if (are_plain)
		keep_pages(drain, count);
	else
		mend_pages(drain, cpu, count);
	return first.ts;
}

/* Returns the number of pages read. */
static uint32_t drain_cpu(struct ring_drain *drain, uint32_t cpu, uint32_t most_pages,
			  uint64_t until_ns)
{
	struct stage *stage = &drain->stage;
	uint32_t pages = 0;

	stage_begin(stage, stream_of(drain, cpu));
	while (pages < most_pages) {
		uint32_t count = MIN(pages_to_next_chunk(stage), most_pages - pages);

		stage_clear_pages(stage, count);
		count = rings_read(drain->rings, cpu, stage_page(stage), count);
		pages += count;
		if (count == 0 || take_pages(drain, cpu, count) > until_ns)
			break;
	}
	stage_commit(stage);
	return pages;
}

static void on_ready(void *context, uint32_t cpu)
{
	struct ring_drain *drain = context;

	/* Kernels before 6.1 ignore the watermark in poll, and say ready at any event. */
	if (drain_cpu(drain, cpu, drain->turn_pages, UINT64_MAX) < MIN(drain->turn_pages, 2))
		rings_rest(drain->rings, cpu, RINGS_REST_MS);
}

void ring_drain_flush(struct ring_drain *drain, bool is_last)
{
	const uint64_t until_ns =
		is_last ? UINT64_MAX : trace_clock_now(&drain->context->clock) + NS_PER_US;

	for (uint32_t cpu = 0; cpu < rings_cpus(drain->rings); cpu++)
		if (drain_cpu(drain, cpu, UINT32_MAX, until_ns) || is_last)
			note_loss(drain, cpu, is_last ? UINT64_MAX : 0);
}

struct errand {
	int (*work)(void *context, struct error *err);
	void *context;
	struct error *err;
	int result;
};

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	errand->result = errand->work(errand->context, errand->err);
	return NULL;
}

int ring_drains_serve_while(int (*work)(void *context, struct error *err), void *context,
			    struct error *err)
{
	struct errand errand = { work, context, err, 0 };
	pthread_t thread;

	if (!drains || pthread_create(&thread, NULL, run_errand, &errand) != 0)
		return work(context, err);
	for (;;) {
		const uint64_t until_ns = clock_now_ns(CLOCK_REALTIME) + SERVE_PERIOD_NS;
		const struct timespec until = { until_ns / NS_PER_S, until_ns % NS_PER_S };

		if (pthread_timedjoin_np(thread, NULL, &until) != ETIMEDOUT)
			return errand.result;
		for (struct ring_drain *drain = drains; drain; drain = drain->next)
			rings_serve(drain->rings);
	}
}

void ring_drain_retune(struct ring_drain *drain)
{
	const uint32_t chunk_pages = drain->stage.capacity;
	const uint32_t pages = MIN(rings_set_watermark(drain->rings, WATERMARK_BYTES),
				   TURN_BYTES / rings_layout(drain->rings)->size);

	drain->turn_pages = pages > chunk_pages ? pages / chunk_pages * chunk_pages : pages;
}

/*
 * Whatever the kernel has handed over or lost, and the stream lacks, is lost. What it handed over
 * came before the rest of the page that the dead daemon was reading, and what it overwrote since
 * came after. Where there may be some of both, the counts do not tell how much of each.
 */
static void reconcile(struct ring_drain *drain, uint32_t cpu)
{
	const struct ring_stats stats = instance_ring_stats(drain->instance, cpu);
	struct stream *stream = stream_of(drain, cpu);
	struct stream_view *view = &stream->view;
	const uint64_t gone =
		chunk_totals_count(stream->base) + stats.read + stats.overrun + stats.dropped;
	const uint64_t known = chunk_totals_count(view->total) + view->pending_lost;
	const uint64_t missing = gone - MIN(gone, known);
	const uint64_t overwritten = MIN(missing, stats.overrun);
	const bool lacks_read_events = stream->base.events + stats.read > view->total.events;
	const uint64_t last_ts = view->last_ts;

	drain->told[cpu] = (struct told){ stats.overrun - overwritten, stats.dropped };
	view->pending_lost += missing - overwritten;
	if (overwritten == 0)
		return;
	drain_cpu(drain, cpu, 1, UINT64_MAX);
	note_loss(drain, cpu, UINT64_MAX);
	if (lacks_read_events && view->last_ts > last_ts)
		ledger_put_gap(drain->context->store, "events",
			       "some were lost while ringtapd was down", MAX(last_ts, 1),
			       view->last_ts);
}

int ring_drain_rebase(struct ring_drain *drain, struct error *err)
{
	memset(drain->told, 0, rings_cpus(drain->rings) * sizeof(*drain->told));
	for (uint32_t cpu = 0; cpu < rings_cpus(drain->rings); cpu++)
		if (stream_rebase(stream_of(drain, cpu), err) < 0)
			return error_result(err);
	return 0;
}

static int init(struct ring_drain *drain, bool is_new, struct error *err)
{
	struct store *store = drain->context->store;

	if (rings_open(drain->context->loop, drain->instance, on_ready, drain, &drain->rings, err) <
	    0)
		return error_result(err);
	if (rings_layout(drain->rings)->size != store->layout.size ||
	    rings_cpus(drain->rings) != store->cpus)
		return error_set(err, ENOTSUP, "the pages of %s are not those of its store",
				 drain->instance->name);
	drain->told = calloc(store->cpus, sizeof(*drain->told));
	drain->spare_pages = malloc((size_t)store_chunk_pages(store) * store->layout.size);
	if (!drain->told || !drain->spare_pages)
		return error_set(err, ENOMEM, "out of memory for the rings");
	if (stage_init(&drain->stage, store, buffer_name(drain->buffer), store_chunk_pages(store),
		       err) < 0)
		return error_result(err);
	if (is_new && ring_drain_rebase(drain, err) < 0)
		return error_result(err);
	for (uint32_t cpu = 0; !is_new && cpu < store->cpus; cpu++)
		reconcile(drain, cpu);
	ring_drain_retune(drain);
	return 0;
}

int ring_drain_new(struct source_context *context, const struct instance *instance,
		   enum buffer_id buffer, bool is_new, struct ring_drain **out, struct error *err)
{
	struct ring_drain *drain = calloc(1, sizeof(*drain));

	if (!drain)
		return error_set(err, ENOMEM, "out of memory for the rings");
	*drain = (struct ring_drain){ .context = context, .instance = instance, .buffer = buffer };
	LL_PREPEND(drains, drain);
	if (init(drain, is_new, err) < 0) {
		ring_drain_free(drain);
		return error_result(err);
	}
	*out = drain;
	return 0;
}

void ring_drain_free(struct ring_drain *drain)
{
	if (!drain)
		return;
	LL_DELETE(drains, drain);
	rings_close(drain->rings);
	stage_deinit(&drain->stage);
	free(drain->told);
	free(drain->spare_pages);
	free(drain);
}
