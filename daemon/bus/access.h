/* Who may call, and what they may do to a capture. Refusals are EACCES, and say how to be allowed.
 */
#pragma once

#include "daemon/bus/service.h"

/* `credentials` is the bus's answer to GetConnectionCredentials, or an error. */
int access_admit(const struct settings *settings, DBusMessage *credentials, uint32_t *uid,
		 struct error *err);

/* What a method needs. The last three are rights to the capture that its first argument names. */
enum access {
	ACCESS_NOBODY, /* so that a method which does not say is refused */
	ACCESS_ANYONE,
	ACCESS_ADMITTED,
	ACCESS_READ,     /* fetch it, and hear of it */
	ACCESS_ANNOTATE, /* mark, trigger */
	ACCESS_CONTROL,  /* stop, release, replace */
};

/* For an admitted caller. */
bool access_allows(uint32_t uid, const struct capture *capture, enum access access);

/* Finds the capture for an admitted caller. No such capture is ENOENT. */
int access_find(const struct registry *registry, uint32_t uid, const char *name, enum access access,
		struct capture **capture, struct error *err);
int access_check_start(const struct registry *registry, uint32_t uid,
		       const struct capture_options *options, struct error *err);
