/* The sampler's bookkeeping, fed with made-up records: what a real kernel gives only by chance. */
#include <string.h>

#include "common/util/units.h"
#include "daemon/sources/sampler/records.h"
#include "daemon/store/excerpt.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"
#include "tests/support/unit.h"

enum {
	CPUS = 2,
	RING_BYTES = 16384,
	/* Above any real pid, so /proc has nothing to add. */
	GAME = 5000001,
	CHILD,
};

static struct store *store;
static struct sampler_output output;
static struct record_reader reader;
static struct record_lane lanes[CPUS];
static struct perf_event_mmap_page controls[CPUS];
static uint8_t rings[CPUS][RING_BYTES];
static struct error err;

static void start_sampler(uint64_t now_ns)
{
	reader = (struct record_reader){ .output = &output,
					 .lanes = lanes,
					 .spaces.worker = WORKER_INIT };
	assert_int_equal(code_files_new(&output, now_ns, &reader.spaces.files, &err), 0);
	reader.unwinding = unwinding_new(&output, &reader.spaces, records_have_room, &reader);
}

static void end_sampler(void)
{
	unwinding_free(reader.unwinding);
	spaces_deinit(&reader.spaces);
	code_files_free(reader.spaces.files);
}

static int set_up(void **state UNUSED)
{
	const struct page_layout layout = { 4096, 8, false };

	assert_int_equal(store_create(directory_make(AT_FDCWD, "store"),
				      directory_make(AT_FDCWD, "stage"), &layout, CPUS, &store,
				      &err),
			 0);
	assert_int_equal(sampler_output_init(&output, store, &err), 0);
	for (uint32_t cpu = 0; cpu < CPUS; cpu++) {
		/* So the first record wraps. */
		const uint64_t start = controls[cpu].data_head = RING_BYTES - 16;

		lanes[cpu] = (struct record_lane){ .ring = { &controls[cpu], rings[cpu], RING_BYTES,
							     start, start } };
		if (!output.writers[cpu])
			assert_int_equal(event_writer_new(store, BUFFER_SAMPLES, cpu,
							  &output.writers[cpu], &err),
					 0);
	}
	start_sampler(1);
	return 0;
}

static int tear_down(void **state UNUSED)
{
	end_sampler();
	sampler_output_deinit(&output);
	store_free(store);
	directory_remove(AT_FDCWD, "store");
	directory_remove(AT_FDCWD, "stage");
	return 0;
}

static void put_record(uint32_t cpu, uint32_t type, const uint64_t *words, size_t count)
{
	const struct perf_event_header header = { type, 0, (count + 1) * sizeof(*words) };

	for (size_t i = 0; i <= count; i++, controls[cpu].data_head += sizeof(*words))
		memcpy(rings[cpu] + controls[cpu].data_head % RING_BYTES,
		       i ? (const void *)&words[i - 1] : &header, sizeof(*words));
}

#define PUT(cpu, type, ...)                                                                        \
	put_record(cpu, PERF_RECORD_##type, (const uint64_t[]){ __VA_ARGS__ },                     \
		   ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))
#define IDS(pid) ((uint64_t)(pid) << 32 | (pid))
#define PUT_SAMPLE(cpu, ts, address) PUT(cpu, SAMPLE, IDS(GAME), ts, 2, PERF_CONTEXT_USER, address)

static int find_site(void *site, const void *pages, size_t size, struct error *error UNUSED)
{
	struct page_reader page;
	struct page_event event;

	for (size_t at = 0; at < size; at += store->layout.size)
		for (page_reader_init(&page, &store->layout, (const uint8_t *)pages + at);
		     page_reader_next(&page, &event);)
			if (event_id(&event) == ringtap_events[RINGTAP_SAMPLE].id)
				memcpy(site, event.data + sizeof(struct sample_record), 8);
	return 0;
}

/* Also gives the innermost call site of the CPU's last sample. */
static struct tally stored(uint32_t cpu, uint64_t *site)
{
	struct stream_excerpt excerpt;

	sampler_output_flush(&output);
	assert_int_equal(
		stream_excerpt_measure(&excerpt, &store_stream(store, BUFFER_SAMPLES, cpu)->view,
				       (struct interval){ 0, UINT64_MAX }, &store->reader, &err),
		0);
	assert_int_equal(stream_excerpt_write(&excerpt, &store->reader, find_site, site, &err), 0);
	return excerpt.tally;
}

