/* Steps to a caller by `.eh_frame`. libdw finds the rules, and they are kept for each address. */
#pragma once

#include <libelf.h>

#include "daemon/helper/unwind/machine.h"

struct dwarf_frames;

/* NULL if the file has no such table. */
struct dwarf_frames *dwarf_frames_new(Elf *elf);
void dwarf_frames_free(struct dwarf_frames *frames);
/* `address` is the file's own for the instruction. */
enum step_result dwarf_frames_step(struct dwarf_frames *frames, uint64_t address,
				   struct machine *machine);
