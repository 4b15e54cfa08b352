/* Takes notes of the adapters' signs during a walk, or of the one slice that the user named. */
#pragma once

#include "analysis/frames/adapters/adapter.h"
#include "analysis/model/model.h"

struct notebook;

/* `slice` may be NULL. */
struct notebook *notebook_new(struct model *model, const char *slice);
void notebook_free(struct notebook *notebook);
/* `order` is how many events came before. */
void notebook_feed(struct notebook *notebook, const struct event *event, uint64_t order);

bool notebook_has_notes(const struct notebook *notebook);

/* Runs the adapters, once. */
void notebook_draft(struct notebook *notebook, GPtrArray *drafts);
/* The slices most likely to mark frames, for g_strfreev(). */
char **notebook_suggest_slices(const struct notebook *notebook);
