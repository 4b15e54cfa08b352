/*
 * A second copy of the background capture's events, in the kernel's ring that outlasts a reset.
 * Nothing reads it in this boot. A store without events, on the disk, has what the next boot needs
 * to make sense of it, whichever kernel that has: the formats and the threads.
 */
#pragma once

#include "daemon/sources/source.h"

#define MIRROR_INSTANCE "ringtap"
#define MIRROR_BOOT_ARGUMENTS                                                                      \
	"reserve_mem=16M:2M:ringtap trace_instance=" MIRROR_INSTANCE "^traceoff@ringtap"
/* From Linux 6.17, a boot that restores any other clock empties the ring of its first CPU. */
#define MIRROR_CLOCK "local"
/* In the daemon's folder on the disk. */
#define MIRROR_FOLDER "mirror"

enum mirror_support {
	MIRROR_UNSUPPORTED,
	MIRROR_NEEDS_ARGUMENTS,
	MIRROR_READY,
};

enum mirror_support mirror_support(void);

/* Which boot a mirror's folder is of. */
struct mirror_origin {
	char boot_id[64];
	bool has_markers; /* of programs; else only those of the call Mark */
};

/* False if the folder holds no mirror. */
bool mirror_read_origin(int dir, struct mirror_origin *origin);

/* These two accept NULL. Call the first when the capture's events have changed. */
struct mirror_source;
void mirror_follow_events(struct mirror_source *source);
void mirror_mark(const struct mirror_source *source, const char *text);

/* Turns the ring off and empties it. */
void mirror_clear(void);
