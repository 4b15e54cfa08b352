#include <errno.h>
#include <string.h>

#include "client/commands/commands.h"
#include "client/save/download.h"
#include "common/util/units.h"

static int parse_limits(const char *last, const char *max_size, struct fetch_limits *limits,
			struct error *err)
{
	uint64_t last_ns = 0;

	if (last && parse_time_ns(last, &last_ns, err) < 0)
		return error_prefix(err, "--last");
	if (max_size && parse_size(max_size, &limits->max_bytes, err) < 0)
		return error_prefix(err, "--max-size");
	if ((last && !last_ns) || (max_size && !limits->max_bytes))
		return error_set(err, EINVAL, "--last and --max-size must be above 0");
	limits->last_ms = last_ns / NS_PER_MS + (last_ns % NS_PER_MS != 0);
	return 0;
}

int command_fetch(int argc, const char **argv)
{
	CLEANUP(destination_options_deinit) struct destination_options output = { 0 };
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(summary_deinit) struct summary summary;
	CLEANUP(freep) char *last = NULL, *max_size = NULL;
	struct poptOption output_table[DESTINATION_OPTION_ROWS], summary_table[SUMMARY_OPTION_ROWS];
	const struct poptOption options[] = {
		{ "last", 0, POPT_ARG_STRING, &last, 0, "Only the newest part", "TIME" },
		{ "max-size", 0, POPT_ARG_STRING, &max_size, 0,
		  "Keep the .dat or .dat.zst within this, dropping the oldest events", "SIZE" },
		OPTION_GROUP(output_table, NULL),
		OPTION_GROUP(summary_table, NULL),
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = {
		"[OPTION...] NAME", "Saves a capture to a file. A running one keeps running.",
		options, .min_arguments = 1, .max_arguments = 1
	};
	struct fetch_limits limits = { 0 };
	struct error err;

	destination_options_table(&output, output_table);
	summary_init(&summary, summary_table);
	invocation_parse(&run, syntax, argc, argv);

	const char *name = run.cli.arguments[0];

	if (parse_limits(last, max_size, &limits, &err) < 0 ||
	    destination_choose(&destination, &output, name, run.target.host, TRACE_FORMAT_DAT,
			       &err) < 0 ||
	    summary_check(&summary, &destination, &err) < 0)
		return cli_usage_error(&run.cli, "%s", err.message);
	limits.compressed = limits.max_bytes && destination.format == TRACE_FORMAT_DAT_ZST;
	if (destination_open(&destination,
			     limits.compressed ? TRACE_FORMAT_DAT_ZST : TRACE_FORMAT_DAT, false,
			     &err) < 0 ||
	    invocation_connect(&run, &err) < 0 ||
	    download(&run.session, name, &limits, &destination, &summary, &err) < 0)
		return cli_fail(&err);
	session_close(&run.session);
	if (destination_finish(&destination, &err) < 0)
		return cli_fail(&err);
	summary_print(&summary, &destination);
	return EXIT_SUCCESS;
}
