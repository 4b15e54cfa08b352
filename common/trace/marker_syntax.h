/* The two syntaxes of marker text: atrace's `B|pid|name`, and gpuvis's `name (duration=1.5)`. */
#pragma once

#include "common/util/span.h"

struct atrace_marker {
	char phase; /* B, E, C, S, F, I, N, G or H */
	int32_t pid;
	const char *name;       /* "" for E and H */
	const char *track;      /* of N, G and H; else NULL */
	const char *cookie;     /* of S, F, G and H; else NULL */
	double value;           /* of C */
	const char *value_text; /* of C; else NULL */
	bool strict; /* its value or cookie is an integer, and its name holds no stray `|` */
};

/* On success, cuts `text` into the strings of `marker`. Otherwise leaves it as it is. */
bool atrace_marker_parse(char *text, struct atrace_marker *marker);

enum gpuvis_kind {
	GPUVIS_INSTANT, /* any text is that */
	GPUVIS_DURATION,
	GPUVIS_BEGIN,
	GPUVIS_END,
};

struct gpuvis_marker {
	enum gpuvis_kind kind;
	const char *name;
	int64_t duration_ns; /* negative if the span ends at the marker */
	uint64_t context;    /* pairs a beginning with its end */
	bool global;         /* whichever thread writes the end */
	int32_t tid;         /* 0 for the writer */
	int64_t shift_ns;
	uint64_t absolute_ns; /* 0 for the marker's own time */
};

/* The name of a span is `text`, from which this removes the tokens. */
void gpuvis_marker_parse(char *text, struct gpuvis_marker *marker);
/* Takes the next token, such as "duration=1.5", from a marker's text. Empty after the last. */
struct span gpuvis_next_token(const char **text);
