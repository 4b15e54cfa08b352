/* Slices that have begun and wait for their end. Markers and Chrome events both come here. */
#pragma once

#include "analysis/model/internal.h"

struct slices *slices_new(void);
void slices_free(struct slices *slices);
void slice_stack_free(struct slice_stack *stack);

/*
 * These two copy the slice's strings and take a reference to its args. An end's `args`, which may
 * be NULL, are added to those. An end without a beginning is ignored. A marker's end, for which
 * `chrome_end` is NULL, ends a marker's slice; Chrome's ends one of Chrome's, of its name if it has
 * one.
 */
void slices_push(struct model *model, struct thread_record *record, const struct slice *slice);
void slices_pop(struct model *model, struct thread_record *record, const struct slice *chrome_end);

/* `key` pairs the two. Slices of one key nest. */
void slices_begin_async(struct model *model, const char *key, const struct slice *slice);
void slices_end_async(struct model *model, const char *key, uint64_t end_ns,
		      struct json_object *args);
/* The innermost open slice of that key, or NULL. */
const struct slice *slices_find_async(struct model *model, const char *key);

/*
 * Markers may be missing from `since_ns` on: ends the open slices whose ends may be among them. If
 * only some CPUs lack them, a thread that has run on another throughout keeps its slices.
 */
void slices_lose(struct model *model, uint64_t since_ns, bool of_some_cpus);
void slices_finish(struct model *model);