static void map(int32_t tgid, uint64_t start, uint64_t end, uint64_t inode)
{
	char path[] = "/lib/code.so";

	spaces_map(&reader.spaces, tgid,
		   &(struct code_mapping){ start, end, 0x100, { .inode = inode }, path, 0 });
}

static uint64_t site_at(int32_t tgid, uint64_t address)
{
	const struct sample_place place = { 10, 0, tgid, tgid };
	uint64_t site = 0;

	assert_int_equal(spaces_translate(&reader.spaces, &place, &address, 1, &site), 1);
	return site;
}

TEST(a_new_mapping_leaves_the_ends_of_those_that_it_overlaps)
{
	map(GAME, 0x1000, 0x5000, 1);
	map(GAME, 0x2000, 0x3000, 2);
	assert_int_equal(site_at(GAME, 0x1fff), frame_make(1, 0x10ff));
	assert_int_equal(site_at(GAME, 0x2000), frame_make(2, 0x100));
	assert_int_equal(site_at(GAME, 0x3000), frame_make(1, 0x2100));
	map(GAME, 0x1800, 0x4000, 3);
	assert_int_equal(site_at(GAME, 0x17ff), frame_make(1, 0x8ff));
	assert_int_equal(site_at(GAME, 0x2000), frame_make(3, 0x900));
	assert_int_equal(site_at(GAME, 0x4000), frame_make(1, 0x3100));
	assert_int_equal(site_at(GAME, 0x5000), frame_make(0, 0x5000));
}

TEST(a_child_has_its_parents_code_until_it_executes_another_program)
{
	map(GAME, 0x1000, 0x2000, 1);
	spaces_fork(&reader.spaces, GAME, GAME);
	spaces_fork(&reader.spaces, GAME, CHILD);
	assert_int_equal(site_at(CHILD, 0x1000), frame_make(1, 0x100));
	spaces_exec(&reader.spaces, CHILD);
	assert_int_equal(site_at(CHILD, 0x1000), frame_make(0, 0x1000));
	assert_int_equal(site_at(GAME, 0x1000), frame_make(1, 0x100));
}

TEST(a_stack_ends_where_it_leaves_all_code)
{
	const uint64_t addresses[] = { 0x1000, 0x1008, 0x5ec2e7, 0x1010 };
	uint64_t sites[ARRAY_SIZE(addresses)];

	map(GAME, 0x1000, 0x2000, 1);
	assert_int_equal(spaces_translate(&reader.spaces,
					  &(struct sample_place){ 1, 0, GAME, GAME }, addresses,
					  ARRAY_SIZE(addresses), sites),
			 2);
}

TEST(ids_outlive_a_restart)
{
	map(GAME, 0x1000, 0x2000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 1);
	end_sampler();
	start_sampler(20);
	map(GAME, 0x1000, 0x2000, 2);
	map(GAME, 0x2000, 0x3000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 2);
	assert_int_equal(frame_mapping(site_at(GAME, 0x2000)), 1);
}

TEST(a_file_that_nobody_mapped_for_a_while_may_have_been_overwritten)
{
	map(GAME, 0x1000, 0x2000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 1);
	code_files_sweep(reader.spaces.files);
	spaces_exec(&reader.spaces, GAME);
	map(GAME, 0x1000, 0x2000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 1);
	spaces_exec(&reader.spaces, GAME);
	code_files_sweep(reader.spaces.files);
	map(GAME, 0x1000, 0x2000, 1);
	map(CHILD, 0x1000, 0x2000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 2);
	assert_int_equal(frame_mapping(site_at(CHILD, 0x1000)), 2);
}

static uint32_t id_of_new_file(void)
{
	static uint64_t inode = 100;

	map(CHILD, 0x1000, 0x2000, inode++);
	return frame_mapping(site_at(CHILD, 0x1000));
}

TEST(an_id_is_given_out_again_only_when_no_trace_can_mention_it)
{
	map(GAME, 0x1000, 0x2000, 1);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 1);
	for (uint32_t id = 2; id <= MAX_MAPPING_ID; id++)
		assert_int_equal(id_of_new_file(), id);
	code_files_sweep(reader.spaces.files);
	assert_int_equal(id_of_new_file(), 0);
	store->horizon = 11;
	code_files_sweep(reader.spaces.files);
	assert_int_equal(id_of_new_file(), 2); /* 1 is still mapped */
}

