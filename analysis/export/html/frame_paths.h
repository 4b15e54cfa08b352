/* Frames' paths, kept from their analysis until the rows of TABLE_STEPS can name their threads. */
#pragma once

#include "analysis/export/html/tables.h"
#include "analysis/frames/frames.h"
#include "analysis/model/model.h"

struct frame_paths;

struct frame_paths *frame_paths_new(void);
void frame_paths_free(struct frame_paths *paths);
DEFINE_CLEANUP(struct frame_paths *, frame_paths_free)

/* For `frame_options`. */
const struct path_listener *frame_paths_listener(const struct frame_paths *paths);

/* Adds the frame's steps, if it has any, earliest first. */
void frame_paths_write(const struct frame_paths *paths, const struct frame *frame,
		       struct model *model, struct tables *tables);
