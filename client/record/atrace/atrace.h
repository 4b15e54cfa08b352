/*
 * The recorder that drives Android's atrace, for devices without perfetto. It runs for a fixed
 * number of seconds, and gives compressed text that ringtap-analysis must convert.
 */
#pragma once

#include "client/record/plan.h"
#include "client/record/recording.h"

/* Refuses what atrace cannot do. */
int atrace_check(const struct plan *plan, bool has_command, struct error *err);
/* The argv that records. */
void atrace_command(const struct plan *plan, struct string_list *argv);
/* Borrows `plan`, for its device, categories and capture options. */
struct recorder *atrace_recorder_new(const struct plan *plan);
