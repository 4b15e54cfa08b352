/*
 * Where each process has its code: from /proc for those that were there first, and from perf's
 * records after that. Running out of memory here costs names, and no samples.
 */
#pragma once

#include "daemon/helper/helper.h"
#include "daemon/helper/unwind/batch.h"
#include "daemon/sources/sampler/files.h"

struct address_space;

/* Zeroed, with `files` and `worker` set, it knows no process. */
struct address_spaces {
	struct code_files *files;
	struct worker worker;
	struct address_space *table;
	bool has_missed; /* a process could not be read, for want of the helper */
};

/* Executable memory, as the kernel describes it. */
struct code_mapping {
	uint64_t start, end, offset;
	struct file_identity identity;
	char *path; /* may be changed */
	uint64_t seen_realtime_ns;
};

void spaces_deinit(struct address_spaces *spaces);

/* Reads a process from /proc, through one of its threads, unless it is known. */
void spaces_read(struct address_spaces *spaces, int32_t tgid, int32_t tid);

void spaces_map(struct address_spaces *spaces, int32_t tgid, struct code_mapping *mapping);
void spaces_fork(struct address_spaces *spaces, int32_t parent, int32_t child);
void spaces_exec(struct address_spaces *spaces, int32_t tgid);
/* One of its threads has exited. */
void spaces_exit(struct address_spaces *spaces, int32_t tgid);
/* Records were lost, so each process is read anew when it is next sampled. */
void spaces_distrust(struct address_spaces *spaces);
/* Forgets the processes that were already gone at the call before. Call it after a drain. */
void spaces_sweep(struct address_spaces *spaces);

/* Turns addresses into call sites, up to the first that is in no code. Returns how many. */
uint32_t spaces_translate(struct address_spaces *spaces, const struct sample_place *place,
			  const uint64_t *addresses, uint32_t count, uint64_t *sites);

/* How much of a batch's `ranges` and `paths` is taken. */
struct range_list {
	uint32_t count, path_bytes;
};

/* Appends the ranges of the sample's process. Returns false if they do not fit. */
bool spaces_list(struct address_spaces *spaces, const struct sample_place *place,
		 struct batch *batch, struct range_list *list);
