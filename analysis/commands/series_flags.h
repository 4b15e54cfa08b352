/* The flags by which `frames` and `compare` choose and judge series of frames. */
#pragma once

#include <popt.h>

#include "analysis/frames/frames.h"

enum {
	EXIT_OVER_LIMIT = 3,
	EXIT_INCONCLUSIVE = 4,
	SERIES_FLAG_ROWS = 8,
};

/* As typed. Start from zeroes. */
struct series_flags {
	char *slice, *crtc, *pid, *app, *late, *idle, *symfs;
	struct poptOption table[SERIES_FLAG_ROWS];
};

/* A row that includes them in a popt table. */
struct poptOption series_flags_row(struct series_flags *flags);
/* The options borrow from the flags. */
int series_flags_read(const struct series_flags *flags, struct frame_options *options,
		      struct error *err);
void series_flags_deinit(struct series_flags *flags);

/* These two leave their result alone if `text` is NULL. */
int flag_read_time(const char *flag, const char *text, uint64_t *ns, struct error *err);
int flag_read_count(const char *flag, const char *text, uint64_t *count, struct error *err);
/* Fails for a limit that no interval could pass. It is usually a lost unit, since seconds need
 * none. */
int flag_check_reachable(const char *flag, const char *text, uint64_t ns, uint64_t idle_ns,
			 struct error *err);
