#include "analysis/read/text/line.h"

#include "analysis/read/bytes/bounds.h"
#include "common/util/scan.h"

enum {
	COMM_WIDTH = 16,
	MAX_PREFIX = 320, /* an instance's name and a task's */
};

bool scan_decimal(struct span *rest, uint64_t unit, uint64_t *value)
{
	if (!scan_number(rest, 10, value) || __builtin_mul_overflow(*value, unit, value))
		return false;
	if (scan_literal(rest, ".")) {
		const struct span fraction = scan_while(rest, is_digit);

		for (size_t i = 0; i < fraction.length && (unit /= 10); i++)
			*value += unit * (fraction.data[i] - '0');
	}
	return true;
}

static bool is_dash(char c)
{
	return c == '-';
}

static bool is_flag(char c)
{
	return c == '.' || is_word(c);
}

static bool scan_id(struct span *rest, uint64_t limit, uint32_t *id)
{
	uint64_t number;

	if (!scan_number(rest, 10, &number) || number >= limit)
		return false;
	*id = number;
	return true;
}

static bool scan_tgid(struct span *rest, struct text_line *line)
{
	if (!scan_literal(rest, "("))
		return true;
	scan_blanks(rest);
	if (!scan_while(rest, is_dash).length && !scan_id(rest, INT32_MAX, (uint32_t *)&line->tgid))
		return false;
	return scan_literal(rest, ")") && scan_blanks(rest);
}

static uint8_t flags_of(char letter, const char *letters, const uint8_t *flags)
{
	const char *found = strchr(letters, letter);

	return found ? flags[found - letters] : 0;
}

static void decode_flags(struct span text, struct text_line *line)
{
	enum {
		NEED = EVENT_NEED_RESCHED,
		PREEMPT = EVENT_PREEMPT_RESCHED
	};
	static const uint8_t off[] = { EVENT_IRQS_OFF, EVENT_IRQS_OFF | EVENT_BH_OFF,
				       EVENT_BH_OFF };
	static const uint8_t resched[] = { NEED | PREEMPT, NEED, PREEMPT,
					   NEED | PREEMPT, NEED, PREEMPT };
	static const uint8_t context[] = { EVENT_HARDIRQ, EVENT_SOFTIRQ,
					   EVENT_HARDIRQ | EVENT_SOFTIRQ, EVENT_NMI,
					   EVENT_NMI | EVENT_HARDIRQ };
	/* PREEMPT_RT has six or seven flags, of which the third is its lazy need-resched. */
	const size_t context_at = text.length > 5 ? 3 : 2;
	struct span depth = { text.data + context_at + 1, 1 };
	uint64_t count = 0;

	scan_number(&depth, 16, &count);
	line->preempt_count = count;
	line->flags = flags_of(text.data[0], "dDb", off) |
		      flags_of(text.data[1], "NnpBbL", resched) |
		      flags_of(text.data[context_at], "hsHzZ", context);
}

/* Seconds; microseconds in the latency format; or the ticks of a clock that is no time. */
static bool scan_time(struct span *rest, struct text_line *line)
{
	uint64_t *ns = &line->ts_ns;
	struct span after = *rest;

	scan_while(&after, is_digit);
	if (span_starts_with(after, "."))
		return scan_decimal(rest, NS_PER_S, ns) && scan_literal(rest, ":");
	line->counts_ticks = !span_starts_with(after, "us");
	if (line->counts_ticks)
		return scan_decimal(rest, 1, ns) && scan_literal(rest, ":");
	return after.length >= 4 && scan_decimal(rest, NS_PER_US, ns) &&
	       scan_bytes(rest, strlen("us+:")).data[3] == ':';
}

/* From after the dash that ends the task's name, to after the time. */
static bool scan_columns(struct span *rest, struct text_line *line)
{
	uint64_t raw_flags;
	bool bracketed;

	*line = (struct text_line){ .instance = span_of("") };
	if (!scan_id(rest, INT32_MAX, (uint32_t *)&line->tid) || !scan_blanks(rest) ||
	    !scan_tgid(rest, line))
		return false;
	bracketed = scan_literal(rest, "[");
	if (!scan_id(rest, LIMIT_CPUS, &line->cpu) || (bracketed && !scan_literal(rest, "]")))
		return false;
	/* `trace-cmd report -R` has the flags as a number. */
	if (bracketed && scan_literal(rest, "-") && scan_integer(rest, 16, &raw_flags))
		line->flags = raw_flags;
	if (bracketed)
		scan_blanks(rest);
	if (!bracketed || (rest->length && !is_digit(rest->data[0]))) {
		const struct span flags = scan_while(rest, is_flag);

		if (flags.length < 4)
			return false;
		decode_flags(flags, line);
		scan_blanks(rest);
	}
	return scan_time(rest, line);
}

