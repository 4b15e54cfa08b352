/* What `record` and `fetch` report at the end. */
#pragma once

#include <popt.h>

#include "client/link/tracer.h"
#include "client/save/destination.h"

enum {
	SUMMARY_OPTION_ROWS = 3,
	SUMMARY_PACKET_KINDS = 5,
	SUMMARY_NO_COMMAND = -1,
};

/* It owns its texts. */
struct summary {
	int json, quiet; /* as popt sets them */
	struct string_list missing, warnings;
	char *name; /* of the capture; NULL unless `fetched` is filled */
	struct fetch_report fetched;
	struct {
		const char *kind;
		uint64_t count;
	} packets[SUMMARY_PACKET_KINDS]; /* Perfetto's */
	size_t packet_kinds;
	/* Of `record`. */
	char *reason, *trigger;
	bool awaits_trigger;
	int command_status;
};

/* Also fills a popt table with --json and --quiet. */
void summary_init(struct summary *summary, struct poptOption table[SUMMARY_OPTION_ROWS]);
/* Refuses to mix JSON and the trace on standard output. */
int summary_check(const struct summary *summary, const struct destination *destination,
		  struct error *err);
void summary_deinit(struct summary *summary);

/* Prints it now, and keeps it for the JSON. */
void summary_warn(struct summary *summary, const char *format, ...) PRINTF(2);
void summary_warn_each(struct summary *summary, const char *prefix,
		       const struct string_list *texts);
/* `kind` is a constant. Warns if there are none, unless `why_none` is NULL. */
void summary_count_packets(struct summary *summary, const char *kind, uint64_t count,
			   const char *why_none);
/* The caller owns it. */
json_object *summary_json(const struct summary *summary, const struct destination *destination);
void summary_print(const struct summary *summary, const struct destination *destination);

/* Prints the line "LABEL a, b, c", unless the list is empty. */
void print_list(FILE *out, const char *label, const struct string_list *texts);
