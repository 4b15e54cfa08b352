/* Opening the programs and libraries that other processes have mapped, in the helper's workers. */
#pragma once

#include <limits.h>

#include "daemon/helper/helper.h"

struct file_place {
	int32_t pid;         /* that maps it; 0 for a path as the daemon sees it */
	uint64_t inode;      /* another file in its place is ESTALE */
	char path[PATH_MAX]; /* empty for the process's program */
};

struct file_version {
	uint64_t device, inode, modified_ns, changed_ns;
};

/* These two return a descriptor of that very inode, or a negative errno. */
int program_open(struct file_place *place, struct file_version *version);
/* Also after the process has exited, or its program was deleted. It may change `place`. */
int program_open_anyhow(struct file_place *place);

struct worker *program_opener(void);
/* OPERATION_OPEN_LIBRARY. */
int program_open_for_helper(const struct parcel *request, struct parcel *answer);
