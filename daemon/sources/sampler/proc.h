/* What the sampler asks of /proc. */
#pragma once

#include "daemon/helper/helper.h"

/* The build id of the file at `address`, if that is still `inode` and the kernel can tell. */
bool proc_build_id(struct worker *worker, int32_t tid, uint64_t address, uint64_t inode,
		   char *text);

/* 0 if the thread has ended. */
int32_t proc_tgid(int32_t tid);
/* Whether any thread of the process has yet to exit. */
bool proc_is_running(int32_t tgid);
