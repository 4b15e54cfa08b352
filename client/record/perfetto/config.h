#pragma once

#include "client/record/plan.h"

/* Prints a TraceConfig, in protobuf's text format. */
void perfetto_print_config(const struct plan *plan, const char *session_name, FILE *out);
