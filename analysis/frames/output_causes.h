/* The parts of a report that say why frames were late. */
#pragma once

#include <stdio.h>

#include "analysis/frames/frames.h"

struct json_object;

/* The report's first part: the trigger, what hurt most, and the `most_late` worst frames. */
void causes_print_text(FILE *out, const struct frame_report *report, size_t most_late);
/* Of the steadily slow series that it names, the worst that lost less than `below_ns`; or NULL. */
const struct frame_series *slowest_series(const struct frame_report *report, uint64_t below_ns);
void budget_print_text(FILE *out, const struct frame_budget *budget);

/* An array of the strings before the first NULL. */
struct json_object *json_lines(const char *const *lines);
void causes_set_json(struct json_object *object, const struct frame_explanation *why);
/* NULL for NULL. */
struct json_object *budget_json(const struct frame_budget *budget);
/* Sets `trigger` and `summary`. */
void causes_set_report_json(struct json_object *root, const struct frame_report *report);
