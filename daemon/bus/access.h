/* Who may call, and what they may do to a capture. Refusals are EACCES, and say how to be allowed.
 */
#pragma once

#include "daemon/bus/service.h"

/* A caller who has been admitted. */
struct identity {
	uint32_t uid;
	bool is_feedback; /* is in the feedback group alone */
};

/* `credentials` is the bus's answer to GetConnectionCredentials, or an error. */
int access_admit(const struct settings *settings, DBusMessage *credentials, struct identity *caller,
		 struct error *err);

/* What a method needs. The last three are rights to the capture that its first argument names. */
enum access {
	ACCESS_NOBODY, /* so that a method which does not say is refused */
	ACCESS_ANYONE,
	ACCESS_ADMITTED, /* but not for feedback alone */
	ACCESS_READ,     /* fetch it, and hear of it */
	ACCESS_ANNOTATE, /* mark, trigger */
	ACCESS_CONTROL,  /* stop, release, replace */
};

bool access_allows(struct identity caller, const struct capture *capture, enum access access);
/* For a method that needs ACCESS_ADMITTED. */
int access_check_member(const struct settings *settings, struct identity caller, struct error *err);
/* What every trace that this caller gets is without, at the least. */
enum redaction access_redaction(struct identity caller);

/* No such capture is ENOENT. */
int access_find(const struct service *service, struct identity caller, const char *name,
		enum access access, struct capture **capture, struct error *err);
int access_check_start(const struct service *service, struct identity caller,
		       const struct capture_options *options, struct error *err);
