/* What a trigger waits for, as typed after --trigger. See docs/triggers.md. */
#pragma once

#include <stdint.h>

#include "common/options/options.h"

enum trigger_kind {
	TRIGGER_EVENT,     /* SYSTEM:EVENT [if FILTER] */
	TRIGGER_MARKER,    /* marker:PATTERN */
	TRIGGER_FLIP,      /* flip:TIME */
	TRIGGER_SLICE,     /* slice:NAME:TIME */
	TRIGGER_HITCH,     /* hitch[:TIME] */
	TRIGGER_GPU_FAULT, /* gpu-fault */
};

struct trigger_spec {
	enum trigger_kind kind;
	char subject[OPTIONS_MAX_TEXT + 1]; /* the event, the pattern or the slice's name */
	char filter[OPTIONS_MAX_TEXT + 1];  /* in the kernel's syntax; may be empty */
	uint64_t limit_ns;                  /* a shorter frame is no hit; 0 takes freezes alone */
	bool is_optional;                   /* never refused for what the device lacks */
};

static inline bool trigger_is_on_frames(const struct trigger_spec *spec)
{
	return spec->kind == TRIGGER_FLIP || spec->kind == TRIGGER_SLICE ||
	       spec->kind == TRIGGER_HITCH;
}

int trigger_spec_parse(const char *text, struct trigger_spec *spec, struct error *err);
