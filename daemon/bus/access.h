/* Who may call, and what they may do to a capture. Refusals are EACCES, and say how to be allowed.
 */
#pragma once

#include "daemon/bus/service.h"

/* `credentials` is the bus's answer to GetConnectionCredentials, or an error. */
int access_admit(const struct settings *settings, DBusMessage *credentials, uint32_t *uid,
		 struct error *err);

enum access_kind {
	ACCESS_READ,     /* fetch */
	ACCESS_ANNOTATE, /* mark, trigger */
	ACCESS_CONTROL,  /* stop, release, replace */
};

/* Finds the capture for an admitted caller. No such capture is ENOENT. */
int access_find(const struct registry *registry, uint32_t uid, const char *name,
		enum access_kind kind, struct capture **capture, struct error *err);
int access_check_start(const struct registry *registry, uint32_t uid,
		       const struct capture_options *options, struct error *err);
