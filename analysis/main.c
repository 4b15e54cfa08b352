/* The commands that read traces. `ringtap` runs this program with the command as argv[1]. */
#include <string.h>

#include "analysis/commands/command.h"

static int print_version(UNUSED int argc, UNUSED const char **argv)
{
	puts("ringtap " RINGTAP_VERSION);
	return EXIT_SUCCESS;
}

static const struct {
	const char *name;
	int (*run)(int argc, const char **argv);
} commands[] = {
	{ "--version", print_version },
	{ "convert", command_convert },
	{ "flame", command_flame },
	{ "frames", command_frames },
	{ "info", command_info },
	{ "query", command_query },
	{ "dump", command_dump },
	{ "compare", command_compare },
	{ "digest-save", command_digest_save },
	{ "rank-digests", command_rank_digests },
};

int main(int argc, const char **argv)
{
	const struct cli cli = { .name = "ringtap" };

	if (argc < 2)
		return cli_usage_error(&cli, "a command is missing");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(argv[1], commands[i].name) == 0)
			return cli_finish(commands[i].run(argc - 1, argv + 1));
	return cli_usage_error(&cli, "unknown command '%s'", argv[1]);
}
