/*
 * The files that hold sampled code. A file gets its id, and a `mapping` event, when a stack first
 * mentions it. The id is free again once no process maps the file and no trace can mention it.
 */
#pragma once

#include "common/trace/stack.h"
#include "daemon/sources/sampler/output.h"

/* What tells one file from another; also the start of a hash key, so it has no padding. */
struct file_identity {
	uint64_t inode, generation; /* 0 where there is a build id */
	char build_id[roundup(2 * MAX_BUILD_ID_BYTES + 1, 8)];
};

struct code_file;
struct code_files;

/* Takes over the ids that the store has from an earlier sampler. */
int code_files_new(const struct sampler_output *output, uint64_t now_ns, struct code_files **out,
		   struct error *err);
void code_files_free(struct code_files *files);

/* Finds or adds a file, which lives until the next sweep unless held. NULL when out of memory. */
struct code_file *code_files_get(struct code_files *files, const struct file_identity *identity,
				 const char *path, uint64_t seen_realtime_ns);
/* The same file, known by another identity. */
struct code_file *code_files_get_as(struct code_files *files, const struct code_file *file,
				    const struct file_identity *identity);
uint64_t code_file_inode(const struct code_file *file);
const char *code_file_path(const struct code_file *file);
/* Unlike an id, it is never given again. */
uint64_t code_file_serial(const struct code_file *file);
void code_file_hold(struct code_file *file);
void code_file_drop(struct code_file *file);

struct sample_place {
	uint64_t ts;
	uint32_t cpu;
	int32_t tgid, tid;
};

/* The id by which the sample at `place` is to mention the file; 0 if all ids are taken. */
uint32_t code_files_mention(struct code_files *files, struct code_file *file,
			    const struct sample_place *place);
void code_files_sweep(struct code_files *files);
