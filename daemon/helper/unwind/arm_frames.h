/* Steps to a caller by `.ARM.exidx`, which 32-bit arm has in place of `.eh_frame`. */
#pragma once

#include "common/symbols/image.h"
#include "daemon/helper/unwind/machine.h"

/* `address` is the file's own for the instruction. */
enum step_result arm_frames_step(const struct image *image, uint64_t address,
				 struct machine *machine);
