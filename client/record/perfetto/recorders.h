/* The recorders that drive a `perfetto` consumer. Each borrows `plan`. */
#pragma once

#include "client/record/plan.h"
#include "client/record/recording.h"

/*
 * Records programs' events on Linux. It starts traced and pps-producer where they are needed, and
 * ends only what it started. Beside the kernel's recorder it comes first, and its failures are only
 * warnings.
 */
struct recorder *producers_recorder_new(const struct plan *plan);
/* Records everything on Android. */
struct recorder *android_recorder_new(const struct plan *plan);
