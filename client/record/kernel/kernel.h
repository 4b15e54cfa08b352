/* The recorder of the kernel's events, which drives ringtapd. */
#pragma once

#include "client/record/recording.h"

/* Borrows `options`, and adds to them. With `follow`, it narrows to the recording's command. */
struct recorder *kernel_recorder_new(struct capture_options *options, bool follow);
