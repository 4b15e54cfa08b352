/* The subcommands. argv[0] is the subcommand's name; each returns an exit status. */
#pragma once

#include <string.h>

#include "client/link/tracer.h"
#include "common/util/cli.h"

int command_record(int argc, const char **argv);
int command_start(int argc, const char **argv);
int command_stop(int argc, const char **argv);
int command_fetch(int argc, const char **argv);
int command_release(int argc, const char **argv);
int command_mark(int argc, const char **argv);
int command_trigger(int argc, const char **argv);
int command_status(int argc, const char **argv);
int command_hitches(int argc, const char **argv);
int command_list(int argc, const char **argv);
int command_uninstall(int argc, const char **argv);
int command_forget(int argc, const char **argv);

/* A popt row that includes another table under a heading. */
#define OPTION_GROUP(table, heading)                                                               \
	{                                                                                          \
		NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, heading, NULL                 \
	}

static inline bool is_glob(const char *name)
{
	return strpbrk(name, "*?[");
}

/* What every command that reaches a device has. Start from zeroes. */
struct invocation {
	struct cli cli;
	struct target target;
	struct session session;
	/* Private. */
	struct poptOption table[3], target_table[TARGET_OPTION_ROWS];
};

/* As cli_parse(), adding --ssh and its companions. */
void invocation_parse(struct invocation *invocation, struct cli_syntax syntax, int argc,
		      const char **argv);
int invocation_connect(struct invocation *invocation, struct error *err);
/*
 * The captures that its arguments name, each once. A glob stands for those that match it, and must
 * match something. Other names are taken as they are.
 */
int invocation_list_names(struct invocation *invocation, struct string_list *names,
			  struct error *err);
void invocation_deinit(struct invocation *invocation);

/* The flags of common/options/options.h, and --profile. Start from zeroes. */
struct capture_flags {
	struct capture_options options;
	/* Private. */
	char *profile;
	struct error mistake;
	char help[OPTION_COUNT][160];
	struct poptOption table[OPTION_COUNT + 3];
};

struct poptOption *capture_flags_table(struct capture_flags *flags);
/* After parsing: reads the profile. Returns 0, or an exit status once it has said what is wrong. */
int capture_flags_finish(struct capture_flags *flags, const struct cli *cli);
void capture_flags_deinit(struct capture_flags *flags);
