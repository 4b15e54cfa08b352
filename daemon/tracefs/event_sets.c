#include "daemon/tracefs/event_sets.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "common/options/trigger_spec.h"
#include "common/util/ini_file.h"
#include "daemon/util/files.h"

#define SUFFIX ".set"

static const struct {
	const char *name, *text;
} built_in[] = {
#include "event_sets.inc"
};

/* The length of the set's name, or 0 if that is no set's file. */
static size_t name_length(const char *file)
{
	const char *suffix = strrchr(file, '.');

	return suffix && strcasecmp(suffix, SUFFIX) == 0 ? (size_t)(suffix - file) : 0;
}

void event_set_names(const char *dir, struct string_list *names)
{
	CLEANUP(string_list_clear) struct string_list files = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		string_list_add(names, built_in[i].name);
	directory_list(AT_FDCWD, dir, &files);
	for (size_t i = 0; i < files.count; i++) {
		for (char *c = files.items[i]; *c; c++)
			*c = tolower((unsigned char)*c);
		if (name_length(files.items[i]))
			string_list_addf(names, "%.*s", (int)name_length(files.items[i]),
					 files.items[i]);
	}
	string_list_sort_unique(names);
}

static int add_with_filter(struct string_list *list, const char *text, struct error *err)
{
	struct trigger_spec trigger;

	if (trigger_spec_parse(text, &trigger, err) < 0 || trigger.kind != TRIGGER_EVENT)
		return error_set(err, EINVAL,
				 "the value is 'SYSTEM:EVENT' or 'SYSTEM:EVENT if FILTER'");
	return string_list_add(list, text) < 0 ? error_set(err, ENOMEM, "out of memory") : 0;
}

static int set_key(void *context, const char *key, char *value, struct error *err)
{
	struct event_set *set = context;
	const struct {
		const char *key;
		struct string_list *list;
	} lists[] = {
		{ "events", &set->events },
		{ "event", &set->events },
		{ "optional", &set->optional },
		{ "include", &set->include },
		{ "include_present", &set->include_present },
	};
	char *rest;

	value = ini_value_bare(value);
	if (strcmp(key, "description") == 0) {
		free(set->description);
		set->description = strdup(value);
		return 0;
	}
	if (strcmp(key, "fault") == 0)
		return add_with_filter(&set->faults, value, err);
	if (strcmp(key, "filtered") == 0)
		return add_with_filter(&set->filtered, value, err);
	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		if (strcmp(key, lists[i].key) != 0)
			continue;
		for (char *word = strtok_r(value, ", \t", &rest); word;
		     word = strtok_r(NULL, ", \t", &rest))
			if (string_list_add(lists[i].list, word) < 0)
				return error_set(err, ENOMEM, "out of memory");
		return 0;
	}
	return error_set(err, ENOENT,
			 "unknown key '%.80s'; the keys are description, events, optional, "
			 "filtered, include, "
			 "include_present and fault, and a long list repeats its key on each line",
			 key);
}

int event_set_load(const char *dir, const char *name, struct event_set *set, struct error *err)
{
	static const struct ini_schema schema = { "set", set_key };
	CLEANUP(string_list_clear) struct string_list files = { 0 };
	char path[PATH_MAX];

	directory_list(AT_FDCWD, dir, &files);
	for (size_t i = 0; i < files.count; i++) {
		if (name_length(files.items[i]) != strlen(name) ||
		    strncasecmp(files.items[i], name, strlen(name)) != 0)
			continue;
		snprintf(path, sizeof(path), "%s/%s", dir, files.items[i]);
		if (ini_file_parse(AT_FDCWD, path, &schema, set, err) < 0)
			return error_set(err, EINVAL, "%s", err->message);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (strcasecmp(built_in[i].name, name) == 0)
			return ini_text_parse(name, built_in[i].text, strlen(built_in[i].text),
					      &schema, set, err);
	return error_set(err, ENOENT, "there is no event set '%.80s'", name);
}

void event_set_deinit(struct event_set *set)
{
	free(TAKE(set->description));
	string_list_clear(&set->events);
	string_list_clear(&set->optional);
	string_list_clear(&set->filtered);
	string_list_clear(&set->include);
	string_list_clear(&set->include_present);
	string_list_clear(&set->faults);
}
