/* What `record` and `fetch` report at the end. It is a JSON object, and printed from that. */
#pragma once

#include <popt.h>

#include "client/save/destination.h"
#include "common/util/json.h"

struct summary {
	json_object *fields; /* always with the lists "missing" and "warnings" */
	int json, quiet;     /* as popt sets them */
};

enum {
	SUMMARY_OPTION_ROWS = 3
};

/* Also fills a popt table with --json and --quiet. */
void summary_init(struct summary *summary, struct poptOption table[SUMMARY_OPTION_ROWS]);
/* Refuses to mix JSON and the trace on standard output. */
int summary_check(const struct summary *summary, const struct destination *destination,
		  struct error *err);
void summary_deinit(struct summary *summary);

/* Prints it now, and keeps it for the JSON. */
void summary_warn(struct summary *summary, const char *format, ...) PRINTF(2);
void summary_warn_each(struct summary *summary, const char *prefix, json_object *texts);
/* Copies the named field, if `from` has it. */
void summary_copy(struct summary *summary, json_object *from, const char *key);
void summary_print(struct summary *summary, const struct destination *destination);

/* Prints the line "LABEL a, b, c", unless the list is empty. */
void print_list(FILE *out, const char *label, json_object *texts);
