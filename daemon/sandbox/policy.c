#include "daemon/sandbox/policy.h"

#include <ctype.h>
#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
	MAX_ARGUMENTS = 6
};

static const struct {
	const char *name;
	uint32_t value;
} constants[] = {
	{ "AF_UNIX", AF_UNIX },     { "CLONE_THREAD", CLONE_THREAD }, { "ENOSYS", ENOSYS },
	{ "PROT_EXEC", PROT_EXEC }, { "PROT_WRITE", PROT_WRITE },
};

/* What is left of one rule. */
struct words {
	const char *current; /* "" at the end */
	char *rest;
};

static const char *next_word(struct words *words)
{
	const char *word = words->current;

	words->current = strtok_r(NULL, " \t", &words->rest) ?: "";
	return word;
}

static bool accept_word(struct words *words, const char *word)
{
	return strcmp(words->current, word) == 0 && next_word(words);
}

static int parse_value(const char *word, uint64_t *value, struct error *err)
{
	const uint64_t flip = *word == '~' ? UINT64_MAX : 0;
	const char *name = flip ? word + 1 : word;
	char *end;

	*value = strtoull(name, &end, 0) ^ flip;
	if (isdigit((unsigned char)*name) && !*end)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (strcmp(constants[i].name, name) == 0) {
			*value = constants[i].value ^ flip;
			return 0;
		}
	}
	return error_set(err, EINVAL, "unknown constant '%s'", word);
}

static int parse_atom(struct words *words, struct scmp_arg_cmp *atom, struct error *err)
{
	const char *name = next_word(words);
	const char *relation = next_word(words);
	uint64_t value;

	if (strlen(name) != 4 || strncmp(name, "arg", 3) != 0 || name[3] < '0' ||
	    name[3] >= '0' + MAX_ARGUMENTS)
		return error_set(err, EINVAL, "'%s' is no argument", name);
	if (parse_value(next_word(words), &value, err) < 0)
		return error_result(err);

	const unsigned int argument = name[3] - '0';

	if (strcmp(relation, "==") == 0)
		*atom = SCMP_CMP(argument, SCMP_CMP_EQ, value, 0);
	else if (strcmp(relation, "in") == 0)
		*atom = SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, ~value, 0);
	else if (strcmp(relation, "&") == 0 && __builtin_popcountll(value) == 1)
		*atom = SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, value, value);
	else
		return error_set(err, EINVAL, "'%s' is not ==, in, or & with one bit", relation);
	return 0;
}

static int add(scmp_filter_ctx filter, uint32_t action, int call, unsigned int count,
	       const struct scmp_arg_cmp *atoms, struct error *err)
{
	int result = seccomp_rule_add_array(filter, action, call, count, atoms);

	return result < 0 ? error_set(err, -result, "libseccomp: %s", strerror(-result)) : 0;
}

static int add_actions(scmp_filter_ctx filter, int call, struct words *words, struct error *err)
{
	uint64_t code;

	if (accept_word(words, "1"))
		return add(filter, SCMP_ACT_ALLOW, call, 0, NULL, err);
	if (accept_word(words, "return")) {
		if (parse_value(next_word(words), &code, err) < 0)
			return error_result(err);
		return add(filter, SCMP_ACT_ERRNO(code), call, 0, NULL, err);
	}
	do {
		struct scmp_arg_cmp atoms[MAX_ARGUMENTS];
		unsigned int count = 0;

		do {
			if (parse_atom(words, &atoms[count++], err) < 0)
				return error_result(err);
		} while (count < MAX_ARGUMENTS && accept_word(words, "&&"));
		if (add(filter, SCMP_ACT_ALLOW, call, count, atoms, err) < 0)
			return error_result(err);
	} while (accept_word(words, "||"));
	return 0;
}

static int add_rule(scmp_filter_ctx filter, uint32_t arch, char *line, struct error *err)
{
	const char *name = strsep(&line, ":");
	struct words words = { .current = "", .rest = line };

	if (!line)
		return error_set(err, EINVAL, "no ':' after the call's name");
	if (seccomp_syscall_resolve_name_arch(arch, name) < 0)
		return error_set(err, EINVAL, "this architecture has no call '%s'", name);
	next_word(&words);
	/* libseccomp takes native numbers, and translates them for the filter's architecture. */
	if (add_actions(filter, seccomp_syscall_resolve_name(name), &words, err) < 0)
		return error_result(err);
	return *words.current ? error_set(err, EINVAL, "unexpected '%s'", words.current) : 0;
}

int policy_add_rules(scmp_filter_ctx filter, uint32_t arch, const char *text, struct error *err)
{
	CLEANUP(freep) char *copy = strdup(text);
	char *rest = copy;

	if (!copy)
		return error_set(err, ENOMEM, "out of memory");
	for (int number = 1; rest; number++) {
		char *line = strsep(&rest, "\n");

		if (*line && *line != '#' && add_rule(filter, arch, line, err) < 0)
			return error_prefix(err, "line %d", number);
	}
	return 0;
}
