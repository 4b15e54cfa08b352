/* `query --stats`. */
#include <inttypes.h>

#include "analysis/query/print.h"
#include "analysis/read/bytes/sorter.h"
#include "analysis/report/json_stream.h"
#include "common/util/units.h"

static const struct {
	const char *key, *heading;
	unsigned int percent;
} percentiles[] = {
	{ "min_ns", "MIN", 0 },  { "p50_ns", "P50", 50 }, { "p90_ns", "P90", 90 },
	{ "p95_ns", "P95", 95 }, { "p99_ns", "P99", 99 }, { "max_ns", "MAX", 100 },
};

struct group {
	const char *category, *name;
	size_t count, unfinished;
	uint64_t total_ns;
	size_t ranked; /* how many of its durations have come back, in order */
	uint64_t percentiles_ns[ARRAY_SIZE(percentiles)];
};

struct stats {
	GHashTable *groups; /* a set */
	GStringChunk *names;
	struct sorter *durations; /* a record's time is one, and its bytes point to its group */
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

struct stats *stats_new(void)
{
	const struct stats stats = { g_hash_table_new_full(group_hash, group_equal, g_free, NULL),
				     g_string_chunk_new(4 * KIB), sorter_new() };

	return g_memdup2(&stats, sizeof(stats));
}

void stats_free(struct stats *stats)
{
	if (!stats)
		return;
	g_hash_table_unref(stats->groups);
	g_string_chunk_free(stats->names);
	sorter_free(stats->durations);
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
					 g_string_chunk_insert(stats->names, node->name) };
		g_hash_table_add(stats->groups, group);
	}
	memcpy(sorter_add(stats->durations, (struct sorted_record){ duration_ns, sizeof(void *) }),
	       &group, sizeof(void *));
	group->count++;
	group->unfinished += node->unfinished;
	group->total_ns += duration_ns;
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = *(const struct group *const *)left,
			   *b = *(const struct group *const *)right;

	return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->count, a->count) ?: compare_labels(a, b);
}

/* By nearest rank, so each is one of the durations. */
static int find_percentiles(struct sorter *durations, struct error *err)
{
	const struct sorted_record *record;
	int result = sorter_finish(durations, err);

	while (result >= 0 && (result = sorter_next(durations, &record, err)) > 0) {
		struct group *group = *(struct group *const *)(record + 1);

		group->ranked++;
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			if (group->ranked ==
			    MAX(howmany((uint64_t)group->count * percentiles[p].percent, 100), 1))
				group->percentiles_ns[p] = record->ts_ns;
	}
	return result;
}

static void list_group(void *group, UNUSED void *same, void *groups)
{
	g_ptr_array_add(groups, group);
}

static void print_groups_json(const GPtrArray *groups)
{
	struct json_stream stream = { stdout };

	json_stream_open(&stream, NULL, '[');

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];
		struct json_object *row = json_object_new_object();

		json_set_text(row, "category", group->category);
		json_set_text(row, "name", group->name);
		json_set_uint(row, "count", group->count);
		json_set_uint(row, "unfinished", group->unfinished);
		json_set_uint(row, "total_ns", group->total_ns);
		json_set_uint(row, "mean_ns", group->total_ns / group->count);
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			json_set_uint(row, percentiles[p].key, group->percentiles_ns[p]);
		json_stream_put(&stream, NULL, row);
	}
	json_stream_close(&stream, ']');
}

static void print_groups(const GPtrArray *groups)
{
	if (groups->len == 0)
		return;
	printf("%7s %9s %9s", "COUNT", "TOTAL", "MEAN");
	for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
		printf(" %9s", percentiles[p].heading);
	puts("  SLICE");

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = groups->pdata[i];

		printf("%7zu %9s %9s", group->count, format_time_ns(group->total_ns).text,
		       format_time_ns(group->total_ns / group->count).text);
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			printf(" %9s", format_time_ns(group->percentiles_ns[p]).text);
		fputs("  ", stdout);
		print_label(group->category, group->name);
		if (group->unfinished)
			printf("  (%zu unfinished, so these are lower bounds)", group->unfinished);
		putchar('\n');
	}
}

int stats_print(struct stats *stats, bool json, struct error *err)
{
	g_autoptr(GPtrArray) groups = g_ptr_array_new();

	if (find_percentiles(stats->durations, err) < 0)
		return error_result(err);
	g_hash_table_foreach(stats->groups, list_group, groups);
	g_ptr_array_sort(groups, compare_groups);
	if (json)
		print_groups_json(groups);
	else
		print_groups(groups);
	return 0;
}
