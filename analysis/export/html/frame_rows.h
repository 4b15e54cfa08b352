/* The rows of TABLE_FRAME_SERIES and TABLE_FRAMES. */
#pragma once

#include "analysis/export/html/tables.h"
#include "analysis/frames/frames.h"
#include "analysis/model/model.h"

void frame_rows_write(const struct frame_report *report, struct model *model,
		      struct tables *tables);
