/* The flips of each display, and the threads that take part in them. */
#pragma once

#include "analysis/frames/adapters/draft.h"
#include "analysis/model/model.h"

struct display_finder;

struct display_finder *display_finder_new(struct model *model);
void display_finder_free(struct display_finder *finder);
/* Give it each event after the model. */
void display_finder_feed(struct display_finder *finder, const struct event *event);
bool display_finder_has_flips(const struct display_finder *finder);

/* Whether most flips so far have woken a thread of this process, as they do a compositor. */
bool display_finder_is_compositor(const struct display_finder *finder,
				  const struct thread *process);
size_t display_finder_vblanks(const struct display_finder *finder);

/* Call it once. A mark's `thread` is the compositor. */
void display_finder_draft(struct display_finder *finder, GPtrArray *drafts);
