/*
 * Keeps on, in a capture's instances, the events that its options ask for, while modules and probes
 * bring events and take them away. It catalogs their formats, keeps the capture's `missing` true,
 * and states a gap for the time before a late event joined.
 */
#pragma once

#include "daemon/sources/kernel/roster.h"
#include "daemon/sources/source.h"

/* Zeroed but for the first three, it has switched nothing. */
struct switchboard {
	struct source_context *context;
	const struct instance *main, *sched; /* the second is NULL without a pid filter */
	struct roster roster;
	uint64_t available_digest; /* of the events that the device had at the last matching */
};

/*
 * Applies the context's selection, at a start or a change of options. An event that the kernel
 * refuses moves to the missing ones, unless it was the only one.
 */
int switchboard_apply(struct switchboard *board, struct error *err);
/* Takes over from a dead daemon. */
int switchboard_adopt(struct switchboard *board, struct error *err);
/* Whether events have gone since the last call, which makes the kernel empty the main instance. */
bool switchboard_find_gone(struct switchboard *board);
/* Adds what has appeared, for the triggers too. */
void switchboard_admit(struct switchboard *board);
/* Makes the probes that are on those of the context, and sets its `probe_refusal`. */
void switchboard_follow_probes(struct switchboard *board);
/* Call when the capture begins to record, and once what has gone is accounted for. */
void switchboard_save(const struct switchboard *board);
void switchboard_deinit(struct switchboard *board);
