#include "analysis/commands/command.h"

#include <inttypes.h>

#include "common/util/units.h"

void window_options_deinit(struct window_options *options)
{
	free(TAKE(options->from));
	free(TAKE(options->to));
}

struct bound {
	bool given;
	char sign; /* '+' counts from the trace's start, '-' from its end */
	uint64_t ns;
};

static int parse_bound(const char *text, struct bound *bound, struct error *err)
{
	*bound = (struct bound){ .given = text != NULL };
	if (!text)
		return 0;
	if (*text == '+' || *text == '-')
		bound->sign = *text++;
	return parse_time_ns(text, &bound->ns, err);
}

static uint64_t place(struct bound bound, const struct trace_summary *whole, uint64_t otherwise)
{
	if (!bound.given)
		return otherwise;
	if (bound.sign == '+')
		return whole->start_ns + MIN(bound.ns, UINT64_MAX - whole->start_ns);
	return bound.sign == '-' ? whole->end_ns - MIN(bound.ns, whole->end_ns) : bound.ns;
}

/* Times that all lie before the first event select nothing useful on the trace's clock. */
static bool counts_from_start(struct bound from, struct bound to, const struct trace_summary *whole)
{
	return !from.sign && !to.sign && MAX(from.ns, to.ns) < whole->start_ns &&
	       from.ns <= whole->end_ns - whole->start_ns;
}

int window_options_resolve(const struct window_options *options, const struct cli *cli,
			   struct trace *trace, struct window *window)
{
	const struct trace_summary *whole;
	struct bound from, to;
	struct error err;

	*window = WINDOW_ALL;
	if (parse_bound(options->from, &from, &err) < 0)
		return cli_usage_error(cli, "--from: %s", err.message);
	if (parse_bound(options->to, &to, &err) < 0)
		return cli_usage_error(cli, "--to: %s", err.message);
	if (!from.given && !to.given)
		return 0;
	if (trace_summarize(trace, &whole, &err) < 0)
		return cli_fail(&err);
	if (counts_from_start(from, to, whole) && (from.ns || to.given)) {
		cli_warn("the trace starts at %s s, so the times given count from there",
			 format_seconds(whole->start_ns).text);
		from.sign = to.sign = '+';
	}
	*window = (struct window){ place(from, whole, 0), place(to, whole, UINT64_MAX) };
	if (window->from_ns >= window->to_ns)
		return cli_usage_error(cli, "--from must be before --to");
	if (window->from_ns > whole->end_ns || window->to_ns <= whole->start_ns)
		cli_warn("the times given lie outside the trace, which runs from %s to %s s",
			 format_seconds(whole->start_ns).text, format_seconds(whole->end_ns).text);
	return 0;
}

void report_warnings(const struct trace *trace)
{
	for (uint32_t i = 0; i < trace_warning_count(trace); i++)
		cli_warn("%s: %s", trace_info(trace)->path, trace_warning_at(trace, i));
}

void report_damage(struct trace *trace)
{
	const struct trace_summary *summary;
	struct error err;
	const bool summarized = trace_summarize(trace, &summary, &err) == 0;

	report_warnings(trace);
	if (summarized && summary->lost)
		cli_warn("%s: %" PRIu64 " events were lost in %" PRIu64 " gap%s",
			 trace_info(trace)->path, summary->lost, summary->gaps,
			 summary->gaps == 1 ? "" : "s");
	else if (summarized && summary->gaps)
		cli_warn("%s: an unknown number of events was lost", trace_info(trace)->path);
}
