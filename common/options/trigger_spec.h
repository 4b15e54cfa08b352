/* What a trigger waits for, as typed after --trigger. See docs/triggers.md. */
#pragma once

#include <stdint.h>

#include "common/options/options.h"

enum trigger_kind {
	TRIGGER_EVENT,  /* SYSTEM:EVENT [if FILTER] */
	TRIGGER_MARKER, /* marker:PATTERN */
	TRIGGER_FLIP,   /* flip:TIME */
	TRIGGER_SLICE,  /* slice:NAME:TIME */
};

struct trigger_spec {
	enum trigger_kind kind;
	char subject[OPTIONS_MAX_TEXT + 1]; /* the event, the pattern or the slice's name */
	char filter[OPTIONS_MAX_TEXT + 1];  /* in the kernel's syntax; may be empty */
	uint64_t limit_ns;                  /* between two frames */
};

int trigger_spec_parse(const char *text, struct trigger_spec *spec, struct error *err);
