/* Small files and flat directories. Paths are relative to `dir`, which may be AT_FDCWD. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <stdint.h>

#include "common/util/error.h"
#include "common/util/string_list.h"

DEFINE_CLEANUP(DIR *, closedir)

/* Sets errno if not. Unlike access(), it counts our capabilities on every kernel. */
bool file_exists(int dir, const char *path);
/* One read into `text`, which is then terminated. Returns the length, or -1 with errno set. */
ssize_t file_read_short(int dir, const char *path, char *text, size_t capacity);
/* All of a text file, for the caller to free; NULL with errno set. */
char *file_read_text(int dir, const char *path);
/* The decimal number that follows `label` in such a text, which may be NULL; 0 without one. */
uint64_t number_after(const char *text, const char *label);
/* Replaces the file, whole or not at all, even across a power cut. For any thread. */
int file_replace(int dir, const char *path, const void *data, size_t size, struct error *err);

/* Both return 0, or -1 with errno set; the end of the file is EBADMSG. */
int pread_all(int fd, void *data, size_t size, uint64_t offset);
int pwrite_all(int fd, const void *data, size_t size, uint64_t offset);

/* Both return a descriptor, or -1 with errno set. The second first makes it if it is missing. */
int directory_open(int dir, const char *path);
int directory_make(int dir, const char *path);
/* False only if there is no such entry, or `dir` is -1. */
bool directory_has(int dir, const char *name);
/* The names that do not begin with a dot, sorted. Returns 0, or -1 with errno set. */
int directory_list(int dir, const char *path, struct string_list *names);
/* Removes the files in it. */
void directory_empty(int dir);
/* Removes a directory and the files in it, if it is there. */
void directory_remove(int dir, const char *path);
