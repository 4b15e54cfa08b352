#include "common/redact/pseudonyms.h"

#include <xxhash.h>

#include "common/frames/frame_names.h"
#include "common/trace/marker_syntax.h"
#include "common/util/scan.h"

#define DIGITS "0123456789abcdefghijklmnopqrstuvwxyz"

enum {
	BASE = sizeof(DIGITS) - 1,
	MAX_MARKER_BYTES = 4096, /* the kernel's limit; a longer one is taken as plain text */
	MAX_FRAME_NAME_DIGITS = 2,
};

struct output {
	struct pseudonyms *pseudonyms;
	uint32_t realm;
	char *at, *end;
};

static void put(struct output *out, struct span text)
{
	out->at = mempcpy(out->at, text.data, MIN(text.length, (size_t)(out->end - out->at)));
}

static uint64_t fingerprint(struct span text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text.data, text.length, seed);
}

/*
 * "~" and a number, padded so that those of different lengths differ. One character gets a capital
 * letter. Once the numbers of a length have run out, further texts share 0.
 */
static void put_pseudonym(struct output *out, struct span text)
{
	static const uint32_t most[] = {
		0, 'Z' - 'A', BASE - 1, BASE * BASE - 1, BASE * BASE * BASE - 1, NUMBERING_LIMIT
	};
	const size_t length = MIN(text.length, PSEUDONYM_MAX_LENGTH);
	char written[PSEUDONYM_MAX_LENGTH];
	uint32_t number = numbering_assign(&out->pseudonyms->numbers, fingerprint(text, out->realm),
					   &out->pseudonyms->last[length], most[length]);

	written[0] = length > 1 ? '~' : (char)(number ? 'A' + number - 1 : 'Z');
	for (size_t i = length; i-- > 1; number /= BASE)
		written[i] = DIGITS[number % BASE];
	put(out, (struct span){ written, length });
}

static void put_match(struct output *out, struct span text, const struct pattern_match *match)
{
	for (size_t i = 0; i < match->count; i++) {
		put(out, scan_bytes(&text, match->stars[i].data - text.data));
		put_pseudonym(out, scan_bytes(&text, match->stars[i].length));
	}
	put(out, text);
}

static void put_name(struct output *out, struct span name)
{
	struct pattern_match match;

	if (numbering_find(&out->pseudonyms->kernel_names, fingerprint(name, 0)))
		put(out, name);
	else if (pattern_set_match(&out->pseudonyms->policy->names, name, &match))
		put_match(out, name, &match);
	else
		put_pseudonym(out, name);
}

static void put_program(struct output *out, struct span text)
{
	const struct span path = scan_until(&text, ' ');
	const char *slash = memrchr(path.data, '/', path.length);

	put_name(out, slash ? span_between(slash + 1, span_end(path)) : path);
}

static void put_path(struct output *out, struct span path)
{
	while (path.length) {
		const struct span part = scan_until(&path, '/');

		put_pseudonym(out, part);
		put(out, span_between(span_end(part), path.data));
	}
}

/* Whether nothing but a frame's verb and noun can be read from it. */
static bool is_plain_frame_name(const char *part)
{
	size_t digits = 0;

	for (; *part; part++) {
		digits += is_digit(*part);
		if (!is_word(*part) && !strchr(" -():.", *part))
			return false;
	}
	return digits <= MAX_FRAME_NAME_DIGITS;
}

/* "Game::DrawFrame" becomes "~001::DrawFrame". */
static bool put_frame_name(struct output *out, struct span name)
{
	char ended[MAX_MARKER_BYTES + 1];
	const char *part, *separator;

	if (name.length > MAX_MARKER_BYTES)
		return false;
	*(char *)mempcpy(ended, name.data, name.length) = '\0';
	if (frame_name_role(ended, &part) == NAME_OF_OTHER || !is_plain_frame_name(part))
		return false;
	for (separator = part; separator > ended && is_frame_name_separator(separator[-1]);)
		separator--;
	put_pseudonym(out, span_between(ended, separator));
	put(out, span_of(separator));
	return true;
}

