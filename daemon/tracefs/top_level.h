/*
 * Borrows the top-level buffer, on kernels where markers go nowhere else. What we change is written
 * down first, so that even a later daemon can put it back. One daemon at a time holds it.
 */
#pragma once

#include "daemon/tracefs/instance.h"

struct top_level {
	struct instance instance;
	int run_dir; /* borrowed */
	int lock;
	int changes; /* inotify; readable when someone touches the controls or trace_pipe */
	int pipe_watch, pipe_readers;
	bool claimed;
};

/* Adds a top-level file to an inotify descriptor, as inotify_add_watch() does. */
int top_level_file_watch(int inotify, const char *file, uint32_t mask);

int top_level_init(struct top_level *top, int run_dir, struct error *err);
void top_level_deinit(struct top_level *top);

/* Whether another tracer records there, or has stopped and left its data. */
bool top_level_in_use(const struct top_level *top);
/* Reads `changes`, and returns whether there were any. */
bool top_level_was_touched(struct top_level *top);

/* Turns it on, with the clock `mono`. EBUSY if it is in use. */
int top_level_claim(struct top_level *top, struct error *err);
/*
 * Puts back each setting that still has our value. While another tracer records, that would harm
 * it, and the settings stay written down for a later call.
 */
void top_level_restore(struct top_level *top);
/* Whether there are such settings. */
bool top_level_needs_restoring(int run_dir);
