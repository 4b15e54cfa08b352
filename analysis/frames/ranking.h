/* What hurt most. */
#pragma once

#include "analysis/frames/frames.h"

/* Fills the report's `worst` and `groups`, and finds the frame that fired its trigger. */
void ranking_build(struct frame_report *report);
