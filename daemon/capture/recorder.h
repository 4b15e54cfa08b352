/* The sources of one running capture, started, drained and ended together. */
#pragma once

#include "daemon/sources/source.h"

enum {
	RECORDER_MAX_SOURCES = 8
};

/* Zeroed, it has no sources. Fill in `context`, then start it. */
struct recorder {
	struct source_context context;
	void *sources[RECORDER_MAX_SOURCES];
	struct event *cpu_watch;
	char online_cpus[256];
};

/* On failure it has no sources; what an adopted capture had left in the kernel is stored. */
int recorder_start(struct recorder *recorder, struct error *err);
/* Applies the context's new options. On failure some are applied: restore them and call again. */
int recorder_update(struct recorder *recorder, struct error *err);
/* Moves all that happened before this call into the store. */
void recorder_flush(struct recorder *recorder);
/* Ends recording. Flush, then free. */
void recorder_halt(struct recorder *recorder);
void recorder_free_sources(struct recorder *recorder);
