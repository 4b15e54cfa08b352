#include "common/trace/marker_syntax.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "common/util/scan.h"
#include "common/util/units.h"

/* A run of text that ends at a `|` or at the end. */
struct part {
	char *start, *end;
};

static struct part part_at(char *start)
{
	return (struct part){ start, strchrnul(start, '|') };
}

/* Empty after the last part. */
static struct part part_after(struct part part)
{
	return part_at(*part.end ? part.end + 1 : part.end);
}

static bool part_is_empty(struct part part)
{
	return part.start == part.end;
}

static bool part_is_integer(struct part part, int64_t *value)
{
	char *end;

	if (!is_digit(part.start[*part.start == '-']))
		return false;
	errno = 0;
	*value = strtoll(part.start, &end, 10);
	return end == part.end && errno == 0;
}

static bool part_is_number(struct part part, double *value)
{
	char *end;

	*value = strtod(part.start, &end);
	return end != part.start && end + strspn(end, " ") == part.end && isfinite(*value);
}

static const char *part_cut(struct part part)
{
	*part.end = '\0';
	return part.start;
}

/* `name|value`, after which Chrome may put a category. The name itself may hold a `|`. */
static bool parse_counter(struct part name, struct atrace_marker *marker)
{
	struct part value = part_after(name);
	int64_t integer;

	if (part_is_integer(value, &integer)) {
		marker->value = integer;
	} else {
		marker->strict = false;
		for (; !part_is_number(value, &marker->value); value = part_after(value)) {
			if (!*value.end)
				return false;
			name.end = value.end;
		}
	}
	marker->value_text = part_cut(value);
	marker->name = part_cut(name);
	return true;
}

/* `name|cookie`, where the name may hold a `|` if what follows it is no integer. */
static bool parse_async(struct part name, struct atrace_marker *marker)
{
	struct part cookie = part_after(name);
	int64_t integer;

	while (!part_is_integer(cookie, &integer)) {
		marker->strict = false;
		if (!*cookie.end)
			break;
		name.end = cookie.end;
		cookie = part_after(cookie);
	}
	if (part_is_empty(cookie))
		return false;
	marker->cookie = part_cut(cookie);
	marker->name = part_cut(name);
	return true;
}

static bool parse_on_track(struct part track, struct atrace_marker *marker)
{
	struct part next = part_after(track);
	int64_t integer;

	if (part_is_empty(next))
		return false;
	if (marker->phase == 'N') {
		marker->name = next.start;
		marker->strict = !*next.end;
	} else if (marker->phase == 'H' && !*next.end) {
		marker->cookie = next.start;
		marker->strict = part_is_integer(next, &integer);
	} else if (!parse_async(next, marker)) {
		return false;
	}
	marker->track = part_cut(track);
	return true;
}

bool atrace_marker_parse(char *text, struct atrace_marker *marker)
{
	struct part pid, first;
	int64_t number;
	bool has_pid;

	if (!text[0] || (text[1] && text[1] != '|'))
		return false;
	pid = part_after(part_at(text));
	first = part_after(pid);
	has_pid = part_is_integer(pid, &number) && number >= 0 && number <= INT32_MAX;
	*marker = (struct atrace_marker){
		.phase = text[0], .pid = has_pid ? number : 0, .name = "", .strict = true
	};

	if (marker->phase == 'E')
		return true;
	if (!has_pid || !*pid.end || (marker->phase != 'B' && part_is_empty(first)))
		return false;
	switch (marker->phase) {
	case 'B':
	case 'I':
		marker->name = first.start;
		marker->strict = marker->phase == 'B' || !*first.end;
		return true;
	case 'C':
		return parse_counter(first, marker);
	case 'S':
	case 'F':
		return parse_async(first, marker);
	case 'N':
	case 'G':
	case 'H':
		return parse_on_track(first, marker);
	default:
		return false;
	}
}

enum token {
	TOKEN_DURATION,
	TOKEN_LDURATION,
	TOKEN_BEGIN,
	TOKEN_END,
	TOKEN_BEGIN_GLOBAL,
	TOKEN_END_GLOBAL,
	TOKEN_TID,
	TOKEN_OFFSET,
	TOKEN_DTIME,
	TOKEN_LTIME,
	TOKEN_COUNT,
};

