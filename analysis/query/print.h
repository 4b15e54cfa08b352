/* Prints the nodes that a query has found, each given as a pointer, on standard output. */
#pragma once

#include "analysis/query/forest.h"

void print_list(const GPtrArray *nodes);
/* Indented by depth, under a heading for each thread. */
void print_trees(const GPtrArray *nodes);
void print_json(const GPtrArray *nodes);
/* stats.c: the durations of each category and name. Reorders `nodes`. */
void print_stats(GPtrArray *nodes, bool json);

/* `category:name`, safe for a terminal. */
void print_label(const struct node *node);
