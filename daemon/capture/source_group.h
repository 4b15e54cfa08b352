/* The sources of one running capture, started, drained and ended together. */
#pragma once

#include "daemon/sources/source.h"

enum {
	SOURCE_GROUP_MAX_MEMBERS = 12
};

/* Zeroed, it has no sources. Fill in `context`, then start it. */
struct source_group {
	struct source_context context;
	void *members[SOURCE_GROUP_MAX_MEMBERS];
	struct event *cpu_watch;
	char online_cpus[256];
};

/* On failure it has no sources; what an adopted capture had left in the kernel is stored. */
int source_group_start(struct source_group *group, struct error *err);
/* Applies the context's new options. On failure some are applied: restore them and call again. */
int source_group_update(struct source_group *group, struct error *err);
/* Moves all that happened before this call into the store. */
void source_group_flush(struct source_group *group);
/* Ends recording. Flush, then free. */
void source_group_halt(struct source_group *group);
void source_group_deinit(struct source_group *group);
