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

	const uint64_t end = depth < recorded ? frames[depth] : 0;

	/*
	 * Even a whole chain ends in rubbish where the C library that called main() keeps no frame
	 * pointers, so that is no sign. Finding no caller at all is.
	 */
	stack->cut_short = end != STACK_WHOLE && ((depth == 1 && frame_mapping(frames[0])) ||
						  depth >= MAX_STACK_DEPTH - 1);
	stack->was_not_unwound = end == STACK_NOT_UNWOUND;
}

const char *stacks_warning(uint64_t user_stacks, uint64_t cut_short, uint64_t not_unwound)
{
	const uint64_t enough_to_judge = 10;

	if (user_stacks >= enough_to_judge && not_unwound > user_stacks / 20)
		return "ringtapd's helper process fell behind or ended, so some stacks lack "
		       "callers; "
		       "sample at a lower rate, or restart ringtapd";
	if (user_stacks < enough_to_judge || cut_short <= user_stacks / 2)
		return NULL;
	return "most stacks are cut short, so callers are missing; build the sampled code "
	       "with -fasynchronous-unwind-tables or -fno-omit-frame-pointer";
}

void build_id_format(char *text, const uint8_t *id, uint32_t size)
{
	*text = '\0';
	for (uint32_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", id[i]);
}

size_t build_id_parse(const char *text, uint8_t id[MAX_BUILD_ID_BYTES])
{
	const size_t size = MIN(strspn(text, "0123456789abcdefABCDEF") / 2, MAX_BUILD_ID_BYTES);

	for (size_t i = 0; i < size; i++)
		id[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], '\0' }, NULL, 16);
	return size;
}

void boot_id_read(char id[BOOT_ID_LENGTH + 1])
{
	CLEANUP(fclosep) FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");

	if (!file || !fgets(id, BOOT_ID_LENGTH + 1, file))
		*id = '\0';
}
