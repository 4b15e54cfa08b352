/* Putting the cause of a late frame into words. */
#pragma once

#include "analysis/frames/causes/verdict.h"

/* Fills all of `why`. Names and texts are kept in `strings`. */
void evidence_write(struct habits *habits, const struct finding *finding,
		    struct frame_explanation *why, GStringChunk *strings);
