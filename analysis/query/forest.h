/* A trace's slices as trees. They wait in a sorter, so memory does not grow with their number. */
#pragma once

#include <glib.h>

#include "analysis/model/model.h"
#include "analysis/read/trace.h"

struct node {
	uint64_t start_ns, end_ns;
	const struct thread *thread; /* NULL if it has none */
	const char *category, *name;
	const char *id;   /* of an asynchronous slice; else NULL */
	const char *args; /* the text of a JSON object, or NULL */
	struct node *parent;
	uint32_t depth; /* 0 for a root */
	bool unfinished;
	bool on_thread; /* it is in its thread's tree; the others are roots without children */
	bool can_contain;
	bool is_marked; /* for a visitor, which finds it again on the parents of later nodes */
	/* Private. */
	uint64_t begin_order, end_order, arrival;
};

struct forest;

/*
 * Holds markers, Chrome's slices and GPU jobs. If `category` is one of those in facts.c, it also
 * holds that part of the model. Nodes that do not meet `window` are left out. The trace must
 * outlive the forest.
 */
int forest_build(struct trace *trace, const char *category, struct window window,
		 struct forest **out, struct error *err);
void forest_free(struct forest *forest);
DEFINE_CLEANUP(struct forest *, forest_free)

/* Returns whether it wants the node. That lasts for the call, or while it is a parent. */
typedef bool node_filter(void *context, struct node *node);
typedef void node_visitor(void *context, const struct node *node);

enum node_order {
	BY_TIME,   /* parents before their children */
	BY_THREAD, /* each thread's trees in turn, then the other nodes; all without `parent` */
};

/* Gives `visit` the nodes that `wants`, which sees them all by time. Only once for a forest. */
int forest_walk(struct forest *forest, node_filter *wants, enum node_order order,
		node_visitor *visit, void *context, struct error *err);

/* Whether forest_add() would keep a node of these times, which saves making its args. */
bool forest_takes(const struct forest *forest, uint64_t start_ns, uint64_t end_ns);
/* Copies the node's strings. Releases `args`, which may be NULL. */
void forest_add(struct forest *forest, struct node node, struct json_object *args);

/* facts.c: a sink that adds the nodes of `category`. It has no calls if there is no such thing. */
struct model_sink facts_sink(struct forest *forest, const char *category);
