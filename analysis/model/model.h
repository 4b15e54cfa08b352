/*
 * Turns a stream of events into calls on a sink. It holds only what is open (spans, pending jobs)
 * and one record for each thread, so its memory does not grow with the length of the trace.
 */
#pragma once

#include <stddef.h>

#include "analysis/model/sink.h"
#include "common/util/error.h"

struct event;
struct trace;
struct model;

/* Copies `sink`. `trace` must outlive the model, and may be rewound. */
struct model *model_new(struct trace *trace, const struct model_sink *sink);
void model_free(struct model *model);
DEFINE_CLEANUP(struct model *, model_free)

/* A further consumer of the same walk. Add it before the first event. */
void model_add_sink(struct model *model, const struct model_sink *sink);

/* Of every sink with that context. */
void model_remove_sink(struct model *model, const void *context);

/* Feeds all of the trace's remaining events, then finishes. */
int model_run(struct model *model, struct error *err);

/* For a consumer that wants the events too: feed each in the trace's order, then finish once. */
void model_feed(struct model *model, const struct event *event);
void model_finish(struct model *model);
/* The latest that was fed, for as long as that lasts. */
const struct event *model_event(const struct model *model);

/* The threads so far, by their `index`. */
size_t model_thread_count(const struct model *model);
const struct thread *model_thread_at(const struct model *model, size_t index);
/* Who holds the tid at the latest event. NULL if the trace has not mentioned that thread. */
const struct thread *model_find_thread(const struct model *model, int32_t tid);
/* The same for who held it at that time. */
const struct thread *model_find_thread_at(const struct model *model, int32_t tid, uint64_t ts_ns);
/* The same, but it brings in a thread that the model has had no use for. */
const struct thread *model_add_thread_at(struct model *model, int32_t tid, uint64_t ts_ns);
