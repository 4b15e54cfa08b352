#include "common/options/profile.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "common/util/units.h"

static bool is_flag(const struct option_spec *spec, const char *key)
{
	const char *flag = spec->flag;

	for (; *flag && *key == (*flag == '-' ? '_' : *flag); flag++)
		key++;
	return !*flag && !*key;
}

static int set_value(struct capture_options *options, enum option_id id, const char *key,
		     const char *value, struct error *err)
{
	const struct option_spec *spec = &option_specs[id];
	const bool is_list = spec->type == OPTION_TYPE_WORDS || spec->type == OPTION_TYPE_LINES ||
			     spec->type == OPTION_TYPE_PIDS;
	uint64_t ms;

	if (is_list && !*value)
		return 0;
	if (!is_list && options_given(options, id))
		return error_set(err, EINVAL, "is set twice");
	/* Under a key that names its unit, a bare number is not seconds. */
	if (spec->type == OPTION_TYPE_TIME && strcmp(key, spec->key) == 0 &&
	    parse_count(value, &ms, err) == 0)
		return options_set_number(options, id, ms, err);
	return options_parse(options, id, value, err);
}

static int set_option(void *context, const char *key, char *value, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list known = { 0 };

	if (strcmp(key, "duration") == 0)
		key = option_specs[OPTION_DURATION].flag;
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_spec *spec = &option_specs[id];

		if (!spec->flag)
			continue;
		if (is_flag(spec, key) || strcmp(key, spec->key) == 0) {
			if (set_value(context, id, key, ini_value_bare(value), err) < 0)
				return error_prefix(err, "%s", key);
			return 0;
		}
		string_list_add(&known, spec->flag);
	}
	return error_set(err, ENOENT, "unknown key '%.80s'; the keys are %s", key,
			 string_list_join(&known).text);
}

const struct ini_schema profile_schema = { "capture", set_option };

int profile_load(const char *path, struct capture_options *options, struct error *err)
{
	return ini_file_parse(AT_FDCWD, path, &profile_schema, options, err);
}
