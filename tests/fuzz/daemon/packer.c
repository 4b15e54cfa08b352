/* The columns of a chunk's body, uncompressed so that the decoder sees each change. */
#include "daemon/pack/steps.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fuzz_input input = { data, size };
	const unsigned int shape = fuzz_number(&input, 1);
	const struct page_layout layout = { 4096, shape & 1 ? 4 : 8, false };
	const uint32_t count = 1 + shape / 2 % 3;
	const enum pack_method method = shape & 8 ? PACK_SPARSE : PACK_RECORDS;
	const int columns = method == PACK_SPARSE ? COLUMN_COUNT - 1 + PART_COUNT : COLUMN_COUNT;
	CLEANUP(freep) uint8_t *body = malloc(size + columns * sizeof(uint32_t));
	CLEANUP(freep) uint8_t *pages = malloc((size_t)count * layout.size);
	CLEANUP(packer_freep) struct packer *packer = packer_new();
	uint8_t *end = body;
	struct error err;

	for (int id = 0; id < columns; id++) {
		const size_t length = id == columns - 1 ? input.size : fuzz_number(&input, 1);
		const struct fuzz_input column = fuzz_take(&input, length);
		const uint32_t word = column.size * 2;

		end = mempcpy(mempcpy(end, &word, sizeof(word)), column.data, column.size);
	}
	packer_unpack(packer, method, &layout, body, end - body, pages, count, &err);
	packer_unpack(packer, method, &layout, data, size, pages, count, &err);
	return 0;
}
