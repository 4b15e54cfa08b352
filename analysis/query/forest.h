/* A trace's slices in memory, as trees. */
#pragma once

#include <glib.h>

#include "analysis/model/model.h"

struct node {
	uint64_t start_ns, end_ns;
	const struct thread *thread; /* NULL if it has none */
	const char *category, *name;
	const char *id;   /* of an asynchronous slice; else NULL */
	const char *args; /* the text of a JSON object, or NULL */
	const struct node *parent;
	uint32_t depth; /* 0 for a root */
	bool unfinished;
	bool on_thread; /* it is in its thread's tree; the others are roots without children */
	bool can_contain;
	/* Private. */
	uint64_t begin_order, end_order, arrival;
};

/* Each thread's trees in turn, parents before children; then the other nodes by time. */
struct forest {
	GArray *nodes;
	/* Private. */
	struct model *model;
	GStringChunk *strings;
};

/*
 * Holds markers, Chrome's slices and GPU jobs. If `category` is one of those in facts.c, it also
 * holds that part of the model. The trace must outlive the forest.
 */
int forest_build(struct forest *forest, struct trace *trace, const char *category,
		 struct error *err);
/* Suits CLEANUP on a zeroed struct. */
void forest_deinit(struct forest *forest);

/* Copies the node's strings. Releases `args`, which may be NULL. */
void forest_add(struct forest *forest, struct node node, struct json_object *args);

static inline const struct node *forest_node(const struct forest *forest, size_t index)
{
	return &g_array_index(forest->nodes, struct node, index);
}

/* facts.c: a sink that adds the nodes of `category`. It has no calls if there is no such thing. */
struct model_sink facts_sink(struct forest *forest, const char *category);
