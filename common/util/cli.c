#include "common/util/cli.h"

#include <stdarg.h>
#include <string.h>

#include "common/util/terminal.h"

enum {
	OPTION_HELP = 1
};

void cli_print_text(FILE *out, const char *text)
{
	for (size_t left = strlen(text); left > 0;) {
		size_t length = terminal_plain_length(text, left);

		if (length == 0) {
			fprintf(out, "\\x%02x", (unsigned char)*text);
			length = 1;
		} else {
			fwrite(text, 1, length, out);
		}
		text += length;
		left -= length;
	}
}

static void report(const char *label, const char *format, va_list args)
{
	char text[2048];

	vsnprintf(text, sizeof(text), format, args);
	fprintf(stderr, "ringtap: %s", label);
	cli_print_text(stderr, text);
	fputc('\n', stderr);
}

void cli_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("warning: ", format, args);
	va_end(args);
}

int cli_fail(const struct error *err)
{
	fputs("ringtap: ", stderr);
	cli_print_text(stderr, err->message);
	fputc('\n', stderr);
	return EXIT_FAILURE;
}

int cli_usage_error(const struct cli *cli, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	report("", format, args);
	va_end(args);
	fprintf(stderr, "Try '%s --help'.\n", cli->name);
	return EXIT_USAGE;
}

int cli_finish(int status)
{
	struct error err;

	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	error_format_errno(&err, "writing to standard output");
	return cli_fail(&err);
}

static _Noreturn void print_help(struct cli *cli, const struct cli_syntax *syntax)
{
	const char *argv[] = { cli->name, NULL };
	poptContext context = poptGetContext(NULL, 1, argv, cli->table, 0);

	poptSetOtherOptionHelp(context, syntax->usage);
	poptPrintHelp(context, stdout, 0);
	poptFreeContext(context);
	if (syntax->summary)
		printf("\n%s\n", syntax->summary);
	exit(cli_finish(EXIT_SUCCESS));
}

void cli_parse(struct cli *cli, const struct cli_syntax *syntax, int argc, const char **argv)
{
	static const struct poptOption no_options[] = { POPT_TABLEEND };
	static const char *no_arguments[] = { NULL };
	int result;

	*cli = (struct cli){ 0 };
	snprintf(cli->name, sizeof(cli->name), "ringtap%s%s", *argv[0] ? " " : "", argv[0]);
	cli->table[0].argInfo = POPT_ARG_INCLUDE_TABLE;
	cli->table[0].arg = (void *)(syntax->options ? syntax->options : no_options);
	cli->table[1] =
		(struct poptOption){ "help",           'h', POPT_ARG_NONE, NULL, OPTION_HELP,
				     "Show this help", NULL };
	cli->context = poptGetContext(NULL, argc, argv, cli->table, syntax->popt_flags);

	result = poptGetNextOpt(cli->context);
	if (result == OPTION_HELP)
		print_help(cli, syntax);
	if (result < -1)
		exit(cli_usage_error(cli, "%s: %s", poptBadOption(cli->context, 0),
				     poptStrerror(result)));

	cli->arguments = poptGetArgs(cli->context);
	if (!cli->arguments)
		cli->arguments = no_arguments;
	while (cli->arguments[cli->count])
		cli->count++;
	if (cli->count < syntax->min_arguments)
		exit(cli_usage_error(cli, "an argument is missing: %s %s", cli->name,
				     syntax->usage));
	if (syntax->max_arguments != CLI_UNLIMITED && cli->count > syntax->max_arguments)
		exit(cli_usage_error(cli, "unexpected argument '%s'",
				     cli->arguments[syntax->max_arguments]));
}

void cli_deinit(struct cli *cli)
{
	if (cli->context)
		poptFreeContext(TAKE(cli->context));
}
