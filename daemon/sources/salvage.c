#include "daemon/sources/salvage.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/store/event_writer.h"
#include "daemon/tracefs/rings.h"

struct lane {
	struct event_writer *writer;
	uint64_t first_ns, last_ns, pages;
};

static void on_ready(void *context UNUSED, uint32_t cpu UNUSED)
{
}

static bool has_format(const struct store *store, uint16_t id)
{
	return (store->rules.index_by_id && store->rules.index_by_id[id]) ||
	       (store->ids.stored_ids && store->ids.stored_ids[id]);
}

/* Returns false once the page reaches past what is wanted. */
static bool take_page(const struct salvage *salvage, struct lane *lane,
		      const struct page_layout *layout, const uint8_t *page)
{
	struct page_reader reader;
	struct page_event event;

	page_reader_init(&reader, layout, page);
	if (lane->pages++ && reader.loss)
		event_writer_lose(lane->writer, reader.lost ?: 1);
	while (page_reader_next(&reader, &event)) {
		event.ts = MAX((int64_t)event.ts + salvage->offset_ns, 1);
		if (event.ts >= salvage->until_ns)
			return false;
		if (event.ts < lane->last_ns || !has_format(salvage->store, event_id(&event))) {
			event_writer_lose(lane->writer, 1);
			continue;
		}
		event_writer_add(lane->writer, &event);
		lane->first_ns = lane->first_ns ?: event.ts;
		lane->last_ns = event.ts;
	}
	if (reader.corrupt)
		event_writer_lose(lane->writer, 1);
	return true;
}

static int take_rings(struct salvage *salvage, struct rings *rings, struct error *err)
{
	const struct page_layout *layout = rings_layout(rings);
	const uint64_t ring_bytes =
		MAX(instance_read_number(salvage->instance, "buffer_size_kb"), 0) * KIB;
	CLEANUP(freep) uint8_t *page = malloc(layout->size);
	uint64_t first_ns = UINT64_MAX;

	if (!page)
		return error_set(err, ENOMEM, "out of memory for a page");
	for (uint32_t cpu = 0; cpu < MIN(rings_cpus(rings), salvage->store->cpus); cpu++) {
		struct lane lane = { 0 };

		if (event_writer_new(salvage->store, BUFFER_MAIN, cpu, &lane.writer, err) < 0)
			return error_result(err);
		while (rings_read(rings, cpu, page, 1) && take_page(salvage, &lane, layout, page))
			continue;
		event_writer_free(lane.writer);
		/* A ring's counts do not outlast a boot, so one that is nearly full has wrapped. */
		if (lane.pages * layout->size >= ring_bytes / 4 * 3)
			salvage->start_ns = MAX(salvage->start_ns, lane.first_ns);
		salvage->lacks_a_cpu |= !lane.pages && cpu_is_present(cpu) && cpu_is_online(cpu);
		first_ns = MIN(first_ns, lane.first_ns ?: UINT64_MAX);
		salvage->end_ns = MAX(salvage->end_ns, lane.last_ns);
	}
	if (salvage->end_ns)
		salvage->start_ns = MAX(salvage->start_ns, first_ns);
	return 0;
}

int salvage_rings(struct salvage *salvage, struct event_base *loop, struct error *err)
{
	struct rings *rings;
	int result;

	if (rings_open(loop, salvage->instance, on_ready, NULL, &rings, err) < 0)
		return error_result(err);
	result = take_rings(salvage, rings, err);
	rings_close(rings);
	return result;
}
