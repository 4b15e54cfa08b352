/*
 * Watches for a capture's triggers on events, markers and GPU faults, in a small instance that has
 * only the events they need and the kernel's own filters. Those on frames are in ../hitches.
 *
 * These functions accept NULL.
 */
#pragma once

#include "common/trace/page.h"

struct selection;
struct trigger_watch;

/* The device's events are now `available`. Adds to `missing` those that cannot be watched. */
void watch_follow_events(struct trigger_watch *watch, struct selection *selection);

/* Markers that do not pass through that instance: the relay's, and the Mark call's. */
void watch_marker_event(struct trigger_watch *watch, const struct page_event *event);
void watch_marker(struct trigger_watch *watch, uint64_t ts, const char *text);
