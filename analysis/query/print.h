/* Prints the nodes that a query finds on standard output. */
#pragma once

#include "analysis/query/forest.h"

enum print_style {
	PRINT_LIST,
	PRINT_TREES, /* indented by depth, under a heading for each thread */
	PRINT_JSON,
};

/* Zeroed but for its style, it has printed nothing. */
struct printer {
	enum print_style style;
	size_t count;
	const struct thread *thread; /* of the last heading */
};

void printer_add(struct printer *printer, const struct node *node);
void printer_finish(const struct printer *printer);

/* stats.c: the durations of each category and name. */
struct stats *stats_new(void);
void stats_free(struct stats *stats);
DEFINE_CLEANUP(struct stats *, stats_free)
void stats_add(struct stats *stats, const struct node *node);
int stats_print(struct stats *stats, bool json, struct error *err);

/* `category:name`, safe for a terminal. */
void print_label(const char *category, const char *name);
