/* A capture's directory as a whole, whatever state its files are in. For any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/util/error.h"

/* Marks a directory that holds no capture yet, or none any more. It is the last file removed. */
#define UNWANTED_FILE "unwanted"

/* Names a file after the owner, who can then release the capture however damaged it is. */
int folder_set_owner(int dir, uint32_t uid, struct error *err);
uint32_t folder_owner(int dir);

int folder_mark_unwanted(int dir, struct error *err);
/* A later daemon finishes a removal that was cut short. */
void folder_remove(int parent_dir, const char *name);

/* Makes the files and their names durable. */
int folder_sync(int dir, struct error *err);
uint64_t folder_bytes(int dir);
/* Changes whenever a file that the capture's status depends on is written to. Never 0. */
uint64_t folder_stamp(int dir);
