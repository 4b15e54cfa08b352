/*
 * Watches for a capture's triggers, in a small instance that has only the events they need and the
 * kernel's own filters. The capture's rings are never decoded.
 *
 * These functions bring it what does not pass through that instance. They accept NULL.
 */
#pragma once

#include "common/trace/page.h"

struct selection;
struct trigger_watch;

/* The device's events are now `available`. Adds to `missing` those that cannot be watched. */
void watch_follow_events(struct trigger_watch *watch, struct selection *selection);

void watch_marker_event(struct trigger_watch *watch, const struct page_event *event);
void watch_markers_lost(struct trigger_watch *watch);
/* Every marker up to that time has been brought. */
void watch_markers_end(struct trigger_watch *watch, uint64_t until_ns);
/* A marker from the Mark call, which is judged at once. */
void watch_own_marker(struct trigger_watch *watch, uint64_t ts, const char *text);
