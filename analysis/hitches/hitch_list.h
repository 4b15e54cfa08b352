/* The hitches of many saves, each once, and their groups. */
#pragma once

#include <glib.h>
#include <json-c/json.h>
#include <stdbool.h>

#include "common/util/error.h"

/* Its texts belong to `json`, and are "" where that has null. */
struct hitch {
	struct json_object *json;
	const char *host, *time, *reason, *series, *cause, *culprit, *advice, *evidence, *page,
		*command;
	uint64_t ts_ns, dur_ns, lost_ns;
};

struct hitch_group {
	const struct hitch *worst;
	GPtrArray *hitches; /* worst first */
	uint64_t lost_ns;
};

struct hitch_list {
	GArray *hitches; /* struct hitch, by host and time */
	GArray *groups;  /* struct hitch_group, most time lost first */
	size_t saves;
};

/* `paths` are digests. Deinitialise the list either way. */
int hitch_list_load(struct hitch_list *list, const char *const *paths, size_t count,
		    struct error *err);
void hitch_list_deinit(struct hitch_list *list);

/* "14 hitches, 3.1 s lost: the game was preempted by tracker-miner", for g_free(). */
char *hitch_group_title(const struct hitch_group *group);

void hitch_list_print_text(FILE *out, const struct hitch_list *list);
void hitch_list_print_json(FILE *out, const struct hitch_list *list);
void hitch_list_print_csv(FILE *out, const struct hitch_list *list);
/* For a file beside the digests. */
void hitch_list_print_page(FILE *out, const struct hitch_list *list);