/* The kernel prints a few events without their names. */
static bool name_nameless(struct span word, struct span after, struct text_line *line)
{
	if (span_starts_with(word, "sys_"))
		line->name = span_of(span_starts_with(after, "(") ? "sys_enter" : "sys_exit");
	else if (word.length && span_starts_with(after, " <-"))
		line->name = span_of("function");
	else if (span_starts_with(after, "<stack trace>"))
		line->name = span_of("kernel_stack");
	else if (span_starts_with(after, "<user stack trace>"))
		line->name = span_of("user_stack");
	else
		return false;
	line->body = span_between(word.data, span_end(after));
	return true;
}

static bool scan_event(struct span rest, struct text_line *line)
{
	scan_blanks(&rest);
	line->name = scan_while(&rest, is_event_name);
	if (!line->name.length || line->name.length > NAME_MAX || !scan_literal(&rest, ":"))
		return name_nameless(line->name, rest, line);
	/* Old kernels print a marker's address as 0. The third name is from ringtap's JSON. */
	if (span_is(line->name, "tracing_mark_write") || span_is(line->name, "0") ||
	    span_is(line->name, "ringtap_marker")) {
		scan_literal(&rest, " ");
		if (span_is(line->name, "tracing_mark_write"))
			scan_literal(&rest, TEXT_FREE_MARKER);
		line->name = span_of("print");
	} else if (scan_blanks(&rest), span_is(line->name, "print")) {
		struct span after = rest;

		if (scan_while(&after, is_event_name).length && scan_literal(&after, ": "))
			rest = after;
		else if (scan_literal(&after, "=") && span_find(after, " buf="))
			rest = span_between(span_find(after, " buf=") + strlen(" buf="),
					    span_end(after));
	}
	line->body = rest;
	return true;
}

static bool parse_at(struct span text, size_t dash, struct text_line *line)
{
	struct span rest = span_between(text.data + dash + 1, span_end(text));
	struct span task = { text.data, dash };

	if (text.data[dash] != '-' || !scan_columns(&rest, line) || !scan_event(rest, line))
		return false;
	if (dash > COMM_WIDTH) {
		const struct span prefix = span_trim((struct span){ text.data, dash - COMM_WIDTH });

		if (prefix.length && span_end(prefix)[-1] == ':') {
			line->instance = (struct span){ prefix.data, prefix.length - 1 };
			scan_bytes(&task, dash - COMM_WIDTH);
		}
	}
	scan_blanks(&task);
	line->comm = task;
	return true;
}

bool text_line_parse(struct span text, struct text_line *line)
{
	/* A task's name may itself look like the columns, so the kernel's place is tried first. */
	if (text.length > COMM_WIDTH && parse_at(text, COMM_WIDTH, line))
		return true;
	for (size_t dash = 0; dash < MIN(text.length, MAX_PREFIX); dash++)
		if (text.data[dash] == '-' && parse_at(text, dash, line))
			return true;
	return false;
}

bool text_line_is_dummy(const struct text_line *line)
{
	static const char last[] = "=" TEXT_UNKNOWN_COMM " next_pid=0 next_prio=120";
	const struct span body = line->body;

	if (span_is(line->name, "sched_switch"))
		return span_starts_with(body, "prev_comm=" TEXT_UNKNOWN_COMM " prev_pid=0 ") ||
		       (body.length > strlen(last) &&
			memcmp(span_end(body) - strlen(last), last, strlen(last)) == 0);
	return line->ts_ns == 0 && span_starts_with(line->body, "trace_event_clock_sync");
}

bool text_loss_parse(struct span text, uint32_t *cpu, uint64_t *lost)
{
	const char *label = span_find(text, "CPU:");

	if (!label)
		return false;
	text = span_between(label + strlen("CPU:"), span_end(text));
	if (!scan_id(&text, LIMIT_CPUS, cpu) || !scan_literal(&text, " ["))
		return false;
	*lost = 0;
	scan_literal(&text, "LOST ");
	scan_number(&text, 10, lost);
	scan_blanks(&text);
	return scan_literal(&text, "EVENTS");
}
