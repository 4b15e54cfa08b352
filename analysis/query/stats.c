/* `query --stats`. */
#include <inttypes.h>

#include "analysis/query/print.h"
#include "common/util/json.h"
#include "common/util/units.h"

/* The nodes of one category and name, from the shortest to the longest. */
struct group {
	const struct node *const *nodes;
	size_t count, unfinished;
	uint64_t total_ns;
};

static const struct {
	const char *key, *heading;
	unsigned int percent;
} percentiles[] = {
	{ "min_ns", "MIN", 0 },  { "p50_ns", "P50", 50 }, { "p90_ns", "P90", 90 },
	{ "p95_ns", "P95", 95 }, { "p99_ns", "P99", 99 }, { "max_ns", "MAX", 100 },
};

static uint64_t duration_of(const struct node *node)
{
	return node->end_ns - node->start_ns;
}

static int compare_labels(const struct node *a, const struct node *b)
{
	return strcmp(a->category, b->category) ?: strcmp(a->name, b->name);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node *a = *(const struct node *const *)left;
	const struct node *b = *(const struct node *const *)right;

	return compare_labels(a, b) ?: COMPARE(duration_of(a), duration_of(b));
}

static int compare_groups(const void *left, const void *right)
{
	const struct group *a = left, *b = right;

	return COMPARE(b->total_ns, a->total_ns) ?: COMPARE(b->count, a->count);
}

/* By nearest rank, so it is always one of the durations. */
static uint64_t percentile(const struct group *group, unsigned int percent)
{
	const uint64_t rank = howmany((uint64_t)group->count * percent, 100);

	return duration_of(group->nodes[MAX(rank, 1) - 1]);
}

static GArray *make_groups(GPtrArray *sorted)
{
	const struct node *const *nodes = (const struct node *const *)sorted->pdata;
	GArray *groups = g_array_new(false, false, sizeof(struct group));

	for (size_t next = 0; next < sorted->len;) {
		struct group group = { .nodes = &nodes[next] };

		for (; next < sorted->len && compare_labels(nodes[next], group.nodes[0]) == 0;
		     next++) {
			group.count++;
			group.unfinished += nodes[next]->unfinished;
			group.total_ns += duration_of(nodes[next]);
		}
		g_array_append_val(groups, group);
	}
	g_array_sort(groups, compare_groups);
	return groups;
}

static void print_groups_json(const GArray *groups)
{
	CLEANUP(json_object_putp) struct json_object *list = json_object_new_array();

	for (size_t i = 0; i < groups->len; i++) {
		const struct group *group = &g_array_index(groups, struct group, i);
		struct json_object *row = json_object_new_object();

		json_set_text(row, "category", group->nodes[0]->category);
		json_set_text(row, "name", group->nodes[0]->name);
		json_set_uint(row, "count", group->count);
		json_set_uint(row, "unfinished", group->unfinished);
		json_set_uint(row, "total_ns", group->total_ns);
		json_set_uint(row, "mean_ns", group->total_ns / group->count);
		for (size_t p = 0; p < ARRAY_SIZE(percentiles); p++)
			json_set_uint(row, percentiles[p].key,
				      percentile(group, percentiles[p].percent));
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
			       format_time_ns(percentile(group, percentiles[p].percent)).text);
		fputs("  ", stdout);
		print_label(group->nodes[0]);
		if (group->unfinished)
			printf("  (%zu unfinished, so these are lower bounds)", group->unfinished);
		putchar('\n');
	}
}

void print_stats(GPtrArray *nodes, bool json)
{
	g_autoptr(GArray) groups = NULL;

	g_ptr_array_sort(nodes, compare_nodes);
	groups = make_groups(nodes);
	if (json)
		print_groups_json(groups);
	else
		print_groups(groups);
}
