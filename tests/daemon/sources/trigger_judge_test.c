#include "daemon/sources/triggers/judge.h"

#include "common/util/units.h"
#include "tests/support/unit.h"

struct court {
	struct trigger_spec trigger;
	struct trigger_judge judge;
	struct string_list hits; /* their times, in milliseconds */
};

static void on_hit(void *context, uint64_t ts, const char *reason UNUSED)
{
	string_list_addf(&((struct court *)context)->hits, "%d", (int)(ts / NS_PER_MS));
}

static void open_court(struct court *court, const char *trigger)
{
	struct error err;

	*court = (struct court){ .judge = { .triggers = &court->trigger,
					    .trigger_count = 1,
					    .idle_gap_ns = NS_PER_S,
					    .hit = on_hit,
					    .context = court } };
	assert_int_equal(trigger_spec_parse(trigger, &court->trigger, &err), 0);
}

static void see(struct court *court, enum sighting_kind kind, uint32_t crtc, uint64_t ms)
{
	trigger_judge_add(&court->judge, &(struct sighting){ .ts = ms * NS_PER_MS,
							     .kind = kind,
							     .track = crtc,
							     .wait = { .since_ns = ms * NS_PER_MS,
								       .crtc = crtc } });
}

static void expect_hits(struct court *court, const char *times)
{
	trigger_judge_decide(&court->judge, UINT64_MAX);
	assert_string_equal(string_list_join(&court->hits).text, times);
	string_list_clear(&court->hits);
	trigger_judge_deinit(&court->judge);
}

TEST(flips_are_judged_in_time_order_and_for_each_crtc)
{
	struct court court;

	open_court(&court, "flip:50ms");
	for (uint64_t ms = 40; ms <= 400; ms += 80)
		see(&court, SIGHTING_FLIP, 0, ms);
	for (uint64_t ms = 80; ms <= 400; ms += 80)
		see(&court, SIGHTING_FLIP, 0, ms);
	see(&court, SIGHTING_FLIP, 1, 100);
	see(&court, SIGHTING_FLIP, 1, 150);
	see(&court, SIGHTING_FLIP, 1, 201);
	expect_hits(&court, "201");
}

TEST(idleness_and_loss_are_no_stutter)
{
	struct court court;

	open_court(&court, "flip:50ms");
	see(&court, SIGHTING_FLIP, 0, 10);
	see(&court, SIGHTING_FLIP, 0, 1011);
	see(&court, SIGHTING_LOSS, 0, 1100);
	see(&court, SIGHTING_FLIP, 0, 1200);
	see(&court, SIGHTING_FLIP, 0, 2200);
	expect_hits(&court, "2200");
}

TEST(a_vblank_that_was_asked_for_is_no_flip)
{
	struct court court;

	open_court(&court, "flip:50ms");
	see(&court, SIGHTING_DELIVERED, 0, 10);
	see(&court, SIGHTING_QUEUED, 0, 30);
	see(&court, SIGHTING_DELIVERED, 0, 50);
	see(&court, SIGHTING_DELIVERED, 0, 90);
	expect_hits(&court, "90");
}

TEST(slices_match_by_whole_name_and_thread)
{
	struct court court;

	open_court(&court, "slice:a:b:50ms");
	trigger_judge_add_marker(&court.judge, 10 * NS_PER_MS, 1, "B|1|a:b");
	trigger_judge_add_marker(&court.judge, 40 * NS_PER_MS, 1, "B|1|a:bc");
	trigger_judge_add_marker(&court.judge, 45 * NS_PER_MS, 2, "B|1|a:b");
	trigger_judge_add_marker(&court.judge, 70 * NS_PER_MS, 1, "a:b (begin_ctx=4)");
	expect_hits(&court, "70");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flips_are_judged_in_time_order_and_for_each_crtc),
		cmocka_unit_test(idleness_and_loss_are_no_stutter),
		cmocka_unit_test(a_vblank_that_was_asked_for_is_no_flip),
		cmocka_unit_test(slices_match_by_whole_name_and_thread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
