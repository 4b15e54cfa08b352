/* Where a steadily slow program's usual frame goes. */
#pragma once

#include "analysis/frames/causes/step.h"

/* `paths` are those of some usual frames. Free the result with g_free(); it uses `strings`. */
struct frame_budget *budget_of(GPtrArray *paths, GStringChunk *strings);
