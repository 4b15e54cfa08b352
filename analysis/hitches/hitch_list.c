#include "analysis/hitches/hitch_list.h"

#include <errno.h>

#include "analysis/model/sorted.h"
#include "common/util/json.h"
#include "common/util/units.h"

enum {
	MINUTE_LENGTH = sizeof("2026-12-31T03:15") - 1
};

static const char *text_of(struct json_object *row, const char *key)
{
	return json_object_get_string(json_object_object_get(row, key)) ?: "";
}

static struct hitch hitch_of(struct json_object *row)
{
	struct json_object *evidence = json_object_object_get(row, "evidence");
	const bool has_evidence = json_object_is_type(evidence, json_type_array) &&
				  json_object_array_length(evidence);

	return (struct hitch){
		.json = json_object_get(row),
		.host = text_of(row, "host"),
		.time = text_of(row, "time"),
		.reason = text_of(row, "reason"),
		.series = text_of(row, "series"),
		.cause = text_of(row, "cause"),
		.culprit = text_of(row, "culprit"),
		.advice = text_of(row, "advice"),
		.evidence = has_evidence
				    ? json_object_get_string(json_object_array_get_idx(evidence, 0))
					      ?: ""
				    : "",
		.page = text_of(row, "page"),
		.command = text_of(row, "command"),
		.ts_ns = json_object_get_uint64(json_object_object_get(row, "ts_ns")),
		.dur_ns = json_object_get_uint64(json_object_object_get(row, "dur_ns")),
		.lost_ns = json_object_get_uint64(json_object_object_get(row, "lost_ns")),
	};
}

static void hitch_deinit(void *hitch)
{
	json_object_put(((struct hitch *)hitch)->json);
}

static int by_host_and_time(const void *a, const void *b)
{
	const struct hitch *left = a, *right = b;

	return strcmp(left->host, right->host) ?: strcmp(left->time, right->time) ?: COMPARE(right->dur_ns, left->dur_ns);
}

/* Saves overlap, and one stall may be an application's in one of them and the display's in the
 * next. */
static bool repeats(const struct hitch *hitch, const struct hitch *earlier)
{
	return strcmp(hitch->host, earlier->host) == 0 &&
	       strncmp(hitch->time, earlier->time, MINUTE_LENGTH) == 0 &&
	       strcmp(hitch->cause, earlier->cause) == 0 &&
	       overlap_ns(hitch->ts_ns, hitch->ts_ns + hitch->dur_ns, earlier->ts_ns,
			  earlier->ts_ns + earlier->dur_ns) >
		       MIN(hitch->dur_ns, earlier->dur_ns) / 2;
}

static void drop_repeats(GArray *hitches)
{
	for (size_t i = hitches->len; i-- > 1;) {
		const struct hitch *hitch = &g_array_index(hitches, struct hitch, i);

		if (repeats(hitch, hitch - 1))
			g_array_remove_index(hitches, hitch->dur_ns > hitch[-1].dur_ns ? i - 1 : i);
	}
}

static int by_loss(const void *a, const void *b)
{
	return COMPARE((*(const struct hitch *const *)b)->lost_ns,
		       (*(const struct hitch *const *)a)->lost_ns);
}

static int groups_by_loss(const void *a, const void *b)
{
	const struct hitch_group *left = a, *right = b;

	return COMPARE(right->lost_ns, left->lost_ns)
		       ?: COMPARE(right->hitches->len, left->hitches->len);
}

/* Reasons that differ only in their figures are one. */
static char *key_of(const struct hitch *hitch)
{
	GString *key = g_string_new(hitch->cause);

	g_string_append(key, hitch->culprit);
	for (const char *at = hitch->reason; !*hitch->cause && *at; at++)
		if (!g_ascii_isdigit(*at))
			g_string_append_c(key, *at);
	return g_string_free(key, false);
}

static void find_groups(struct hitch_list *list)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	for (size_t i = 0; i < list->hitches->len; i++) {
		struct hitch *hitch = &g_array_index(list->hitches, struct hitch, i);
		char *key = key_of(hitch);
		size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, key));

		if (!place)
			place = g_array_append_val(
					list->groups,
					(struct hitch_group){ .hitches = g_ptr_array_new() })
					->len;
		g_hash_table_insert(places, key, GSIZE_TO_POINTER(place));
		g_ptr_array_add(g_array_index(list->groups, struct hitch_group, place - 1).hitches,
				hitch);
		g_array_index(list->groups, struct hitch_group, place - 1).lost_ns +=
			hitch->lost_ns;
	}
	for (size_t i = 0; i < list->groups->len; i++) {
		struct hitch_group *group = &g_array_index(list->groups, struct hitch_group, i);

		g_ptr_array_sort(group->hitches, by_loss);
		group->worst = group->hitches->pdata[0];
	}
	g_array_sort(list->groups, groups_by_loss);
}

int hitch_list_load(struct hitch_list *list, const char *const *paths, size_t count,
		    struct error *err)
{
	*list = (struct hitch_list){ NEW_ARRAY(struct hitch), NEW_ARRAY(struct hitch_group),
				     count };
	g_array_set_clear_func(list->hitches, hitch_deinit);
	for (size_t i = 0; i < count; i++) {
		CLEANUP(json_object_putp)
		struct json_object *rows = json_object_from_file(paths[i]);

		if (!json_object_is_type(rows, json_type_array))
			return error_set(err, EINVAL,
					 "%s is damaged; remove it, and it is made anew", paths[i]);
		for (size_t n = 0; n < json_object_array_length(rows); n++) {
			const struct hitch hitch = hitch_of(json_object_array_get_idx(rows, n));

			g_array_append_val(list->hitches, hitch);
		}
	}
	g_array_sort(list->hitches, by_host_and_time);
	drop_repeats(list->hitches);
	find_groups(list);
	return 0;
}

void hitch_list_deinit(struct hitch_list *list)
{
	for (size_t i = 0; list->groups && i < list->groups->len; i++)
		g_ptr_array_unref(g_array_index(list->groups, struct hitch_group, i).hitches);
	g_clear_pointer(&list->groups, g_array_unref);
	g_clear_pointer(&list->hitches, g_array_unref);
}

char *hitch_group_title(const struct hitch_group *group)
{
	const unsigned int count = group->hitches->len;

	if (!*group->worst->cause)
		return g_strdup_printf("%u save%s with no late frame: %s", count,
				       count == 1 ? "" : "s", group->worst->reason);
	return g_strdup_printf("%u hitch%s, %.1f s lost: %s", count, count == 1 ? "" : "es",
			       (double)group->lost_ns / NS_PER_S, group->worst->culprit);
}
