#include "common/trace/stack.h"

#include <string.h>

#include "common/util/macros.h"

void user_stack_decode(struct user_stack *stack, const void *data, size_t size)
{
	const uint32_t recorded = MIN(size / sizeof(uint64_t), MAX_STACK_DEPTH);
	uint64_t *frames = stack->frames;
	uint32_t depth = MIN(recorded, 1);

	memcpy(frames, data, recorded * sizeof(*frames));
	/* A call can be its function's last instruction, and so return past its end. */
	for (; depth < recorded && frame_mapping(frames[depth]); depth++)
		frames[depth] -= frame_offset(frames[depth]) != 0;
	stack->depth = depth;

	/*
	 * Even a whole stack ends in rubbish where the C library that called main() keeps no frame
	 * pointers, so that is no sign. Finding no caller at all is.
	 */
	stack->cut_short = (depth == 1 && frame_mapping(frames[0])) || depth == MAX_STACK_DEPTH;
}

const char *stacks_warning(uint64_t user_stacks, uint64_t cut_short)
{
	const uint64_t enough_to_judge = 10;

	if (user_stacks < enough_to_judge || cut_short <= user_stacks / 2)
		return NULL;
	return "most stacks are cut short, so callers are missing; "
	       "build the sampled code with -fno-omit-frame-pointer";
}

void build_id_format(char *text, const uint8_t *id, uint32_t size)
{
	*text = '\0';
	for (uint32_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
}

void boot_id_read(char id[BOOT_ID_LENGTH + 1])
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	if (!file || !fgets(id, BOOT_ID_LENGTH + 1, file))
		*id = '\0';
}
