/* What the sampler asks of /proc. */
#pragma once

#include "daemon/sources/sampler/spaces.h"

struct proc_maps {
	FILE *file; /* NULL if the thread has ended, is hidden from us, or `is_unanswered` */
	bool is_unanswered; /* by the helper process, which may do better later */
	char *line;
	size_t capacity;
};

struct proc_maps proc_maps_open(struct worker *worker, int32_t tid);
/* Steps to the next executable mapping, whose path lasts until the next call. */
bool proc_maps_next(struct proc_maps *maps, struct code_mapping *mapping);
void proc_maps_close(struct proc_maps *maps);

/* The build id of the file at `address`, if that is still `inode` and the kernel can tell. */
bool proc_build_id(struct worker *worker, int32_t tid, uint64_t address, uint64_t inode,
		   char *text);

/* 0 if the thread has ended. */
int32_t proc_tgid(int32_t tid);
/* Whether any thread of the process has yet to exit. */
bool proc_is_running(int32_t tgid);
