#include "common/util/program_name.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "common/util/macros.h"
#include "common/util/scan.h"

/* Each list is of patterns, with a space between them. None begins with "?" or "[". */
struct interpreter {
	const char *programs;
	const char *scripts;       /* how a script is told from the value of an unknown option */
	const char *code_letters;  /* options after which no script follows */
	const char *name_letters;  /* options whose value is what runs */
	const char *value_letters; /* options with another value, attached or in the next word */
	const char *tail_letters;  /* options that take only the rest of their word */
	/* Whole words. */
	const char *code_options, *name_options, *value_options, *flags;
};

static const struct interpreter interpreters[] = {
	{ "python python[0-9]* pypy pypy[0-9]*", "*.py", "c", "m", "WXQ", "", "", "",
	  "--check-hash-based-pycs", "" },
	{ "sh ash bash dash ksh mksh zsh fish", "*.sh", "cs", "", "oOC", "", "--command*", "",
	  "--rcfile --init-file +o +O", "--login --posix --no* +*" },
	{ "perl perl[0-9]*", "*.pl", "eE", "", "I", "CDFMVdimx", "", "", "", "" },
	{ "ruby ruby[0-9]*", "*.rb", "e", "", "CEIr", "FKWix", "", "", "", "--*jit" },
	{ "node nodejs gjs", "*.js *.[cm]js *.ts", "cep", "", "CIr", "",
	  "--eval* --print* --command*", "", "--require --import --loader --experimental-loader",
	  "--inspect* --no-* --expose-gc" },
	{ "php php[0-9]*", "*.php", "BERSr", "Ff", "cdtz", "", "--run* --process-*", "", "", "" },
	{ "lua lua[0-9]* luajit*", "*.lua", "e", "", "jl", "O", "", "", "", "" },
	{ "java", "*.java", NULL, NULL, NULL, NULL, "", "-jar -m --module",
	  "-cp -classpath --class-path -p --module-path --add-*[sd]",
	  "-[DX]* -*:* -server -ea @*" },
	{ "deno bun Rscript tclsh* wish*", "*.[jt]s *.[Rr] *.tcl", NULL, NULL, NULL, NULL,
	  "-e -p --eval* --print*", "", "", "" },
	{ "dotnet mono mono-sgen wine wine64", "*.dll *.exe", NULL, NULL, NULL, NULL, "", "", "",
	  "" },
};

/* Chrome's and Electron's kinds of process. */
#define TYPE_OPTIONS "--type=* --utility-sub-type=*.mojom.* --extension-process -contentproc"
#define TYPE_LETTERS "abcdefghijklmnopqrstuvwxyz-"
/* The last word of a child of Firefox. */
#define FIREFOX_ROLES "tab gpu rdd socket utility gmplugin forkserver"
/* The word after a title such as "nginx:" or "postgres:". Others name users and databases. */
#define SERVER_ROLES                                                                               \
	"master worker cache pool checkpointer background walwriter walsender walreceiver "        \
	"autovacuum logical archiver"

enum {
	COMM_LENGTH = 15,
	MAX_TYPE_OPTION = 32,
};

struct parser {
	const char *at, *end;
	const char *separators; /* beside NUL */
	char word[PROGRAM_NAME_SIZE];
	struct program_name name;
};

/* Every word of every new process comes here, so most patterns fail on their plain start. */
static bool is_listed(const char *patterns, const char *word)
{
	for (struct span rest = span_of(patterns); rest.length;) {
		const struct span each = scan_until(&rest, ' ');
		char pattern[40];

		if (*each.data != *word && *each.data != '*')
			continue;
		snprintf(pattern, sizeof(pattern), "%.*s", (int)each.length, each.data);
		if (strncmp(pattern, word, strcspn(pattern, "*[")) == 0 &&
		    fnmatch(pattern, word, 0) == 0)
			return true;
	}
	return false;
}

static void take_bytes(struct parser *parser, size_t length)
{
	snprintf(parser->word, sizeof(parser->word), "%.*s", (int)length, parser->at);
	parser->at += length + 1;
}

static bool take_word(struct parser *parser)
{
	if (parser->at >= parser->end)
		return false;
	take_bytes(parser, strcspn(parser->at, parser->separators));
	return true;
}

static void keep(struct parser *parser, const char *word)
{
	char *text = parser->name.text;
	const size_t used = strlen(text);

	snprintf(text + used, PROGRAM_NAME_SIZE - used, "%s%s", used && *word ? " " : "", word);
}

static bool is_setting_or_address(const char *word)
{
	return strchr(word, '=') || strstr(word, "://");
}

static const char *last_part(const char *path, const char *end)
{
	while (end > path && end[-1] != '/' && end[-1] != '\\')
		end--;
	return end;
}