TEST(a_process_is_forgotten_one_sweep_after_its_end)
{
	map(GAME, 0x1000, 0x2000, 1);
	spaces_read(&reader.spaces, getpid(), getpid());
	spaces_exit(&reader.spaces, GAME);
	spaces_exit(&reader.spaces, getpid());
	spaces_sweep(&reader.spaces);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 1);
	spaces_sweep(&reader.spaces);
	assert_int_equal(frame_mapping(site_at(GAME, 0x1000)), 0);
	assert_int_equal(frame_mapping(site_at(getpid(), (uintptr_t)site_at)), 2);
}

TEST(a_sample_meets_what_another_cpu_mapped_before_it_and_not_after)
{
	uint64_t path = 0, site = 0;

	memcpy(&path, "/game", sizeof("/game"));
	PUT(1, MMAP2, IDS(GAME), 0x1000, 0x1000, 0x100, 0, 1, 0, 0, path, IDS(GAME), 10);
	PUT(1, MMAP2, IDS(GAME), 0x1000, 0x1000, 0x200, 0, 2, 0, 0, path, IDS(GAME), 30);
	PUT_SAMPLE(0, 20, 0x1008);
	PUT_SAMPLE(0, 40, 0x1008);
	records_drain(&reader, 39);
	assert_int_equal(stored(0, &site).events, 2);
	assert_int_equal(site, frame_make(1, 0x108));
	records_drain(&reader, 40);
	assert_int_equal(stored(0, &site).events, 4);
	assert_int_equal(site, frame_make(2, 0x208));
	assert_int_equal(controls[0].data_tail, controls[0].data_head);
}

TEST(loss_that_was_read_from_the_events_is_not_counted_again_from_the_ring)
{
	uint64_t site;

	records_state_loss(&reader, 0, 7);
	PUT(0, LOST, 0, 7, IDS(GAME), 10);
	PUT(0, LOST, 0, 2, IDS(GAME), 11);
	PUT_SAMPLE(0, 12, 0x1000);
	records_drain(&reader, 20);
	assert_int_equal(stored(0, &site).lost, 9);
}

TEST(spells_of_throttling_that_are_close_together_are_one_gap)
{
	static const uint64_t starts_ms[] = { 100, 104, 108, 5000 };
	CLEANUP(string_list_clear) struct string_list gaps = { 0 };
	CLEANUP(ledger_deinit) struct ledger ledger = { 0 };
	struct journal_view view;

	for (size_t i = 0; i < ARRAY_SIZE(starts_ms); i++) {
		PUT(0, THROTTLE, 0, 0, 0, IDS(GAME), starts_ms[i] * NS_PER_MS);
		PUT(0, UNTHROTTLE, 0, 0, 0, IDS(GAME), (starts_ms[i] + 2) * NS_PER_MS);
		records_drain(&reader, 6 * NS_PER_S);
	}
	view = journal_borrow_view(&store->ledger);
	assert_int_equal(ledger_load(&view, &ledger, &err), 0);
	ledger_describe_gaps(&ledger, 0, 6 * NS_PER_S, true, &gaps);
	assert_int_equal(gaps.count, 2);
	assert_non_null(strstr(gaps.items[0], format_time_ns(10 * NS_PER_MS).text));
	assert_non_null(strstr(gaps.items[1], "throttled"));
}

TEST(a_birth_is_seen_without_taking_its_record)
{
	PUT_SAMPLE(1, 5, 0x1000);
	PUT(1, FORK, IDS(CHILD), IDS(CHILD), 10, IDS(GAME), 10);
	assert_false(records_show_birth(&reader, GAME));
	assert_true(records_show_birth(&reader, CHILD));
	assert_true(records_show_birth(&reader, CHILD));
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_new_mapping_leaves_the_ends_of_those_that_it_overlaps),
		CASE(a_child_has_its_parents_code_until_it_executes_another_program),
		CASE(a_stack_ends_where_it_leaves_all_code),
		CASE(ids_outlive_a_restart),
		CASE(a_file_that_nobody_mapped_for_a_while_may_have_been_overwritten),
		CASE(an_id_is_given_out_again_only_when_no_trace_can_mention_it),
		CASE(a_process_is_forgotten_one_sweep_after_its_end),
		CASE(a_sample_meets_what_another_cpu_mapped_before_it_and_not_after),
		CASE(loss_that_was_read_from_the_events_is_not_counted_again_from_the_ring),
		CASE(spells_of_throttling_that_are_close_together_are_one_gap),
		CASE(a_birth_is_seen_without_taking_its_record),
	};

	if (helper_start(&(struct helper_settings){ 0 }, &err) < 0)
		fail_msg("%s", err.message);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
