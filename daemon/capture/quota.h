/* What each user may hold. Errors are EDQUOT, and say what to give up. */
#pragma once

#include "daemon/capture/capture.h"

static inline const struct quota *quota_of(const struct settings *settings, uint64_t uid)
{
	return uid == 0 ? &settings->root_quota : &settings->user_quota;
}

/* Whether `uid` may run a capture with these options, in place of `replaced` if there is one. */
int quota_check_start(const struct registry *registry, uint64_t uid,
		      const struct capture_options *options, const struct capture *replaced,
		      struct error *err);
/* Whether there is room for the chunks that a running ring keeps only for its readers. */
bool quota_allows_pins(const struct capture *capture);
/* Whether the owner of `capture` has room for one more save of it. */
int quota_check_save(const struct capture *capture, struct error *err);
/* Releases the mildest saves of the same parent as `newest`, until they fit in `bytes`. */
void quota_drop_mildest_saves(struct capture *newest, uint64_t bytes);
