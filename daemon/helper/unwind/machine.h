/* One frame's registers, numbered as DWARF does, and the copy of the stack. */
#pragma once

#include "daemon/helper/unwind/batch.h"

struct architecture {
	uint16_t elf_machine;
	uint8_t word_bytes, register_count;
	uint8_t stack_pointer, frame_pointer; /* the second is 0 where frames have no fixed form */
	uint64_t address_mask;                /* leaves out a signature, or Thumb's bit */
	uint8_t numbers[MAX_REGISTERS];       /* of the sampled registers, in their order */
};

struct registers {
	uint64_t pc;
	uint64_t known; /* a bit for each */
	uint64_t values[MAX_REGISTERS];
};

struct machine {
	const struct architecture *architecture;
	const struct batch_sample *sample;
	uint64_t stack_start;
	struct registers registers;
};

enum step_result {
	STEP_TAKEN,
	STEP_INTERRUPTED, /* taken, to where a signal came and not to a return address */
	STEP_OUTERMOST,
	STEP_NO_TABLE,
	STEP_FAILED,
};

/* Returns false if such a process is not unwound. */
bool machine_init(struct machine *machine, const struct batch_sample *sample);
/* Returns false if the word is outside the copy. */
bool machine_load(const struct machine *machine, uint64_t address, uint64_t *value);
enum step_result machine_follow_frame_pointer(struct machine *machine);

static inline bool registers_get(const struct registers *registers, uint64_t number,
				 uint64_t *value)
{
	*value = number < MAX_REGISTERS ? registers->values[number] : 0;
	return number < MAX_REGISTERS && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned int number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= UINT64_C(1) << number;
}
