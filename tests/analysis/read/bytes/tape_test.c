#include "analysis/read/bytes/tape.h"

#include <glib.h>

#include "tests/support/unit.h"

enum {
	MANY = 600000 /* they fill what a shelf keeps in memory, and what it lends */
};

struct item {
	uint64_t start_ns, end_ns, noise[2];
	uint32_t number, odd;
};

static struct item item_for(uint32_t number)
{
	const uint64_t noise = number * UINT64_C(0x9e3779b97f4a7c15);

	/* Each start comes three times, and the ends are in no order. */
	return (struct item){ number / 3 * 10, noise % 1000, { noise, -noise * noise }, number };
}

static struct tape *tape_of(struct shelf *shelf, uint32_t count)
{
	struct tape *tape = NULL;

	for (uint32_t number = 0; number < count; number++) {
		const struct item item = item_for(number);

		TAPE_ADD(shelf, &tape, &item);
	}
	return tape;
}

static void items_come_back_from_memory_and_from_the_file(UNUSED void **state)
{
	struct shelf *shelf = shelf_new();
	struct tape *tape = tape_of(shelf, MANY);
	const struct item *first = TAPE_AT(tape, struct item, 1);
	struct error err;

	assert_int_equal(shelf_check(shelf, &err), 0);
	for (uint32_t number = MANY; number-- > 0;) {
		const struct item expected = item_for(number);

		assert_memory_equal(TAPE_PEEK(tape, struct item, number), &expected,
				    sizeof(expected));
	}
	assert_true(shelf_is_crowded(shelf));
	assert_int_equal(first->number, 1);
	shelf_tidy(shelf);
	assert_false(shelf_is_crowded(shelf));
	assert_int_equal(TAPE_AT(tape, struct item, 1)->number, 1);
	shelf_free(shelf);
}

static void a_search_finds_the_first_of_equal_times(UNUSED void **state)
{
	for (uint32_t count = 0; count <= 3 * TAPE_BLOCK_ITEMS + 1; count++) {
		struct shelf *shelf = shelf_new();
		struct tape *tape = tape_of(shelf, count);

		for (uint64_t step = 0; step < 1000; step++) {
			const uint64_t ts_ns = step < 300 ? step * 5 : step * 385 % 701;

			assert_int_equal(TAPE_FIRST_FROM(tape, struct item, start_ns, ts_ns),
					 MIN(howmany(ts_ns, 10) * 3, count));
		}
		shelf_free(shelf);
	}
}

static void sorting_keeps_the_order_of_equal_times(UNUSED void **state)
{
	struct shelf *shelf = shelf_new();
	struct tape *tape = tape_of(shelf, 5000);
	struct error err;

	assert_int_equal(TAPE_SORT(&tape, struct item, end_ns, &err), 0);
	assert_int_equal(tape_length(tape), 5000);
	for (size_t i = 1; i < tape_length(tape); i++) {
		const struct item *a = TAPE_AT(tape, struct item, i - 1);
		const struct item *b = TAPE_AT(tape, struct item, i);

		assert_true(a->end_ns < b->end_ns ||
			    (a->end_ns == b->end_ns && a->number < b->number));
	}
	shelf_free(shelf);
}

static void texts_come_back_whether_shared_or_not(UNUSED void **state)
{
	struct shelf *shelf = shelf_new();
	g_autofree uint64_t *handles = g_new(uint64_t, 10000);
	char text[512];

	for (int i = 0; i < 10000; i++) {
		snprintf(text, sizeof(text), "%*d", i % 400, i);
		handles[i] = shelf_put_text(shelf, text);
	}
	assert_string_equal(shelf_text(shelf, shelf_put_text(shelf, "")), "");
	for (int i = 0; i < 10000; i++) {
		snprintf(text, sizeof(text), "%*d", i % 400, i);
		assert_string_equal(shelf_text(shelf, handles[i]), text);
	}
	shelf_free(shelf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(items_come_back_from_memory_and_from_the_file),
		cmocka_unit_test(a_search_finds_the_first_of_equal_times),
		cmocka_unit_test(sorting_keeps_the_order_of_equal_times),
		cmocka_unit_test(texts_come_back_whether_shared_or_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
