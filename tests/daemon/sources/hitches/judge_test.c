/* A compositor and a client on one CPU, with ids that no real thread has. */
#include "common/util/units.h"
#include "daemon/sources/hitches/screen.h"
#include "daemon/sources/hitches/slices.h"
#include "tests/support/unit.h"

enum {
	COMPOSITOR = 5000001,
	CLIENT,
	LOADER,
	OTHER_CLIENT,
};

static struct scene {
	struct trigger_spec trigger;
	struct judge judge;
	struct screen screen;
	struct screen_cpu cpu;
	uint32_t running, sequence;
	bool has_probes, is_cooling;
	struct string_list hits;
} scene;

static bool on_hit(void *context UNUSED, const struct hit *hit)
{
	assert_true(hit->onset_ns < hit->ts_ns && hit->ts_ns <= scene.judge.now_ns);
	return !scene.is_cooling && string_list_add(&scene.hits, hit->reason) == 0;
}

static void begin(const char *trigger, bool has_probes)
{
	struct error err;

	memset(&scene, 0, sizeof(scene));
	scene.has_probes = has_probes;
	scene.judge = (struct judge){ &scene.trigger, 1, .hit = on_hit,
				      .threads = { &scene.running, .filter_dir = -1 },
				      .now_ns = NS_PER_S };
	scene.screen.judge = &scene.judge;
	scene.screen.cpus = &scene.cpu;
	screen_reset(&scene.screen);
	assert_int_equal(trigger_spec_parse(trigger, &scene.trigger, &err), 0);
}

/* Time passes, and the daemon looks as often as it may. */
static void pass(uint64_t ms)
{
	while (ms--) {
		scene.judge.now_ns += NS_PER_MS;
		flip_tracker_flush(&scene.screen.tracker, scene.judge.now_ns);
		judge_open_gaps(&scene.judge);
	}
}

static void wake(uint32_t waker, uint32_t tid)
{
	const struct wakeup wakeup = { scene.judge.now_ns, 0, waker, tid, !waker };

	screen_wakeup(&scene.screen, &wakeup);
	threads_wake(&scene.judge.threads, &wakeup);
}

static void run(uint32_t tid, uint64_t ms)
{
	threads_switch_in(&scene.judge.threads, scene.judge.now_ns, 0, tid);
	pass(ms);
}

static void leave(uint32_t tid, enum thread_state state)
{
	threads_switch_out(&scene.judge.threads, scene.judge.now_ns, tid, state);
}

static void flip(void)
{
	const uint64_t now_ns = scene.judge.now_ns;

	screen_flip(&scene.screen, &(struct wakeup){ now_ns, .by_interrupt = true },
		    (struct flip_report){ now_ns, .file = 1, .sequence = ++scene.sequence });
	wake(0, COMPOSITOR);
	run(COMPOSITOR, 1);
	leave(COMPOSITOR, THREAD_SLEEPING);
}

/* Takes 14 ms more than its work. */
static void draw(uint32_t client, uint64_t work_ms)
{
	wake(0, client);
	run(client, work_ms);
	if (scene.has_probes)
		screen_present(&scene.screen, client,
			       &(struct present){ scene.judge.now_ns, .event = APP_EGL_SWAP });
	wake(client, COMPOSITOR);
	leave(client, THREAD_SLEEPING);
	run(COMPOSITOR, 3);
	leave(COMPOSITOR, THREAD_SLEEPING);
	pass(8);
	flip();
	pass(2);
}

static void animate(uint32_t client, int frames)
{
	while (frames--)
		draw(client, 2);
}

static void stop(uint32_t tid)
{
	wake(0, tid);
	run(tid, 0);
	leave(tid, THREAD_BLOCKED);
}

static void expect_hits(const char *reasons)
{
	assert_string_equal(string_list_join(&scene.hits).text, reasons);
	string_list_clear(&scene.hits);
	judge_forget(&scene.judge);
}

TEST(blinking_typing_and_resting_are_no_hits)
{
	static const char *const triggers[] = { "hitch", "flip:50ms", "hitch:50ms" };
	unsigned int seed = 1;

	for (size_t i = 0; i < 2 * ARRAY_SIZE(triggers); i++) {
		begin(triggers[i / 2], i % 2);
		animate(CLIENT, 30);
		pass(20000);
		for (int frame = 0; frame < 180; frame++) {
			const uint64_t pauses_ms[] = { 500, 40 + rand_r(&seed) % 300, 120 };

			draw(CLIENT, 5);
			pass(pauses_ms[frame / 60]);
		}
		expect_hits("");
	}
}

TEST(slow_answers_to_uneven_keys_are_no_freeze)
{
	static const uint64_t work_ms[] = { 70, 45, 60, 90, 45, 120, 160 };

	for (int has_probes = 0; has_probes < 2; has_probes++) {
		begin("hitch", has_probes);
		for (size_t key = 0; key < 60; key++) {
			draw(CLIENT, work_ms[key % ARRAY_SIZE(work_ms)]);
			pass(key % 3 ? 5 : 25);
		}
		expect_hits("");
	}
}

TEST(a_stall_is_one_hit_with_or_without_probes)
{
	for (int has_probes = 0; has_probes < 2; has_probes++) {
		begin("hitch", has_probes);
		animate(CLIENT, 30);
		draw(CLIENT, 286);
		animate(CLIENT, 30);
		expect_hits(has_probes ? "freeze: 300 ms between frames of a program (pid 5000002)"
				       : "freeze: 300 ms between flips");
	}
}