static const char *const token_names[TOKEN_COUNT] = {
	"duration=", "lduration=", "begin_ctx=", "end_ctx=", "begin_gctx=",
	"end_gctx=", "tid=",       "offset=",    "dtime=",   "ltime=",
};

static void apply_token(enum token token, int64_t value, struct gpuvis_marker *marker)
{
	switch (token) {
	case TOKEN_DURATION:
	case TOKEN_LDURATION:
		marker->kind = GPUVIS_DURATION;
		marker->duration_ns = value;
		break;
	case TOKEN_TID:
		marker->tid = value > 0 && value <= INT32_MAX ? value : 0;
		break;
	case TOKEN_OFFSET:
	case TOKEN_DTIME:
		marker->shift_ns = value;
		break;
	case TOKEN_LTIME:
		marker->absolute_ns = MAX(value, 0);
		break;
	default:
		marker->kind = token == TOKEN_BEGIN || token == TOKEN_BEGIN_GLOBAL ? GPUVIS_BEGIN
										   : GPUVIS_END;
		marker->global = token == TOKEN_BEGIN_GLOBAL || token == TOKEN_END_GLOBAL;
		marker->context = value;
	}
}

/* Returns the length of the token and its number at `text`, or 0 if there is none. */
static size_t parse_token(const char *text, struct gpuvis_marker *marker)
{
	const int64_t limit = INT64_MAX / 4; /* so that times can be added */
	size_t length = 0;

	while (is_word(text[length]))
		length++;
	if (text[length++] != '=' || length < strlen("tid="))
		return 0;
	for (enum token token = 0; token < TOKEN_COUNT; token++) {
		int64_t value;
		char *end;

		if (strncasecmp(text, token_names[token], length) != 0)
			continue;
		if (token == TOKEN_DURATION) {
			double ns = strtod(text + length, &end) * NS_PER_MS;

			value = fabs(ns) < limit ? (int64_t)(ns < 0 ? ns - 0.5 : ns + 0.5) : limit;
		} else {
			value = strtoll(text + length, &end, 10);
		}
		if (end == text + length || !strchr(" \t),;", *end) || value >= limit ||
		    value <= -limit)
			return 0;
		apply_token(token, value, marker);
		return end - text;
	}
	return 0;
}

struct span gpuvis_next_token(const char **text)
{
	for (const char *at = *text; *at; at += strcspn(at, " \t(")) {
		at += strspn(at, " \t(,;");

		const size_t length = parse_token(at, &(struct gpuvis_marker){ 0 });

		if (length) {
			*text = at + length;
			return (struct span){ at, length };
		}
	}
	return span_of("");
}

/* Reads every token, and writes the rest to `rest` unless that is NULL. `rest` may be `text`. */
static void scan_tokens(const char *text, struct gpuvis_marker *marker, char *rest)
{
	bool at_word = true;
	size_t kept = 0;

	while (*text) {
		size_t length = at_word ? parse_token(text, marker) : 0;

		if (length == 0) {
			at_word = *text == ' ' || *text == '\t' || *text == '(';
			if (rest)
				rest[kept++] = *text;
			text++;
			continue;
		}
		text += length;
		text += strspn(text, " \t,;");
		if (*text == ')' && kept > 0 && rest[kept - 1] == '(') {
			kept--;
			text += 1 + strspn(text + 1, " \t");
		}
	}
	if (rest)
		rest[kept] = '\0';
}

void gpuvis_marker_parse(char *text, struct gpuvis_marker *marker)
{
	*marker = (struct gpuvis_marker){ .kind = GPUVIS_INSTANT, .name = text };
	if (!strchr(text, '='))
		return;
	scan_tokens(text, marker, NULL);
	if (marker->kind != GPUVIS_INSTANT) {
		scan_tokens(text, marker, text);
		for (size_t length = strlen(text); length && is_blank(text[length - 1]);)
			text[--length] = '\0';
	}
}
