/*
 * Android, and ARCVM within ChromeOS. At a vsync that it asked for, a thread takes a turn: an
 * application's UI thread in Choreographer, SurfaceFlinger's in its commit. A turn may draw
 * nothing.
 */
#pragma once

#include "analysis/frames/adapters/beat.h"

enum android_sign {
	APP_TICK,
	SF_TICK,
	HARDWARE_TICK,
	APP_BUDGET,
	SF_BUDGET,

	DO_FRAME,
	TRAVERSALS, /* the turn, before Android 6 */
	DRAW_FRAME,
	DEQUEUE,
	QUEUE,
	SWAP,

	SF_TURN,
	SF_MISSED,
	/* SurfaceFlinger's frame, in falling order of how much of it each covers. */
	SF_COMPOSITE,
	SF_REFRESH,
	SF_POST_COMPOSITION,
	SF_POST_FRAMEBUFFER,
};

/* Who is woken by which ticks. */
enum vsync_client {
	VSYNC_APP,
	VSYNC_SF,
	VSYNC_CLIENTS,
};

struct android {
	GArray *ticks[VSYNC_CLIENTS];
	GArray *budgets[VSYNC_CLIENTS]; /* struct note */
	GArray *beat;                   /* the ticks that best tell the refresh */
	bool beat_skips;                /* they come only as often as something draws */
	bool has_gfx, has_view;         /* the categories that were recorded */
	bool has_draws;
};

/* Fills in the refresh and the budget of a frame that is at `mark->ts_ns`. */
void android_set_refresh(const struct android *android, enum vsync_client client,
			 struct frame_mark *mark);

/*
 * Fills in when the frame was due, from its turn: number `index` of `turns`, the notes of one
 * thread. With the index past the last, there is no turn yet.
 */
void android_set_turn(const struct android *android, enum vsync_client client, const GArray *turns,
		      size_t index, struct frame_mark *mark);

/* Each takes the notes of one process. The first returns false if that is not SurfaceFlinger. */
bool surfaceflinger_find(const struct android *android, const GArray *notes, GPtrArray *drafts);
void android_app_find(const struct android *android, const GArray *notes, GPtrArray *drafts);
