/* The survey of trace_survey(), for a walk that is made anyway. Private to read/. */
#pragma once

#include "analysis/read/trace.h"

struct survey;

/* NULL if the trace needs none, or has had it. */
struct survey *survey_begin(struct trace *trace);
/* Give it every event of the trace, in order. */
void survey_feed(struct survey *survey, const struct event *event);
/* Completes the table of threads, and frees the survey. */
void survey_end(struct survey *survey);
