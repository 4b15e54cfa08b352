#include "client/compat/compat.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/compat/tool.h"
#include "client/link/helper.h"
#include "client/save/destination.h"
#include "client/util/shell.h"

#define TOOL_NAMES "record_cros_trace, capture_trace.sh or systrace.py"

/* The flags that every tool gains, by letters that none has. */
enum {
	FLAG_HELP = 'h',
	FLAG_DRY_RUN = 'D',
	FLAG_SSH_COMMAND = 'C',
	FLAG_REMOTE_PROGRAM = 'R',
	MAX_LONG_OPTIONS = 16,
};

static const struct tool *find_tool(const char *name)
{
	static const struct tool *const tools[] = { &record_cros_trace, &capture_trace, &systrace };

	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (strcmp(name, tools[i]->name) == 0)
			return tools[i];
	return NULL;
}

bool compat_is_tool(const char *name)
{
	return find_tool(name) != NULL;
}

static void old_command_deinit(struct old_command *old)
{
	for (size_t i = 0; i < ARRAY_SIZE(old->flags); i++)
		string_list_clear(&old->flags[i]);
	string_list_clear(&old->arguments);
}

static void translation_deinit(struct translation *translation)
{
	string_list_clear(&translation->record);
	string_list_clear(&translation->instead);
	free(translation->log);
}

/* getopt_long() has said what is wrong if this returns false. */
static bool parse_old(const struct tool *tool, int argc, const char **argv, struct old_command *old)
{
	struct option options[MAX_LONG_OPTIONS] = {
		{ "help", no_argument, NULL, FLAG_HELP },
		{ "dry-run", no_argument, NULL, FLAG_DRY_RUN },
		{ "ssh-command", required_argument, NULL, FLAG_SSH_COMMAND },
		{ "remote-program", required_argument, NULL, FLAG_REMOTE_PROGRAM },
	};
	char letters[32];

	for (size_t i = 0; tool->long_options[i].name; i++)
		options[4 + i] = tool->long_options[i];
	snprintf(letters, sizeof(letters), "%sh", tool->short_options);
	for (int flag; (flag = getopt_long(argc, (char **)argv, letters, options, NULL)) >= 0;) {
		if (flag == '?')
			return false;
		string_list_add(&old->flags[flag], optarg ?: "");
	}
	string_list_extend(&old->arguments, argv + optind);
	return true;
}

static int run_instead(const struct translation *translation)
{
	CLEANUP(helper_deinit) struct helper program = { 0 };
	CLEANUP(invocation_deinit) struct invocation here = { 0 };
	struct error err;

	if (invocation_connect(&here, &err) < 0 ||
	    helper_run(&program, &here.session, string_list_argv(&translation->instead), &err) < 0)
		return cli_fail(&err);
	/* An old adb returns 0 whatever happened. */
	if (program.process.status != 0 || program.size[0] > 0) {
		helper_error(&program, translation->instead.items[0], &err);
		return cli_fail(&err);
	}
	puts(translation->afterword);
	return EXIT_SUCCESS;
}

static int record_with_log(struct string_list *argv, const char *path)
{
	CLEANUP(closep) int terminal = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	CLEANUP(closep)
	int log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	struct error err;

	if (log >= 0)
		give_to_caller(log);
	else if (errno == EEXIST)
		log = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (log < 0 || dup2(log, STDERR_FILENO) < 0) {
		error_format_errno(&err, "cannot write '%s'", path);
		return cli_fail(&err);
	}

	int status = command_record((int)argv->count, string_list_argv(argv));

	dup2(terminal, STDERR_FILENO);
	error_format(&err, EIO, "recording failed; the cause is in '%s'", path);
	if (status != EXIT_SUCCESS)
		cli_fail(&err);
	return status;
}

static void print_native(const char *program, const struct string_list *argv, const char *log)
{
	fputs(program, stdout);
	shell_print_words(stdout, string_list_argv(argv));
	if (log) {
		fputs(" 2>>", stdout);
		shell_print_word(stdout, log);
	}
	putchar('\n');
}

/* `native` are ringtap's own options, which stood before the tool's name. */
static int run(const struct old_command *old, const struct translation *translation,
	       const struct string_list *native)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	bool dry_run = old_flag(old, FLAG_DRY_RUN, NULL) || string_list_has(native, "--dry-run");

	if (translation->instead.count) {
		if (!dry_run)
			return run_instead(translation);

		CLEANUP(freep) char *line = shell_join(string_list_argv(&translation->instead));

		return puts(line) < 0;
	}
	string_list_add(&argv, "record");
	for (size_t i = 0; i < native->count; i++)
		if (strcmp(native->items[i], "--dry-run") != 0)
			string_list_add(&argv, native->items[i]);
	if (old_flag(old, FLAG_SSH_COMMAND, NULL))
		STRING_LIST_ADD(&argv, "--ssh-command", old_flag(old, FLAG_SSH_COMMAND, NULL));
	if (old_flag(old, FLAG_REMOTE_PROGRAM, NULL))
		STRING_LIST_ADD(&argv, "--remote-program",
				old_flag(old, FLAG_REMOTE_PROGRAM, NULL));
	string_list_extend(&argv, string_list_argv(&translation->record));
	if (dry_run) {
		print_native("ringtap", &argv, translation->log);
		string_list_add(&argv, "--dry-run");
	} else if (translation->log) {
		return record_with_log(&argv, translation->log);
	}
	return command_record((int)argv.count, string_list_argv(&argv));
}

static int run_tool(const struct tool *tool, int argc, const char **argv,
		    const struct string_list *native)
{
	CLEANUP(old_command_deinit) struct old_command old = { 0 };
	CLEANUP(translation_deinit) struct translation translation = { 0 };
	struct cli cli = { 0 };
	struct error err;

	snprintf(cli.name, sizeof(cli.name), "ringtap compat %s", tool->name);
	if (!parse_old(tool, argc, argv, &old)) {
		fprintf(stderr, "Try '%s --help'.\n", cli.name);
		return EXIT_USAGE;
	}
	if (old_flag(&old, FLAG_HELP, NULL))
		return printf("Usage: %s %s\n--dry-run prints the ringtap command that does the "
			      "same.\n",
			      tool->name, tool->help) < 0;
	if (old.arguments.count < tool->min_arguments)
		return cli_usage_error(&cli, "an argument is missing");
	if (old.arguments.count > tool->max_arguments)
		return cli_usage_error(&cli, "unexpected argument '%s'",
				       old.arguments.items[tool->max_arguments]);
	if (tool->translate(&old, &translation, &err) < 0)
		return err.code == EINVAL ? cli_usage_error(&cli, "%s", err.message)
					  : cli_fail(&err);
	return run(&old, &translation, native);
}

int command_compat(int argc, const char **argv)
{
	const struct cli cli = { .name = "ringtap compat" };
	CLEANUP(string_list_clear) struct string_list native = { 0 };

	for (int at = 1; at < argc; at++) {
		if (find_tool(argv[at]))
			return run_tool(find_tool(argv[at]), argc - at, argv + at, &native);
		string_list_add(&native, argv[at]);
	}
	if (!string_list_has(&native, "--help") && !string_list_has(&native, "-h"))
		return cli_usage_error(&cli, "name a tool: " TOOL_NAMES);
	puts("Usage: ringtap compat TOOL [--dry-run] [ARGUMENT...]\n\n"
	     "Takes the command line of " TOOL_NAMES ".\n"
	     "--dry-run prints the ringtap command that does the same, and any Perfetto\n"
	     "configuration. 'ringtap compat TOOL --help' lists that tool's flags.");
	return EXIT_SUCCESS;
}
