/*
 * What a later daemon must know of a capture, as an INI file beside its store. A checksum
 * covers all that follows it; the first release wrote none.
 */
#pragma once

#include "common/options/options.h"
#include "common/trace/stack.h"
#include "daemon/store/excerpt.h"

#define MANIFEST_FILE "manifest"

enum {
	/* Leaves room for the date that a save adds to its parent's name. */
	CAPTURE_NAME_SIZE = OPTIONS_MAX_NAME + 32,
	REASON_SIZE = 1024,
	CALLER_TOKEN_SIZE = 96,
};

enum capture_state {
	CAPTURE_STARTING,
	CAPTURE_RUNNING,
	CAPTURE_STOPPING,
	CAPTURE_STOPPED,
	CAPTURE_SAVED,
	CAPTURE_DAMAGED, /* never stored: its files stay as they were found */
};

/* What the store holds of the interval that every CPU covers. */
struct contents {
	uint64_t held_bytes, held_ms;
	struct tally tally;
	struct string_list gaps;
	struct string_list missing; /* what the device lacked of the options, at the end */
};

/* Zeroed, it is fit for manifest_deinit(). */
struct manifest {
	enum capture_state state;
	uint64_t uid;
	struct capture_options options; /* with defaults filled in, and without the name */
	uint64_t statistics;            /* enum statistic bits */
	char instance[CAPTURE_NAME_SIZE];
	char boot_id[BOOT_ID_LENGTH + 1];
	char caller[CALLER_TOKEN_SIZE]; /* with whom it stops; empty for nobody */
	char parent[CAPTURE_NAME_SIZE];
	char reason[REASON_SIZE]; /* of a running capture, why it is about to stop */
	uint64_t updating_ns;     /* since when the kernel may have had other options than these */
	uint64_t hit_ns;          /* of a hit that is yet to be saved; 0 if there is none */
	uint64_t hit_length_ns;   /* from its onset. A save keeps its own */
	char hit[REASON_SIZE];
	uint64_t dropped_saves, skipped_hits;
	struct interval interval;   /* its end is the deadline, or UINT64_MAX, while it runs */
	uint64_t stopped_at_ms;     /* wall-clock time */
	struct contents contents;   /* up to date once it has stopped */
	uint64_t stamp;             /* the folder_stamp() for which that was measured */
	struct inventory inventory; /* at the last checkpoint */
	uint64_t synced_ns;         /* of a stream, up to when all of it is on the disk */
};

const char *capture_state_name(enum capture_state state);
/* Control characters become spaces. */
void reason_set(char reason[REASON_SIZE], const char *prefix, const char *text);

/* The file's text, for the caller to free; NULL on failure. */
char *manifest_format(const struct manifest *manifest, struct error *err);
/* Replaces the file, and makes it and its directory durable. For any thread. */
int manifest_store(const char *text, int dir, struct error *err);
/* No file is ENOENT. Deinitialise the manifest either way. */
int manifest_read(struct manifest *manifest, int dir, struct error *err);
void manifest_deinit(struct manifest *manifest);