TEST(a_limit_takes_late_frames_too_but_none_shorter)
{
	static const char *const cases[][2] = { { "hitch", "" },
						{ "flip:50ms", "late frame: 64 ms between flips" },
						{ "flip:70ms", "" } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin(cases[i][0], true);
		animate(CLIENT, 30);
		draw(CLIENT, 50);
		animate(CLIENT, 3);
		expect_hits(cases[i][1]);
	}
}

TEST(a_frozen_application_is_found_beside_one_that_animates)
{
	begin("hitch", true);
	animate(CLIENT, 30);
	stop(CLIENT);
	animate(OTHER_CLIENT, 124);
	animate(CLIENT, 3);
	expect_hits("freeze: 2 s between frames of a program (pid 5000002)");
}

TEST(a_freeze_that_goes_on_is_one_hit_even_when_it_ends)
{
	for (int i = 0; i < 4; i++) {
		begin("hitch", i / 2);
		animate(CLIENT, 30);
		stop(i % 2 ? CLIENT : COMPOSITOR);
		pass(30000);
		assert_int_equal(scene.hits.count, 1);
		animate(CLIENT, 30);
		expect_hits(i == 3 ? "freeze: no frames of a program (pid 5000002) for 3 s so far"
				   : "freeze: no flips for 3 s so far");
	}
}

TEST(a_freeze_after_a_long_rest_outlasts_a_cool_down)
{
	begin("flip:50ms", false);
	animate(CLIENT, 30);
	pass(60000);
	stop(COMPOSITOR);
	scene.is_cooling = true;
	pass(4999);
	scene.is_cooling = false;
	pass(5000);
	expect_hits("freeze: no flips for 5 s so far");
}

TEST(waiting_for_a_busy_thread_or_for_a_fence_is_a_freeze)
{
	begin("hitch", false);
	animate(CLIENT, 30);
	threads_clone(&scene.judge.threads, CLIENT, LOADER);
	run(LOADER, 484);
	wake(LOADER, CLIENT);
	leave(LOADER, THREAD_SLEEPING);
	animate(CLIENT, 30);
	threads_fence_wait(&scene.judge.threads, scene.judge.now_ns, CLIENT, true);
	pass(384);
	threads_fence_wait(&scene.judge.threads, scene.judge.now_ns, CLIENT, false);
	animate(CLIENT, 3);
	expect_hits("freeze: 500 ms between flips, freeze: 400 ms between flips");
}

TEST(a_program_that_ends_or_whose_switch_was_omitted_is_not_frozen)
{
	for (int ends = 0; ends < 2; ends++) {
		begin("hitch", true);
		animate(CLIENT, 30);
		wake(0, CLIENT);
		run(CLIENT, 1);
		if (ends)
			leave(CLIENT, THREAD_DEAD);
		threads_see(&scene.judge.threads, scene.judge.now_ns, 0, 0);
		pass(10000);
		expect_hits("");
	}
}

TEST(an_idle_gap_judges_by_length)
{
	begin("flip:50ms", false);
	scene.judge.idle_gap_ns = NS_PER_S;
	animate(CLIENT, 2);
	pass(1000);
	animate(CLIENT, 2);
	pass(484);
	animate(CLIENT, 2);
	expect_hits("late frame: 500 ms between flips");
}

TEST(a_slice_is_late_by_its_work_and_not_by_its_rest)
{
	/* Its beginning, one that is not its end, and its end. */
	static const char *const syntaxes[][4] = {
		{ "B|1|a:b", "B|1|a:bc", "E|1", "E" },
		{ "S|1|a:b|4", "F|1|a|4", "E|1", "F|1|a:b|4" },
		{ "a:b (begin_ctx=4)", "a:bc (begin_ctx=5)", "end_ctx=5", "end_ctx=4" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(syntaxes); i++) {
		begin("slice:a:b:50ms", false);
		for (int frame = 0; frame < 30; frame++) {
			for (int marker = 0; marker < 3; marker++)
				slices_marker(&scene.judge, CLIENT, syntaxes[i][marker]);
			leave(CLIENT, THREAD_SLEEPING);
			pass(frame == 20 ? 1990 : 6);
			slices_marker(&scene.judge, CLIENT, syntaxes[i][3]);
			pass(frame == 10 ? 500 : 10);
		}
		pass(10000);
		expect_hits("freeze: 2 s between starts of a:b");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blinking_typing_and_resting_are_no_hits),
		cmocka_unit_test(slow_answers_to_uneven_keys_are_no_freeze),
		cmocka_unit_test(a_stall_is_one_hit_with_or_without_probes),
		cmocka_unit_test(a_limit_takes_late_frames_too_but_none_shorter),
		cmocka_unit_test(a_frozen_application_is_found_beside_one_that_animates),
		cmocka_unit_test(a_freeze_that_goes_on_is_one_hit_even_when_it_ends),
		cmocka_unit_test(a_freeze_after_a_long_rest_outlasts_a_cool_down),
		cmocka_unit_test(waiting_for_a_busy_thread_or_for_a_fence_is_a_freeze),
		cmocka_unit_test(a_program_that_ends_or_whose_switch_was_omitted_is_not_frozen),
		cmocka_unit_test(an_idle_gap_judges_by_length),
		cmocka_unit_test(a_slice_is_late_by_its_work_and_not_by_its_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
