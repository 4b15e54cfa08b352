/*
 * What perfetto or atrace recorded, kept on the device so that a dropped connection or a failed
 * save does not lose it. Each trace is the one file of a folder that only its user can enter:
 *
 *     ROOT/ringtap-kept-XXXXXX/NAME.KIND
 *
 * ROOT is $TMPDIR, or else /tmp or /var/tmp. The file is locked while it grows. The folder is
 * locked by the process that looks after it: first the agent, and then the one of expiry.h.
 */
#pragma once

#include <limits.h>

#include "client/protocol/requests.h"
#include "common/util/error.h"

struct kept {
	char path[PATH_MAX];
	char name[NAME_MAX]; /* empty until it has one */
	enum kept_kind kind;
	int folder, file; /* -1 unless open */
};

#define KEPT_INIT ((struct kept){ .folder = -1, .file = -1 })

/* Opens a new one for writing, with both locks. */
int kept_create(struct kept *kept, enum output_copy copy, struct error *err);
/* Replaces any other of that name. */
int kept_rename(struct kept *kept, const char *name, enum kept_kind kind, struct error *err);

/* The paths of all that belong to this user. */
void kept_list(struct string_list *paths);
/* Opens one of those for reading, and takes no lock. */
bool kept_open(struct kept *kept, const char *path);
/* The same, by name. */
struct kept_status kept_find(struct kept *kept, const char *name);

void kept_remove(const struct kept *kept);
void kept_close(struct kept *kept);
