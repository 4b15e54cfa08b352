#include "common/redact/policy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <strings.h>

#include "common/util/ini_file.h"
#include "common/util/scan.h"

enum {
	COMM_LENGTH = 15
};

/* One `event` line. */
struct event_review {
	struct string_list systems, events; /* globs, in pairs */
	struct string_list fields;          /* each after a byte that is its treatment */
};

static const char *const built_in[] = {
#include "redaction_policy.inc"
};

static const char *const treatment_names[] = {
	[TREAT_DROP] = "drop",
	[TREAT_NUMBER] = "number",
	[TREAT_TEXT] = "text",
	[TREAT_ADDRESS] = "address",
	[TREAT_NAME] = "name",
	[TREAT_PROGRAM] = "program",
	[TREAT_PATH] = "path",
	[TREAT_SECRET] = "secret",
	[TREAT_MARKER] = "marker",
	[TREAT_SLICE] = "slice",
	[TREAT_USER_STACK] = "user_stack",
};

static int out_of_memory(struct error *err)
{
	return error_set(err, ENOMEM, "out of memory");
}

/* The kernel keeps the start of a long name, and Android its end. */
static int add_name(struct pattern_set *names, const char *name)
{
	const size_t length = strlen(name);
	char start[COMM_LENGTH + 1];

	if (length <= COMM_LENGTH || strpbrk(name, "%*"))
		return pattern_set_add(names, name);
	snprintf(start, sizeof(start), "%.*s", COMM_LENGTH, name);
	return pattern_set_add(names, name)
		       ?: pattern_set_add(names, start)
				  ?: pattern_set_add(names, name + length - COMM_LENGTH);
}

static int add_patterns(struct pattern_set *set, int (*add)(struct pattern_set *, const char *),
			char *list, struct error *err)
{
	while (list) {
		char *item = strsep(&list, ",");
		const struct span bare = span_trim(span_of(item));
		int result;

		item[span_end(bare) - item] = '\0';
		result = bare.length ? add(set, bare.data) : 0;
		if (result == -EINVAL)
			return error_set(err, EINVAL, "'%s' has more than %d stars", bare.data,
					 PATTERN_MAX_STARS);
		if (result < 0)
			return out_of_memory(err);
	}
	return 0;
}

static int add_field(struct event_review *review, char *word, struct error *err)
{
	const char *first = strsep(&word, "=");
	size_t treatment = word ? 0 : TREAT_NUMBER;

	while (word && treatment < ARRAY_SIZE(treatment_names) &&
	       (!treatment_names[treatment] || strcasecmp(word, treatment_names[treatment]) != 0))
		treatment++;
	if (treatment == ARRAY_SIZE(treatment_names))
		return error_set(err, EINVAL,
				 "'%s' is no treatment; a field may be a number, text, address, "
				 "name, program, path, secret, marker or slice, or be a drop",
				 word);
	return string_list_addf(&review->fields, "%c%s", '0' + (int)treatment, first) < 0
		       ? out_of_memory(err)
		       : 0;
}

static int add_review(struct redaction_policy *policy, char *words, struct error *err)
{
	struct event_review *review =
		reallocarray(policy->reviews, policy->review_count + 1, sizeof(*review));

	if (!review)
		return out_of_memory(err);
	policy->reviews = review;
	review += policy->review_count++;
	*review = (struct event_review){ 0 };
	for (char *word; (word = strsep(&words, " \t,"));) {
		char *colon = strchr(word, ':');

		if (!colon && *word && add_field(review, word, err) < 0)
			return error_result(err);
		if (colon && (string_list_addf(&review->systems, "%.*s", (int)(colon - word), word)
				      ?: string_list_add(&review->events, colon + 1)) < 0)
			return out_of_memory(err);
	}
	return review->events.count
		       ? 0
		       : error_set(err, EINVAL,
				   "the value is 'SYSTEM:EVENT... FIELD[=TREATMENT]...'");
}

static int set_key(void *context, const char *key, char *value, struct error *err)
{
	struct redaction_policy *policy = context;

	if (strcmp(key, "names") == 0)
		return add_patterns(&policy->names, add_name, ini_value_bare(value), err);
	if (strcmp(key, "markers") == 0)
		return add_patterns(&policy->slices, pattern_set_add, ini_value_bare(value), err);
	if (strcmp(key, "events") == 0)
		return add_review(policy, ini_value_bare(value), err);
	return error_set(err, ENOENT, "unknown key; the keys are names, markers and events");
}

static const struct ini_schema schema = { "redact", set_key };

static int is_policy_file(const struct dirent *entry)
{
	return fnmatch("*.conf", entry->d_name, FNM_CASEFOLD | FNM_PERIOD) == 0;
}

static int load_folder(struct redaction_policy *policy, const char *dir, struct error *err)
{
	CLEANUP(freep) struct dirent **entries = NULL;
	const int count = scandir(dir, &entries, is_policy_file, alphasort);
	int result = count < 0 && errno != ENOENT ? error_errno(err, "reading %s", dir) : 0;

	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", dir, entries[i]->d_name);
		result = result ?: ini_file_parse(AT_FDCWD, path, &schema, policy, err);
		free(entries[i]);
	}
	return result;
}

int redaction_policy_load(struct redaction_policy *policy, const char *dir, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (ini_text_parse("the built-in policy", built_in[i], strlen(built_in[i]), &schema,
				   policy, err) < 0)
			return error_result(err);
	return dir ? load_folder(policy, dir, err) : 0;
}

void redaction_policy_deinit(struct redaction_policy *policy)
{
	pattern_set_deinit(&policy->names);
	pattern_set_deinit(&policy->slices);
	for (size_t i = 0; i < policy->review_count; i++) {
		string_list_clear(&policy->reviews[i].systems);
		string_list_clear(&policy->reviews[i].events);
		string_list_clear(&policy->reviews[i].fields);
	}
	free(TAKE(policy->reviews));
	policy->review_count = 0;
}

static bool covers(const struct event_review *review, const char *system, const char *event)
{
	for (size_t i = 0; i < review->events.count; i++) {
		const char *glob = review->events.items[i];

		/* With no system to narrow it, a lone star would take in every event. */
		if ((*system ? fnmatch(review->systems.items[i], system, 0) == 0
			     : strcmp(glob, "*") != 0) &&
		    fnmatch(glob, event, 0) == 0)
			return true;
	}
	return false;
}

bool redaction_policy_keeps(const struct redaction_policy *policy, const char *system,
			    const char *event)
{
	for (size_t i = 0; i < policy->review_count; i++)
		if (covers(&policy->reviews[i], system, event))
			return true;
	return false;
}

enum treatment redaction_policy_treatment(const struct redaction_policy *policy, const char *system,
					  const char *event, struct span field)
{
	for (size_t i = policy->review_count; i-- > 0;) {
		const struct event_review *review = &policy->reviews[i];

		for (size_t n = review->fields.count; n-- > 0;)
			if (span_is(field, review->fields.items[n] + 1) &&
			    covers(review, system, event))
				return review->fields.items[n][0] - '0';
	}
	return TREAT_DROP;
}
