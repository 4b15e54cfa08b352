/* The namer, on a trace whose samples are of this very program. */
#include "client/symbols/namer.h"

#include <link.h>
#include <sys/stat.h>
#include <time.h>
#include <zstd.h>

#include "common/symbols/names.h"
#include "common/trace/stack.h"
#include "common/trace/tracedat.h"
#include "common/util/units.h"
#include "tests/support/unit.h"

enum {
	PAGE_BYTES = 4096,
	SAMPLE_ID = 7,
	SAMPLING_ID,
	MAPPING_ID,
};

static const char header_page[] = "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n";
static const char *const formats[] = {
	"name: sample\nID: 7\n\tfield:u64 user_stack[2];\toffset:8;\tsize:16;\n",
	"name: sampling\nID: 8\n\tfield:char boot_id[37];\toffset:8;\tsize:37;\n",
	"name: mapping\nID: 9\n\tfield:u64 id;\toffset:8;\tsize:8;\n"
	"\tfield:u64 inode;\toffset:16;\tsize:8;\n\tfield:u64 "
	"seen_realtime_ns;\toffset:24;\tsize:8;\n"
	"\tfield:char path[16];\toffset:32;\tsize:16;\n",
};

struct record {
	uint16_t id, common[3];
	union {
		uint64_t stack[2];
		char boot_id[BOOT_ID_LENGTH + 1];
		struct {
			uint64_t id, inode, seen_realtime_ns;
			char path[16];
		} mapping;
	};
};

struct bytes {
	uint8_t data[16 * PAGE_BYTES];
	size_t size;
};

static __attribute__((noinline)) int often_sampled(int n)
{
	return n + 1;
}

static __attribute__((noinline)) int seldom_sampled(int n)
{
	return n * 3;
}

/* The first object is the program. */
static int to_file_offset(struct dl_phdr_info *info, UNUSED size_t size, void *pointer)
{
	uint64_t *address = pointer;

	for (const ElfW(Phdr) *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum;
	     at++) {
		const uint64_t into = *address - info->dlpi_addr - at->p_vaddr;

		if (at->p_type == PT_LOAD && into < at->p_memsz) {
			*address = into + at->p_offset;
			break;
		}
	}
	return 1;
}

static uint64_t frame_in(int (*function)(int))
{
	uint64_t address = (uintptr_t)function;

	dl_iterate_phdr(to_file_offset, &address);
	return frame_make(1, address + 1);
}

static void add_page(struct bytes *trace, const struct record *record, int copies)
{
	struct page_writer writer = { .layout = { PAGE_BYTES, 8, false } };
	const struct page_event event = { 1, (const uint8_t *)record, sizeof(*record) };

	page_writer_begin(&writer, trace->data + trace->size);
	while (copies-- > 0)
		assert_true(page_writer_add(&writer, &event));
	trace->size += PAGE_BYTES;
}

static void add_header(struct bytes *trace)
{
	const uint64_t top_level[] = { PAGE_BYTES, 0 }, samples[] = { PAGE_BYTES, 3 * PAGE_BYTES };
	const struct tracedat_buffer buffers[] = { { "", top_level }, { "samples", samples } };
	struct tracedat_format described[ARRAY_SIZE(formats)];
	const struct tracedat_header header = {
		.layout = { PAGE_BYTES, 8, false },
		.header_page = { header_page, strlen(header_page) },
		.formats = described,
		.format_count = ARRAY_SIZE(described),
		.cpus = 2,
		.clock = "mono",
		.buffers = buffers,
		.buffer_count = ARRAY_SIZE(buffers),
	};
	CLEANUP(freep) char *bytes = NULL;
	struct error err;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		described[i] =
			(struct tracedat_format){ "ringtap", { formats[i], strlen(formats[i]) } };
	assert_int_equal(tracedat_header_build(&header, &bytes, &trace->size, &err), 0);
	memcpy(trace->data, bytes, trace->size);
}

static void build_trace(struct bytes *trace)
{
	struct record sampling = { .id = SAMPLING_ID };
	struct record mapping = { MAPPING_ID, .mapping = { 1, .path = "/proc/self/exe" } };
	const struct record often = { SAMPLE_ID, .stack = { frame_in(often_sampled),
							    frame_in(often_sampled) } };
	const struct record seldom = { SAMPLE_ID, .stack = { frame_in(seldom_sampled) } };
	struct stat status;

	boot_id_read(sampling.boot_id);
	assert_int_equal(stat(mapping.mapping.path, &status), 0);
	mapping.mapping.inode = status.st_ino;
	mapping.mapping.seen_realtime_ns = (time(NULL) + 1) * NS_PER_S;

	add_header(trace);
	/* Counted, these would make most stacks short ones. */
	add_page(trace, &seldom, 60);
	add_page(trace, &often, 20);
	add_page(trace, &seldom, 1);
	add_page(trace, &sampling, 1);
	add_page(trace, &mapping, 1);
}

