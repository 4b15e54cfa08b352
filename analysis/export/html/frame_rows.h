/* The rows of TABLE_FRAME_SERIES, TABLE_FRAMES and TABLE_FINDINGS. */
#pragma once

#include "analysis/export/html/frame_paths.h"

void frame_rows_write(const struct frame_report *report, const struct frame_paths *paths,
		      struct model *model, struct tables *tables);
