/* A report as text for people, as JSON and as CSV. docs/frames.md describes each. */
#pragma once

#include "analysis/frames/gate.h"
#include "analysis/report/json_stream.h"

/* Explains the `most_late` worst late frames. */
void frames_print_text(FILE *out, const struct frame_report *report,
		       const struct frame_options *options, const struct gate_result *gate,
		       size_t most_late);
/* `file` is a last key, or NULL. */
void frames_print_json(struct json_stream *stream, const struct frame_report *report,
		       const struct gate_result *gate, const char *file);

#define FRAMES_CSV_HEADER                                                                          \
	"frame,ts_ns,dur_ns,pace_ns,idle,late,lost,missed_vblanks,cause,tid,kind,crtc,pid,freeze," \
	"undecided"
/* The rows alone. `file` is a last column, or NULL. */
void frames_print_csv(FILE *out, const struct frame_report *report, const char *file);
