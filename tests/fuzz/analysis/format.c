/* An event's format file, a NUL, and a record of that event. */
#include "common/trace/tracedat.h"
#include "tests/fuzz/analysis/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char symbols[] = "1000 t first\n2000 T second\t[module]\n";
	static const char strings[] = "0x1 : \"%d %s %llx %*c %pS %pI4\\n\"\n0x2 : \"plain\"\n";
	struct fuzz_input input = { data, size };
	const unsigned int shape = fuzz_number(&input, 1);
	const struct fuzz_input text =
		fuzz_take(&input, strnlen((const char *)input.data, input.size));
	const struct page_layout layout = { 4096, shape & 1 ? 4 : 8, shape & 2 };
	const struct tracedat_header header = {
		.layout = layout,
		.kallsyms = { symbols, strlen(symbols) },
		.printk_formats = { strings, strlen(strings) },
		.formats = &(struct tracedat_format){ "ftrace", { text.data, text.size } },
		.format_count = 1,
		.cpus = 1,
		.buffers = &(struct tracedat_buffer){ "", &(uint64_t){ layout.size } },
		.buffer_count = 1,
	};
	struct page_writer writer = { .layout = layout };
	CLEANUP(freep) char *file = NULL;
	uint8_t record[1024] = { 0 };
	struct error err;
	size_t header_size;

	/* The seeds give every format the id 0, which is what the record has. */
	fuzz_take(&input, 1);
	input = fuzz_take(&input, sizeof(record) - 8);
	memcpy(record + 8, input.data, input.size);
	REQUIRE(tracedat_header_build(&header, &file, &header_size, &err) == 0);
	REQUIRE((file = realloc(file, header_size + layout.size)));
	page_writer_begin(&writer, (uint8_t *)file + header_size);
	REQUIRE(page_writer_add(&writer, &(struct page_event){ 1000, record, 8 + input.size }));
	exercise(file, header_size + layout.size, shape / 4 % 3);
	return 0;
}
