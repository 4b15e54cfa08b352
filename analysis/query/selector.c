#include "analysis/query/selector.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/read/event.h"
#include "common/util/json.h"

struct pattern {
	char *text;
	bool is_prefix;
};

struct condition {
	struct pattern key, value;
};

struct step {
	struct pattern category, name;
	GArray *conditions;
};

struct selector {
	GArray *steps;
};

static void condition_clear(void *data)
{
	struct condition *condition = data;

	g_free(condition->key.text);
	g_free(condition->value.text);
}

static void step_clear(void *data)
{
	struct step *step = data;

	g_free(step->category.text);
	g_free(step->name.text);
	g_array_unref(step->conditions);
}

void selector_free(struct selector *selector)
{
	g_array_unref(selector->steps);
	g_free(selector);
}

/* The first of `wanted` that no backslash escapes, or `end`. */
static const char *find(const char *at, const char *end, const char *wanted)
{
	for (; at < end && !strchr(wanted, *at); at++)
		at += *at == '\\' && at + 1 < end;
	return at;
}

static struct pattern pattern_of(const char *at, const char *end)
{
	GString *text = g_string_new(NULL);
	bool is_prefix = false;

	for (; at < end; at++) {
		is_prefix = *at == '*' && at + 1 == end;
		at += *at == '\\' && at + 1 < end;
		if (!is_prefix)
			g_string_append_c(text, *at);
	}
	return (struct pattern){ g_string_free(text, false), is_prefix };
}

/* As pattern_of(), but nothing at all matches anything. */
static struct pattern name_pattern_of(const char *at, const char *end)
{
	struct pattern pattern = pattern_of(at, end);

	pattern.is_prefix |= at == end;
	return pattern;
}

static int parse_conditions(const char *at, const char *end, struct step *step, struct error *err)
{
	while (at < end) {
		const char *stop = find(at, end, ";"), *equals;
		struct condition condition;

		at += strspn(at, " ");
		equals = find(at, stop, "=");
		if (equals == stop || equals == at)
			return error_set(err, EINVAL, "'%.*s' is not ARG=VALUE", (int)(stop - at),
					 at);
		condition =
			(struct condition){ pattern_of(at, equals), pattern_of(equals + 1, stop) };
		g_array_append_val(step->conditions, condition);
		at = stop + 1;
	}
	return 0;
}

/*
 * Finds the end of the name that starts at `at`. Parentheses are part of it, unless they hold a `=`
 * and close the step: then `*close` is the closing one.
 */
static int find_name_end(const char *at, const char *end, const char **name_end, const char **close,
			 struct error *err)
{
	*close = NULL;
	for (; (at = find(at, end, "(/")) < end && *at == '('; at++) {
		const char *inner = find(at + 1, end, "()");

		if (find(at, inner, "=") == inner)
			continue;
		inner = find(at, end, ")");
		if (inner == end)
			return error_set(err, EINVAL, "'%s' lacks its ')'", at);
		if (inner + 1 == end || inner[1] == '/') {
			*close = inner;
			break;
		}
	}
	*name_end = at;
	return 0;
}

/* Leaves `*at` on the slash after the step, or at the end. */
static int parse_step(const char **at, const char *end, struct selector *selector,
		      struct error *err)
{
	const char *colon = find(*at, end, ":/"), *name_end = end, *close;
	struct step step;

	if (*colon != ':')
		return error_set(err, EINVAL,
				 "the step '%.*s' is not CATEGORY:NAME. Markers have the category "
				 "android, an empty one matches any, and a name's own slash is \\/",
				 (int)(colon - *at), *at);
	if (find_name_end(colon + 1, end, &name_end, &close, err) < 0)
		return error_result(err);
	step = (struct step){ name_pattern_of(*at, colon), name_pattern_of(colon + 1, name_end),
			      g_array_new(false, false, sizeof(struct condition)) };
	g_array_set_clear_func(step.conditions, condition_clear);
	g_array_append_val(selector->steps, step);
	*at = close ? close + 1 : name_end;
	return close ? parse_conditions(name_end + 1, close, &step, err) : 0;
}

int selector_parse(const char *text, struct selector **selector, struct error *err)
{
	CLEANUP(selector_freep) struct selector *parsed = g_new(struct selector, 1);
	const char *const end = text + strlen(text);

	parsed->steps = g_array_new(false, false, sizeof(struct step));
	g_array_set_clear_func(parsed->steps, step_clear);
	text += *text == '/';
	do {
		if (parse_step(&text, end, parsed, err) < 0)
			return error_result(err);
	} while (text < end && ++text < end);
	*selector = TAKE(parsed);
	return 0;
}

const char *selector_category(const struct selector *selector)
{
	const struct pattern *category = &g_array_index(selector->steps, struct step, 0).category;

	return category->is_prefix ? "" : category->text;
}

static bool pattern_matches(const struct pattern *pattern, struct span text)
{
	return pattern->is_prefix ? span_starts_with(text, pattern->text)
				  : span_is(text, pattern->text);
}

/* A Chrome event may have a list of categories. */
static bool category_matches(const struct pattern *pattern, const char *list)
{
	if (pattern_matches(pattern, span_of(list)))
		return true;
	for (const char *comma; *list; list = comma + (*comma == ',')) {
		comma = strchrnul(list, ',');
		if (pattern_matches(pattern, (struct span){ list, comma - list }))
			return true;
	}
	return false;
}

/* What every node has beside its args. NULL if `key` is none of it. */
static char *own_value(const struct node *node, const char *key)
{
	if (strcmp(key, "ts_ns") == 0)
		return g_strdup_printf("%" PRIu64, node->start_ns);
	if (strcmp(key, "id") == 0)
		return g_strdup(node->id);
	if (!node->thread)
		return NULL;
	if (strcmp(key, "pid") == 0)
		return g_strdup_printf("%d", thread_pid(node->thread));
	if (strcmp(key, "tid") == 0)
		return g_strdup_printf("%d", node->thread->tid);
	return strcmp(key, "thread") == 0 ? g_strdup(node->thread->name) : NULL;
}

static bool conditions_hold(const GArray *conditions, const struct node *node)
{
	CLEANUP(json_object_putp)
	struct json_object *args =
		conditions->len && node->args ? json_tokener_parse(node->args) : NULL;

	for (size_t i = 0; i < conditions->len; i++) {
		const struct condition *condition = &g_array_index(conditions, struct condition, i);
		g_autofree char *text = NULL;
		struct json_object *value;

		if (json_object_object_get_ex(args, condition->key.text, &value))
			text = g_strdup(json_object_get_string(value) ?: "null");
		else
			text = own_value(node, condition->key.text);
		if (!text || !pattern_matches(&condition->value, span_of(text)))
			return false;
	}
	return true;
}

bool selector_matches(const struct selector *selector, const struct node *node, bool anywhere)
{
	const GArray *steps = selector->steps;

	if (anywhere ? node->depth + 1 < steps->len : node->depth + 1 != steps->len)
		return false;
	for (size_t i = steps->len; i-- > 0; node = node->parent) {
		const struct step *step = &g_array_index(steps, struct step, i);

		if (!pattern_matches(&step->name, span_of(node->name)) ||
		    !category_matches(&step->category, node->category) ||
		    !conditions_hold(step->conditions, node))
			return false;
	}
	return true;
}
