/* The executable mappings of a running process, from a file that the helper opens. */
#pragma once

#include "daemon/helper/helper.h"

struct proc_maps {
	FILE *file; /* NULL with an `error` */
	int error;  /* EAGAIN if the helper did not answer, and may do better later */
	char *line;
	size_t capacity;
};

struct maps_entry {
	uint64_t start, end, offset, device, inode;
	char *path; /* lasts until the next entry is read */
};

struct proc_maps proc_maps_open(struct worker *worker, int32_t tid);
bool proc_maps_next(struct proc_maps *maps, struct maps_entry *entry);
void proc_maps_close(struct proc_maps *maps);
