/*
 * Tells when the kernel's events may have changed, or may be about to. It never polls: the kernel's
 * events about modules wake it through a tiny instance, and a write that defines a probe by
 * inotify.
 */
#pragma once

#include "daemon/sources/source.h"

struct change_watch;

int change_watch_new(struct source_context *context, void (*changed)(void *argument),
		     void *argument, struct change_watch **out, struct error *err);
/* Accepts NULL. */
void change_watch_free(struct change_watch *watch);
/* Tells now what it would tell in a moment. */
void change_watch_poll(struct change_watch *watch);
