/* When each thread of a trace could not go on: the holds of common/frames/holds.h, kept. */
#pragma once

#include "analysis/model/model.h"
#include "analysis/model/sorted.h"
#include "common/frames/judgement.h"

/* Between two messages, a thread may seem to rest for this long. */
#define ACTIVITY_JOIN_NS UINT64_C(2000000)

struct activity;

struct activity *activity_new(struct model *model);
void activity_free(struct activity *activity);
/* Call it once, after model_finish() and before the rest. */
void activity_finish(struct activity *activity, uint64_t end_ns);

/* Gives `gap` the holds of `thread`, which may be NULL, whose kinds are in the mask `kinds`. */
void activity_add_holds(const struct activity *activity, const struct thread *thread,
			unsigned int kinds, struct gap *gap);
/* Of a gap that never ends: what the other threads of the process may be keeping back. */
void activity_add_siblings(const struct activity *activity, const struct thread *thread,
			   struct gap *gap);
/* Of a display's gap that never ends: a kernel thread that has waited for a fence since. */
void activity_add_commits(const struct activity *activity, struct gap *gap);
/*
 * For a thread that runs an event loop, any slice is time in which it can take no other message.
 * Returns the longest stretch of such time, and of being busy, that lies `within` and reaches
 * `until_ns`; or an empty one.
 */
struct interval activity_occupied(const struct activity *activity, const struct thread *thread,
				  struct interval within, uint64_t until_ns);
bool activity_has_exited(const struct activity *activity, const struct thread *thread);

bool thread_is_kernel(const struct thread *thread);