/* Returns the number of warnings, and the names with a NUL after them. */
static size_t name(const struct bytes *trace, bool compressed, size_t step, uint64_t max_bytes,
		   struct bytes *names)
{
	CLEANUP(namer_freep) struct namer *namer = namer_new(compressed);
	const struct namer_result *result;
	struct error err;

	for (size_t at = 0; at < trace->size; at += step)
		namer_feed(namer, trace->data + at, MIN(step, trace->size - at));
	assert_int_equal(namer_finish(namer, max_bytes, &result, &err), 0);
	assert_true(result->size <= max_bytes && result->size < sizeof(names->data));
	names->size = result->size;
	memcpy(names->data, result->data ?: "", result->size);
	names->data[names->size] = '\0';
	return result->warning_count;
}

static struct bytes trace, whole, names;

static int set_up(UNUSED void **state)
{
	build_trace(&trace);
	return (int)name(&trace, false, trace.size, UINT64_MAX, &whole);
}

TEST(names_what_was_sampled_and_adds_the_build_id)
{
	assert_int_equal(
		names_size((char *)whole.data + whole.size - NAMES_LAST_LINE_BYTES, whole.size),
		whole.size);
	assert_non_null(strstr((char *)whole.data, " often_sampled\n"));
	assert_non_null(strstr((char *)whole.data, " seldom_sampled\n"));
	assert_non_null(strstr((char *)whole.data, "\nB 1 "));
	assert_null(strstr((char *)whole.data, "build_trace"));
}

TEST(takes_the_trace_in_pieces_of_any_size)
{
	const size_t steps[] = { 1, 7, 1000, PAGE_BYTES, PAGE_BYTES + 1 };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		assert_int_equal(name(&trace, false, steps[i], UINT64_MAX, &names), 0);
		assert_string_equal((char *)names.data, (char *)whole.data);
	}
}

TEST(answers_zstd_with_zstd)
{
	static struct bytes packed, plain;

	packed.size = ZSTD_compress(packed.data, sizeof(packed.data), trace.data, trace.size, 1);
	assert_int_equal(name(&packed, true, 13, UINT64_MAX, &names), 0);
	assert_int_equal(ZSTD_decompress(plain.data, sizeof(plain.data), names.data, names.size),
			 whole.size);
	assert_string_equal((char *)plain.data, (char *)whole.data);
}

TEST(gives_up_the_rarest_names_at_a_limit)
{
	bool kept_only_often = false;

	for (uint64_t limit = 0; limit < whole.size; limit += 8) {
		assert_int_equal(name(&trace, false, trace.size, limit, &names), 1);
		assert_null(strstr((char *)names.data, "seldom_sampled"));
		kept_only_often |= strstr((char *)names.data, "often_sampled") != NULL;
	}
	assert_true(kept_only_often);
}

TEST(adds_nothing_to_a_cut_header_and_survives_damage)
{
	static struct bytes damaged;

	damaged = trace;
	for (damaged.size = 0; damaged.size < PAGE_BYTES; damaged.size += 5) {
		name(&damaged, false, 64, UINT64_MAX, &names);
		assert_int_equal(names.size, 0);
	}
	/* Without the last page no file is read, which keeps this quick. */
	damaged.size = trace.size - PAGE_BYTES;
	for (size_t at = 0; at < damaged.size; at += at < 1024 ? 1 : 29) {
		damaged.data[at] ^= 0xff;
		name(&damaged, false, 3000, UINT64_MAX, &names);
		assert_null(strstr((char *)names.data, "_sampled"));
		damaged.data[at] ^= 0xff;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_what_was_sampled_and_adds_the_build_id),
		cmocka_unit_test(takes_the_trace_in_pieces_of_any_size),
		cmocka_unit_test(answers_zstd_with_zstd),
		cmocka_unit_test(gives_up_the_rarest_names_at_a_limit),
		cmocka_unit_test(adds_nothing_to_a_cut_header_and_survives_damage),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
