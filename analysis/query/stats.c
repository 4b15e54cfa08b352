/* `query --stats`. */
#include <inttypes.h>

#include "analysis/model/sorted.h"
#include "analysis/query/print.h"
#include "common/util/json.h"
#include "common/util/units.h"

struct group {
	const char *category, *name;
	GArray *durations; /* of uint64_t; in order once printing has begun */
	size_t count, unfinished;
	uint64_t total_ns;
};

struct stats {
	GHashTable *groups; /* a set */
	GStringChunk *names;
};

static const struct {
	const char *key, *heading;
	unsigned int percent;
} percentiles[] = {
	{ "min_ns", "MIN", 0 },  { "p50_ns", "P50", 50 }, { "p90_ns", "P90", 90 },
	{ "p95_ns", "P95", 95 }, { "p99_ns", "P99", 99 }, { "max_ns", "MAX", 100 },
};

static guint group_hash(const void *group)
{
	return g_str_hash(((const struct group *)group)->name);
}

static int compare_labels(const struct group *a, const struct group *b)
{
	return strcmp(a->category, b->category) ?: strcmp(a->name, b->name);
}

static gboolean group_equal(const void *a, const void *b)
{
	return compare_labels(a, b) == 0;
}

static void group_free(void *group)
{
	g_array_unref(((struct group *)group)->durations);
	g_free(group);
}

struct stats *stats_new(void)
{
	const struct stats stats = { g_hash_table_new_full(group_hash, group_equal, group_free,
							   NULL),
				     g_string_chunk_new(4 * KIB) };

	return g_memdup2(&stats, sizeof(stats));
}

void stats_free(struct stats *stats)
{
	if (!stats)
		return;
	g_hash_table_unref(stats->groups);
	g_string_chunk_free(stats->names);
	g_free(stats);
}

void stats_add(struct stats *stats, const struct node *node)
{
	struct group *group =
		g_hash_table_lookup(stats->groups, &(struct group){ node->category, node->name });
	const uint64_t duration_ns = node->end_ns - node->start_ns;

	if (!group) {
		group = g_new(struct group, 1);
		*group = (struct group){ g_string_chunk_insert_const(stats->names, node->category),
					 g_string_chunk_insert(stats->names, node->name),
					 NEW_ARRAY(uint64_t) };
		g_hash_table_add(stats->groups, group);
	}
	g_array_append_val(group->durations, duration_ns);
	group->count++;
	group->unfinished += node->unfinished;
	group->total_ns += duration_ns;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->count, a->count) ?: compare_labels(a, b);
}

/* By nearest rank, so it is always one of the durations. */
static uint64_t duration_at(const struct group *group, unsigned int percent)
{
	const uint64_t rank = howmany((uint64_t)group->count * percent, 100);

	return g_array_index(group->durations, uint64_t, MAX(rank, 1) - 1);
}

static void list_group(void *group, UNUSED void *same, void *groups)
{
	g_array_sort(((struct group *)group)->durations, compare_times);
	g_array_append_vals(groups, group, 1);
}

static void print_groups_json(const GArray *groups)
{
	CLEANUP(json_object_putp) struct json_object *list = json_object_new_array();

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = &g_array_index(groups, struct group, i);
		struct json_object *row = json_object_new_object();

		json_set_text(row, "category", group->category);
		json_set_text(row, "name", group->name);
		json_set_uint(row, "count", group->count);
		json_set_uint(row, "unfinished", group->unfinished);
		json_set_uint(row, "total_ns", group->total_ns);
		json_set_uint(row, "mean_ns", group->total_ns / group->count);
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			json_set_uint(row, percentiles[p].key,
				      duration_at(group, percentiles[p].percent));
		json_object_array_add(list, row);
	}
	json_print(stdout, list);
}

static void print_groups(const GArray *groups)
{
	if (groups->len == 0)
		return;
	printf("%7s %9s %9s", "COUNT", "TOTAL", "MEAN");
	for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
		printf(" %9s", percentiles[p].heading);
	puts("  SLICE");

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = &g_array_index(groups, struct group, i);

		printf("%7zu %9s %9s", group->count, format_time_ns(group->total_ns).text,
		       format_time_ns(group->total_ns / group->count).text);
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			printf(" %9s",
			       format_time_ns(duration_at(group, percentiles[p].percent)).text);
		fputs("  ", stdout);
		print_label(group->category, group->name);
		if (group->unfinished)
			printf("  (%zu unfinished, so these are lower bounds)", group->unfinished);
		putchar('\n');
	}
}

void stats_print(struct stats *stats, bool json)
{
	g_autoptr(GArray) groups = NEW_ARRAY(struct group);

	g_hash_table_foreach(stats->groups, list_group, groups);
	g_array_sort(groups, compare_groups);
	if (json)
		print_groups_json(groups);
	else
		print_groups(groups);
}
