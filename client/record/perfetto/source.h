/*
 * The source that a `perfetto` consumer records: programs' events beside ringtapd's capture, or,
 * on Android, everything. It starts traced and pps-producer where they are needed, and ends only
 * what it started.
 */
#pragma once

#include "client/record/perfetto/plan.h"
#include "client/record/recording.h"

/* Borrows `plan`. Beside a kernel source it comes first, and its failures are only warnings. */
struct source *perfetto_source_new(const struct perfetto_plan *plan);
