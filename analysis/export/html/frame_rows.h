/* The rows of TABLE_FRAME_SERIES and TABLE_FRAMES. */
#pragma once

#include "analysis/export/html/threads.h"
#include "analysis/frames/frames.h"

void frame_rows_write(const struct frame_report *report, struct thread_rows *threads,
		      struct tables *tables);
