/* The parts of a report that say why frames were late. */
#pragma once

#include <stdio.h>

#include "analysis/frames/frames.h"

struct json_object;

/* Explains the `most_late` longest late frames, in the order of time. */
void causes_print_text(FILE *out, const struct frame_series *series, size_t most_late);

/* An array of the strings before the first NULL. */
struct json_object *json_lines(const char *const *lines);
void causes_set_json(struct json_object *object, const struct frame_explanation *why);
