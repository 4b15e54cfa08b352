/*
 * The triggers on frames. Whether a gap is a hitch depends on what threads did during it, so this
 * reads along as the capture's own pages are stored, and needs no instance.
 */
#pragma once

struct hitch_source;

/* The capture records other events from now on. Accepts NULL. */
void hitches_follow_events(struct hitch_source *source);