/* A slice that marks frames may end in its frame's number. */
static void put_slice(struct output *out, struct span name)
{
	const char *space = memrchr(name.data, ' ', name.length);
	const struct span last = space ? span_between(space + 1, span_end(name)) : span_of("");
	const bool is_numbered = last.length && pattern_number_length(last) == last.length;
	const struct span bare = is_numbered ? span_between(name.data, space) : name;
	struct pattern_match match;

	numbering_prefetch(&out->pseudonyms->numbers, fingerprint(name, out->realm));
	if (pattern_set_match(&out->pseudonyms->policy->slices, bare, &match) ||
	    (is_numbered && pattern_set_match(&out->pseudonyms->policy->slices, name, &match)))
		put_match(out, name, &match);
	else if (put_frame_name(out, bare))
		put(out, span_between(span_end(bare), span_end(name)));
	else
		put_pseudonym(out, name);
}

static void put_part(struct output *out, const char *part,
		     void (*write)(struct output *out, struct span text))
{
	if (!part)
		return;
	put(out, span_of("|"));
	write(out, span_of(part));
}

static void put_cookie(struct output *out, struct span cookie)
{
	(pattern_number_length(cookie) == cookie.length ? put : put_pseudonym)(out, cookie);
}

static void put_atrace(struct output *out, struct span text, const struct atrace_marker *marker)
{
	const bool has_name = marker->phase != 'E' && (marker->phase != 'H' || *marker->name);
	struct span after_pid = text;

	scan_until(&after_pid, '|');

	const struct span pid = scan_until(&after_pid, '|');
	const bool has_pid = pid.length && pattern_number_length(pid) == pid.length;

	put(out, span_between(text.data, has_pid ? span_end(pid) : text.data + 1));
	put_part(out, marker->track, put_slice);
	put_part(out, has_name ? marker->name : NULL, put_slice);
	put_part(out, marker->cookie, put_cookie);
	put_part(out, marker->value_text, put);
}

static void put_marker(struct output *out, struct span text)
{
	char whole[MAX_MARKER_BYTES + 1], cut[sizeof(whole)];
	struct atrace_marker atrace;
	struct gpuvis_marker gpuvis;
	const char *start = out->at, *rest = whole;

	if (text.length > MAX_MARKER_BYTES) {
		put_pseudonym(out, text);
		return;
	}
	*(char *)mempcpy(whole, text.data, text.length) = '\0';
	memcpy(cut, whole, text.length + 1);
	if (atrace_marker_parse(cut, &atrace)) {
		put_atrace(out, text, &atrace);
		return;
	}
	gpuvis_marker_parse(cut, &gpuvis);
	put_slice(out, span_of(gpuvis.name));
	for (struct span token;
	     gpuvis.kind != GPUVIS_INSTANT && (token = gpuvis_next_token(&rest)).length;) {
		put(out, span_of(out->at > start ? " " : ""));
		put(out, token);
	}
}

size_t pseudonyms_write(struct pseudonyms *pseudonyms, enum treatment treatment, uint32_t realm,
			struct span text, char *to)
{
	static void (*const writers[])(struct output *, struct span) = {
		[TREAT_NAME] = put_name,
		[TREAT_PROGRAM] = put_program,
		[TREAT_PATH] = put_path,
		[TREAT_SECRET] = put_pseudonym,
		[TREAT_MARKER] = put_marker,
		[TREAT_SLICE] = put_slice,
		[TREAT_USER_STACK] = put_pseudonym,
	};
	const uint64_t key = fingerprint(text, (uint64_t)treatment << 32 | realm);
	struct recent_text *recent = &pseudonyms->recent[key % RECENT_TEXTS];
	struct output out = { pseudonyms, realm, to, to + text.length };

	if (recent->key == key) {
		put(&out, (struct span){ recent->text, recent->length });
		return out.at - to;
	}
	writers[treatment](&out, text);
	if (out.at - to <= RECENT_TEXT_BYTES) {
		recent->key = key;
		recent->length = out.at - to;
		memcpy(recent->text, to, recent->length);
	}
	return out.at - to;
}

void pseudonyms_keep_name(struct pseudonyms *pseudonyms, struct span name)
{
	numbering_assign(&pseudonyms->kernel_names, fingerprint(name, 0),
			 &pseudonyms->kernel_name_count, NUMBERING_LIMIT);
}

void pseudonyms_deinit(struct pseudonyms *pseudonyms)
{
	numbering_deinit(&pseudonyms->numbers);
	numbering_deinit(&pseudonyms->kernel_names);
}
