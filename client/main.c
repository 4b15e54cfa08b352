/* ringtap: finds the subcommand, and runs it here or in ringtap-analysis. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "client/agent/agent.h"
#include "client/commands/commands.h"
#include "client/compat/compat.h"
#include "client/util/program.h"
#include "common/util/string_list.h"

static int command_serve(int argc, const char **argv)
{
	const struct cli_syntax syntax = { "", .summary = "The device's end of `ringtap --ssh`." };
	CLEANUP(cli_deinit) struct cli cli;

	cli_parse(&cli, &syntax, argc, argv);
	/* A dropped connection shows as the end of the input, and gets an orderly end. */
	signal(SIGHUP, SIG_IGN);
	return agent_serve(STDIN_FILENO, STDOUT_FILENO, true);
}

static int run_analysis(UNUSED int argc, const char **argv)
{
	struct string_list command = { 0 };
	struct error err;
	CLEANUP(freep) char *program = analysis_find(argv[0], &err);

	if (!program)
		return cli_fail(&err);
	string_list_add(&command, program);
	string_list_extend(&command, argv);
	signal(SIGPIPE, SIG_DFL);
	program_exec(string_list_argv(&command));
}

static const struct command {
	const char *name;
	int (*run)(int argc, const char **argv);
	const char *help;    /* NULL hides it */
	const char *heading; /* of a group that begins here */
} commands[] = {
	{ "record", command_record, "Record, and save the trace", "Capture" },
	{ "start", command_start, "Start a capture that stays on the device", NULL },
	{ "fetch", command_fetch, "Save a capture, running or not, to a file", NULL },
	{ "stop", command_stop, "Stop a capture, keeping its data", NULL },
	{ "release", command_release, "Stop a capture and delete it", NULL },
	{ "mark", command_mark, "Write a marker into a capture", NULL },
	{ "trigger", command_trigger, "Have a capture save the surroundings of this moment", NULL },
	{ "status", command_status, "List the captures", NULL },
	{ "hitches", command_hitches, "Explain and rank what triggers have saved", NULL },
	{ "list", command_list, "List the event sets, and what the device has of each", NULL },
	{ "uninstall", command_uninstall, "Remove all that --ssh has brought to a device", NULL },
	{ "compat", command_compat, "Take the command line of a tool that ringtap replaces", NULL },
	{ "info", run_analysis, "Say what a trace holds, and what it lost", "Read a trace" },
	{ "frames", run_analysis, "Report frame times, and why frames were late", NULL },
	{ "compare", run_analysis, "Say whether pacing got worse between two runs, and why", NULL },
	{ "convert", run_analysis, "Write it in another format, or as a page with a viewer", NULL },
	{ "query", run_analysis, "Select slices by their path", NULL },
	{ "dump", run_analysis, "Print its threads, slices and counters", NULL },
	{ "flame", run_analysis, "Draw a flame graph of its samples", NULL },
	{ "serve", command_serve, NULL, NULL },
	{ "forget", command_forget, NULL, NULL },
};

static int print_help(void)
{
	puts("Usage: ringtap [--ssh [USER@]HOST] COMMAND [OPTION...]\n\n"
	     "Traces scheduling, displays and GPUs, on this machine or through ssh.");
	for (const struct command *each = commands; each < commands + ARRAY_SIZE(commands);
	     each++) {
		if (each->heading)
			printf("\n%s:\n", each->heading);
		if (each->help)
			printf("  %-9s %s\n", each->name, each->help);
	}
	puts("\n'ringtap COMMAND --help' gives a command's options, and --version the version.\n"
	     "To begin: sudo ringtap record -t 5 -o trace.html");
	return EXIT_SUCCESS;
}

static bool takes_next_word(const char *word)
{
	struct poptOption table[TARGET_OPTION_ROWS];

	target_options(&(struct target){ 0 }, table);
	for (const struct poptOption *row = table; row->longName; row++)
		if (strncmp(word, "--", 2) == 0 && strcmp(word + 2, row->longName) == 0)
			return true;
	return false;
}

static int dispatch(int argc, const char **argv)
{
	const struct cli cli = { .name = "ringtap" };
	int at = 1;

	for (; at < argc && argv[at][0] == '-'; at += 1 + takes_next_word(argv[at])) {
		if (!strcmp(argv[at], "--help") || !strcmp(argv[at], "-h"))
			return print_help();
		if (!strcmp(argv[at], "--version"))
			return puts("ringtap " RINGTAP_VERSION) < 0;
	}
	if (at >= argc)
		return cli_usage_error(&cli, "a command is missing");
	if (!strcmp(argv[at], "help")) {
		if (at + 1 == argc)
			return print_help();
		argv[at] = argv[at + 1];
		argv[at + 1] = "--help";
	}

	/* Options before the command are its options too. */
	const char *name = argv[at];

	memmove(argv + 2, argv + 1, (at - 1) * sizeof(*argv));
	argv[1] = name;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	return cli_usage_error(&cli, "unknown command '%s'", name);
}

int main(int argc, const char **argv)
{
	/* Were a standard stream closed, a file would take its number and get our messages. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) != fd)
			return EXIT_FAILURE;
	signals_note_inherited();
	/* These are better met as failed writes. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	string_list_exit_without_memory();
	if (argc > 0 && compat_is_tool(basename(argv[0]))) {
		CLEANUP(string_list_clear) struct string_list command = { 0 };

		STRING_LIST_ADD(&command, "compat", basename(argv[0]));
		string_list_extend(&command, argv + 1);
		return cli_finish(command_compat((int)command.count, string_list_argv(&command)));
	}
	return cli_finish(dispatch(argc, argv));
}
