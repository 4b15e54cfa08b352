/* The rows of TABLE_FRAME_SERIES and TABLE_FRAMES. */
#pragma once

#include "client/analysis/frames/frames.h"
#include "client/analysis/viewer/threads.h"

void frame_rows_write(const struct frame_report *report, struct thread_rows *threads,
		      struct tables *tables);
