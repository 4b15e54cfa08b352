/* The command line of a subcommand, and its messages. */
#pragma once

#include <popt.h>

#include "common/util/error.h"

enum {
	CLI_UNLIMITED = -1
};

struct cli_syntax {
	const char *usage;   /* what follows the command's name: "[OPTION...] FILE SELECTOR" */
	const char *summary; /* printed by --help */
	const struct poptOption *options; /* with `val` 0; --help is added; may be NULL */
	int min_arguments, max_arguments;
	unsigned int popt_flags; /* such as POPT_CONTEXT_POSIXMEHARDER */
};

struct cli {
	const char **arguments; /* those that are no options, then NULL */
	int count;
	/* Private. */
	char name[64];
	struct poptOption table[3];
	poptContext context;
};

/*
 * argv[0] is the subcommand's name. Exits with 0 after --help, and with EXIT_USAGE after saying
 * what is wrong. Strings that popt stores for POPT_ARG_STRING are the caller's to free.
 */
void cli_parse(struct cli *cli, const struct cli_syntax *syntax, int argc, const char **argv);
/* Suits CLEANUP on a zeroed struct. */
void cli_deinit(struct cli *cli);

/* These print one line on standard error, with control characters escaped. */
void cli_warn(const char *format, ...) PRINTF(1);
/* Returns EXIT_FAILURE. */
int cli_fail(const struct error *err);
/* Also points to --help. Returns EXIT_USAGE. */
int cli_usage_error(const struct cli *cli, const char *format, ...) PRINTF(2);

/* Prints users' text so that it cannot steer a terminal: control characters become \xNN. */
void cli_print_text(FILE *out, const char *text);
/* Flushes standard output. Returns `status`, or EXIT_FAILURE after reporting a failed write. */
int cli_finish(int status);
