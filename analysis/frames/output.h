/* A report as text for people, as JSON and as CSV. docs/frames.md describes each. */
#pragma once

#include "analysis/frames/gate.h"

/* Explains the `most_late` worst late frames. */
void frames_print_text(FILE *out, const struct frame_report *report,
		       const struct frame_options *options, const struct gate_result *gate,
		       size_t most_late);
void frames_print_json(FILE *out, const struct frame_report *report,
		       const struct gate_result *gate);
void frames_print_csv(FILE *out, const struct frame_report *report);
