/*
 * The source that Android's atrace records, for devices without perfetto. It runs for a fixed
 * number of seconds, and gives compressed text that ringtap-analysis must convert.
 */
#pragma once

#include "client/record/perfetto/plan.h"
#include "client/record/recording.h"

/* Refuses what atrace cannot do. */
int atrace_check(const struct perfetto_plan *plan, bool has_command, struct error *err);
/* The argv that records. */
void atrace_command(const struct perfetto_plan *plan, struct string_list *argv);
/* Borrows `plan`, for its device, categories and capture options. */
struct source *atrace_source_new(const struct perfetto_plan *plan);
