/*
 * The probes that a capture has defined: one event for each call in each file. Removing one empties
 * the capture's rings, so one that nobody uses is only switched off, and may be used again.
 */
#pragma once

#include <uthash.h>

#include "daemon/helper/helper.h"
#include "daemon/helper/probing.h"
#include "daemon/tracefs/uprobes.h"

struct probe {
	char name[PROBE_NAME_SIZE];
	unsigned int users;
	bool is_on;
	bool may_block_unmount; /* the kernel keeps a probed file open */
	UT_hash_handle hh;
};

struct probes {
	const char *instance_name;
	unsigned int kernel_word_bytes;
	int definitions;
	struct worker definer; /* apart, so that what has read a file never holds `definitions` */
	struct probe *table;
	bool is_full;
};

/* Takes over those that an earlier daemon defined. */
int probes_init(struct probes *probes, const char *instance_name, unsigned int kernel_word_bytes,
		struct error *err);
/* Leaves them in the kernel. */
void probes_deinit(struct probes *probes);

/* Finds or defines the probe of the call `index`, and counts a user. */
int probes_use(struct probes *probes, const struct file_place *place,
	       const struct found_calls *found, size_t index, struct probe **out,
	       struct error *err);
/* Makes `names` those that have users. Returns whether they differ from the last call's. */
bool probes_list_used(struct probes *probes, struct string_list *names);

/* Whether one that is off is in the way: of new ones, or, if that counts, of an unmounting. */
bool probes_need_pruning(const struct probes *probes, bool for_unmounting);
/* Removes all that are off. */
void probes_prune(struct probes *probes);
