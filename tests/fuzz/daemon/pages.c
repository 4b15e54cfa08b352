/* Any bytes as ring-buffer pages. Packing them must keep every event that they show. */
#include "daemon/pack/packer.h"
#include "tests/fuzz/fuzz.h"

static void require_same_events(const struct page_layout *layout, const uint8_t *page,
				const uint8_t *restored)
{
	struct page_reader reader, other;
	struct page_event event, again;

	page_reader_init(&reader, layout, page);
	page_reader_init(&other, layout, restored);
	REQUIRE(reader.loss == other.loss && reader.lost == other.lost);
	while (page_reader_next(&reader, &event)) {
		REQUIRE(event.data > page && event.data + event.size <= page + layout->size);
		REQUIRE(page_reader_next(&other, &again));
		REQUIRE(again.ts == event.ts && again.size == event.size);
		REQUIRE(memcmp(again.data, event.data, event.size) == 0);
	}
	REQUIRE(!page_reader_next(&other, &again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	const struct page_layout layout = { 4096, fuzz_number(&input, 1) & 1 ? 4 : 8, false };
	const uint32_t count = input.size / layout.size + 1;
	CLEANUP(freep) uint8_t *pages = calloc(count, layout.size);
	CLEANUP(freep) uint8_t *restored = calloc(count, layout.size);
	CLEANUP(packer_freep) struct packer *packer = packer_new(), *unpacker = packer_new();
	struct page_layout swapped = layout;
	struct packed packed;
	struct error err;

	memcpy(pages, input.data, input.size);
	swapped.swapped = true;
	require_same_events(&swapped, pages, pages);
	REQUIRE(packer_pack(packer, &layout, pages, count, NULL, &packed, &err) == 0);
	REQUIRE(packer_unpack(unpacker, packed.method, &layout, packed.body, packed.size, restored,
			      count, &err) == 0);
	for (size_t at = 0; at < (size_t)count * layout.size; at += layout.size)
		require_same_events(&layout, pages + at, restored + at);
	return 0;
}
