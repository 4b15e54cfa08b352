#include "daemon/helper/unwind/machine.h"

#include <elf.h>
#include <string.h>

#define FIRST_16 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

/* That of 32-bit processes comes first. */
static const struct architecture architectures[2] = {
#if defined(__x86_64__)
	{ EM_386, 4, 9, 4, 5, UINT32_MAX, { 0, 3, 1, 2, 6, 7, 5, 4, 8 } },
	{ EM_X86_64,
	  8,
	  17,
	  7,
	  6,
	  UINT64_MAX,
	  { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 } },
#else
	{ EM_ARM, 4, 16, 13, 0, UINT32_MAX - 1, { FIRST_16 } },
#endif
#if defined(__aarch64__)
	{ EM_AARCH64,
	  8,
	  32,
	  31,
	  29,
	  (UINT64_C(1) << 48) - 1,
	  { FIRST_16, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31 } },
#endif
};

bool machine_init(struct machine *machine, const struct batch_sample *sample)
{
	const struct architecture *architecture = &architectures[!sample->is_32_bit];

	*machine = (struct machine){ architecture, sample, .registers.pc = sample->chain[0] };
	for (size_t i = 0; i < architecture->register_count; i++)
		registers_set(&machine->registers, architecture->numbers[i],
			      sample->is_32_bit ? (uint32_t)sample->registers[i]
						: sample->registers[i]);
	return registers_get(&machine->registers, architecture->stack_pointer,
			     &machine->stack_start);
}

bool machine_load(const struct machine *machine, uint64_t address, uint64_t *value)
{
	const uint64_t at = address - machine->stack_start, size = machine->sample->stack_size;
	uint32_t half;

	if (at >= size || size - at < machine->architecture->word_bytes)
		return false;
	if (machine->architecture->word_bytes == sizeof(*value)) {
		memcpy(value, machine->sample->stack + at, sizeof(*value));
		return true;
	}
	memcpy(&half, machine->sample->stack + at, sizeof(half));
	*value = half;
	return true;
}

enum step_result machine_follow_frame_pointer(struct machine *machine)
{
	const struct architecture *architecture = machine->architecture;
	const uint64_t word = architecture->word_bytes;
	struct registers *registers = &machine->registers;
	uint64_t frame, outer;

	if (!architecture->frame_pointer ||
	    !registers_get(registers, architecture->frame_pointer, &frame) ||
	    frame < registers->values[architecture->stack_pointer] || frame % word ||
	    !machine_load(machine, frame, &outer) ||
	    !machine_load(machine, frame + word, &registers->pc))
		return STEP_FAILED;
	registers->known = 0;
	registers_set(registers, architecture->frame_pointer, outer);
	registers_set(registers, architecture->stack_pointer, frame + 2 * word);
	return STEP_TAKEN;
}
