/* What the system put in a thread's way, which its states alone do not tell. */
#pragma once

#include "analysis/frames/causes/step.h"

/* These add the step of a thread in that state, in parts where more than one thing happened. */
void path_add_running(const struct timeline *timeline, GArray *path, struct step step);
void path_add_runnable(const struct timeline *timeline, GArray *path, struct step step);
/* Adds a sleep if the thread was stopped, frozen or short of memory. Returns whether it did. */
bool path_add_imposed_sleep(const struct timeline *timeline, GArray *path, struct step step);

/* A new path, in which the times when the whole machine stood still are steps of their own. */
GArray *path_with_standstills(const struct timeline *timeline, GArray *path);

/* These three return NULL where the trace does not tell. */
/* The signal or the freezing that began the span. */
const struct stop *stop_behind(const struct timeline *timeline, const struct state_span *span);
/* Of the innermost cgroup of the step's thread that was throttled about then. */
const struct throttling *throttling_of(const struct timeline *timeline, const struct step *step);
const struct named_site *site_of(const struct timeline *timeline, const struct state_span *sleep);

/* What the functions of a site say of a sleep: STEP_SLEEP if nothing, or if `site` is NULL. */
enum step_kind site_kind(const struct named_site *site);
