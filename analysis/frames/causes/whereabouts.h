/* Where in its own code a thread was, by its markers and its samples. */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"

/* A slice of `thread` whose name matches the glob, and that holds most of `step`; or NULL. */
const struct named_span *whereabouts_slice_named(const struct timeline *timeline,
						 const struct thread *thread,
						 const struct step *step, const char *glob);

/*
 * `steps` is an array of struct step, latest first, all of one thread. Both return text for
 * g_free(), or NULL if the trace does not tell.
 */

/* "frame > layout > measure": the nested slices that each hold `least_ns` of the steps. */
char *whereabouts_slices(const struct timeline *timeline, GArray *steps, uint64_t least_ns);
/* "decode 81% (from load, main), memcpy 12%; 196 samples" */
char *whereabouts_functions(const struct timeline *timeline, GArray *steps);
/* "main > load > decode, 40 samples (usually 2.0)": the longest path that has most of the excess.
 */
char *whereabouts_growth(const struct habits *habits, GArray *steps);