/* A space may be in the program's path, or begin a title's arguments. The name tells which. */
static size_t program_length(const char *first, const char *comm)
{
	const size_t first_word = strcspn(first, " "), comm_length = strlen(comm);

	if (!comm_length || last_part(first, first + first_word) == first)
		return first_word;
	for (const char *end = first + first_word;; end += 1 + strcspn(end + 1, " ")) {
		const char *name = last_part(first, end);
		const size_t length = end - name;

		if (MIN(length, COMM_LENGTH) == comm_length && !memcmp(name, comm, comm_length))
			return end - first;
		if (!*end || strchr("-/.", end[1]) || memchr(end + 1, '=', strcspn(end + 1, " ")))
			return first_word;
	}
}

enum next {
	NEXT_SCRIPT, /* or a further option */
	NEXT_IN_DOUBT,
	NEXT_VALUE,
	NEXT_NAME,
	NEXT_NOTHING,
};

static enum next read_letters(struct parser *parser, const struct interpreter *interpreter)
{
	for (const char *letter = parser->word + 1; *letter; letter++) {
		const char option[] = { '-', *letter, '\0' };
		const bool names = strchr(interpreter->name_letters, *letter);

		if (strchr(interpreter->tail_letters, *letter))
			return NEXT_SCRIPT;
		if (strchr(interpreter->value_letters, *letter))
			return letter[1] ? NEXT_SCRIPT : NEXT_VALUE;
		if (!names && !strchr(interpreter->code_letters, *letter))
			continue;
		keep(parser, option);
		if (names)
			keep(parser, letter + 1);
		return names && !letter[1] ? NEXT_NAME : NEXT_NOTHING;
	}
	return NEXT_SCRIPT;
}

static enum next read_option(struct parser *parser, const struct interpreter *interpreter)
{
	const char *word = parser->word;

	if (strcmp(word, "-") == 0 || is_listed(interpreter->code_options, word))
		return NEXT_NOTHING;
	if (strcmp(word, "--") == 0)
		return NEXT_SCRIPT;
	if (is_listed(interpreter->name_options, word)) {
		keep(parser, word);
		return NEXT_NAME;
	}
	if (is_listed(interpreter->flags, word) && !is_listed(interpreter->value_options, word))
		return NEXT_SCRIPT;
	if (interpreter->code_letters && word[0] == '-' && word[1] != '-')
		return read_letters(parser, interpreter);
	if (strchr(word, '='))
		return NEXT_SCRIPT;
	return is_listed(interpreter->value_options, word) ? NEXT_VALUE : NEXT_IN_DOUBT;
}

static void keep_script(struct parser *parser, const struct interpreter *interpreter)
{
	const char *word = parser->word;
	enum next next = NEXT_SCRIPT;
	bool doubts = false;

	while (next != NEXT_NOTHING && take_word(parser)) {
		if (next == NEXT_VALUE) {
			next = NEXT_SCRIPT;
		} else if (next != NEXT_NAME && *word && strchr("-+@", *word)) {
			next = read_option(parser, interpreter);
			/* In a title, what was one value with spaces is several words. */
			doubts |= next == NEXT_VALUE && *parser->separators;
		} else if (next == NEXT_NAME || is_listed(interpreter->scripts, word) ||
			   (next == NEXT_SCRIPT && !doubts)) {
			keep(parser, is_setting_or_address(word) ? "" : word);
			return;
		} else {
			next = next == NEXT_IN_DOUBT ? NEXT_SCRIPT : NEXT_NOTHING;
			doubts = true;
		}
	}
}

static bool is_type_option(const char *word)
{
	const size_t length = strlen(word), prefix = strlen("--type=");

	if (strncmp(word, "--type=", prefix) == 0)
		return length <= MAX_TYPE_OPTION &&
		       prefix + strspn(word + prefix, TYPE_LETTERS) == length;
	return *word == '-' && is_listed(TYPE_OPTIONS, word);
}

static void keep_type(struct parser *parser)
{
	while (take_word(parser))
		if (is_type_option(parser->word))
			keep(parser, parser->word);
	if (strstr(parser->name.text, " -contentproc") && is_listed(FIREFOX_ROLES, parser->word))
		keep(parser, parser->word);
}

struct program_name program_name_of(const char *command_line, size_t size, const char *comm)
{
	struct parser parser = { command_line, command_line + size, "", "", { "" } };
	const size_t length = program_length(command_line, comm);
	const char *program;

	while (parser.end > parser.at && !parser.end[-1])
		parser.end--;
	if (command_line[length]) {
		/* After a title come the remains of the old arguments, or of the environment. */
		parser.separators = " ";
		parser.end = command_line + strlen(command_line);
	}
	take_bytes(&parser, length);
	keep(&parser, is_setting_or_address(parser.word) ? comm : parser.word);
	program = last_part(parser.word, parser.word + strlen(parser.word));
	for (size_t i = 0; i < ARRAY_SIZE(interpreters); i++) {
		/* A login shell's name begins with a dash. */
		if (is_listed(interpreters[i].programs, program + (*program == '-'))) {
			keep_script(&parser, &interpreters[i]);
			return parser.name;
		}
	}
	if (!is_listed("*:", program))
		keep_type(&parser);
	else if (take_word(&parser) && is_listed(SERVER_ROLES, parser.word))
		keep(&parser, parser.word);
	return parser.name;
}
