/* The source that ringtapd records. */
#pragma once

#include "client/record/recording.h"

/* Borrows `options`, and adds to them. With `follow`, it narrows to the recording's command. */
struct source *kernel_source_new(struct capture_options *options, bool follow);
