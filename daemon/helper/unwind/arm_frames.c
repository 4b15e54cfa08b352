/* The instructions are those of the Exception Handling ABI for the Arm Architecture, section 10. */
#include "daemon/helper/unwind/arm_frames.h"

#include <string.h>

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	ENTRY_BYTES = 8,
	CANNOT_UNWIND = 1,
	FINISH = 0xb0,
};

#define IS_COMPACT 0x80000000U

/* The bytes of an entry's instructions, the highest of each word first. */
struct program {
	const struct image *image;
	uint32_t address, word;
	unsigned int bytes_left, words_left;
};

static uint32_t word_at(const struct image *image, uint32_t address)
{
	uint32_t word = 0;

	image_read(image, address, &word, sizeof(word));
	return word;
}

/* Of a word that holds a distance in 31 bits. */
static uint32_t target_of(const struct image *image, uint32_t address)
{
	return address + (uint32_t)((int32_t)(word_at(image, address) << 1) >> 1);
}

static bool find_program(const struct image *image, uint32_t address, struct program *program)
{
	const GElf_Phdr *index = image_segment(image, PT_ARM_EXIDX);
	uint32_t low = 0, high = index ? index->p_filesz / ENTRY_BYTES : 0;

	while (low < high)
		if (target_of(image, index->p_vaddr + (low + high) / 2 * ENTRY_BYTES) <= address)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;

	uint32_t at = low ? index->p_vaddr + low * ENTRY_BYTES - 4 : 0;

	if (!low || word_at(image, at) == CANNOT_UNWIND)
		return false;
	if (!(word_at(image, at) & IS_COMPACT))
		at = target_of(image, at);

	const uint32_t first = word_at(image, at);

	if (!(first & IS_COMPACT)) /* GCC's and LLVM's own routines are followed by a count */
		*program = (struct program){ image, at + 4, word_at(image, at + 4), 3,
					     word_at(image, at + 4) >> 24 };
	else if (first >> 24 & 0xf)
		*program = (struct program){ image, at, first, 2, first >> 16 & 0xff };
	else
		*program = (struct program){ image, at, first, 3, 0 };
	return true;
}

static uint8_t next_byte(struct program *program)
{
	if (!program->bytes_left && program->words_left) {
		program->words_left--;
		program->word = word_at(program->image, program->address += 4);
		program->bytes_left = 4;
	}
	return program->bytes_left ? program->word >> 8 * --program->bytes_left : FINISH;
}

static bool pop(struct machine *machine, uint32_t mask)
{
	struct registers *registers = &machine->registers;
	uint64_t top = registers->values[SP], value;

	for (unsigned int number = 0; number <= PC; number++) {
		if (!(mask >> number & 1))
			continue;
		if (!machine_load(machine, top, &value))
			return false;
		registers_set(registers, number, value);
		top += 4;
	}
	if (!(mask >> SP & 1))
		registers->values[SP] = top;
	return mask;
}

static uint32_t take_distance(struct program *program)
{
	uint32_t value = 0, byte = 0x80;

	for (unsigned int shift = 0; byte & 0x80 && shift < 28; shift += 7)
		value |= ((byte = next_byte(program)) & 0x7f) << shift;
	return value;
}

/* How far an instruction that only moves the stack pointer does so; 0 for any other. */
static int32_t distance_of(uint8_t byte, struct program *program)
{
	if (byte < 0x80)
		return (byte & 0x40 ? -4 : 4) * ((byte & 0x3f) + 1);
	if (byte == 0xb2)
		return (int32_t)(0x204 + 4 * take_distance(program));
	if (byte == 0xb3 || byte == 0xc8 || byte == 0xc9)
		return 8 * ((next_byte(program) & 0xf) + 1) + 4 * (byte == 0xb3);
	if (byte >> 3 == 0xb8 >> 3 || byte >> 3 == 0xd0 >> 3)
		return 8 * ((byte & 7) + 1) + 4 * (byte < 0xd0);
	return 0;
}

static bool execute(struct machine *machine, uint8_t byte, struct program *program)
{
	uint64_t *top = &machine->registers.values[SP];
	const int32_t distance = distance_of(byte, program);

	*top += distance;
	if (distance)
		return true;
	if (byte >> 4 == 0x8)
		return pop(machine, ((byte & 0xfU) << 8 | next_byte(program)) << 4);
	if (byte >> 4 == 0x9)
		return registers_get(&machine->registers, byte & 0xf, top);
	if (byte >> 4 == 0xa)
		return pop(machine, ((2U << (byte & 7)) - 1) << 4 | (byte & 8 ? 1U << LR : 0));
	return byte == 0xb1 && pop(machine, next_byte(program) & 0xf);
}

enum step_result arm_frames_step(const struct image *image, uint64_t address,
				 struct machine *machine)
{
	struct registers *registers = &machine->registers;
	struct program program;

	if (!find_program(image, address, &program))
		return STEP_NO_TABLE;
	registers->known &= ~(UINT64_C(1) << PC);
	for (uint8_t byte; (byte = next_byte(&program)) != FINISH;)
		if (!execute(machine, byte, &program))
			return STEP_FAILED;
	if (registers_get(registers, PC, &registers->pc))
		return STEP_INTERRUPTED;
	if (!registers_get(registers, LR, &registers->pc))
		return STEP_FAILED;
	registers->known &= ~(UINT64_C(1) << LR);
	return STEP_TAKEN;
}
