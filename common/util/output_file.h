/*
 * A file that appears whole or not at all. Until it is committed it has no name, so a failure, or
 * SIGKILL, leaves no half file and keeps the old one.
 */
#pragma once

#include <stdio.h>

#include "common/util/error.h"

struct output_file {
	int fd;
	char *path;      /* as the user gave it, for messages */
	char *target;    /* what a commit replaces; NULL when fd is written in place */
	char *temporary; /* set while the unfinished file has a name */
	FILE *terminal;  /* set if it is one, where control characters are escaped */
};

#define OUTPUT_FILE_INIT ((struct output_file){ .fd = -1 })

/* "-" is standard output. That, a device or a pipe is written in place. */
int output_file_open(struct output_file *file, const char *path, struct error *err);
int output_file_write(struct output_file *file, const void *data, size_t size, struct error *err);
/* Syncs the data and puts the file in its place. */
int output_file_commit(struct output_file *file, struct error *err);
/* Discards the file unless it was committed. Suits CLEANUP. */
void output_file_deinit(struct output_file *file);

/* For a program that must end at once: discards the last file that got a temporary name. */
void output_file_discard_latest(void);

/* Writes all of `data` to a blocking descriptor. Returns 0, or -1 with errno set. */
int write_all(int fd, const void *data, size_t size);
