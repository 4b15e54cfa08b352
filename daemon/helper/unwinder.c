#include "daemon/helper/unwinder.h"

#include <errno.h>
#include <sys/mman.h>
#include <uthash.h>

#include "daemon/helper/programs.h"
#include "daemon/helper/unwind/arm_frames.h"
#include "daemon/helper/unwind/dwarf_frames.h"

enum {
	MAX_OPEN_FILES = 256, /* the one that was opened first then makes way */
	MAX_TRIES = 4,
};

struct code {
	uint64_t serial;
	unsigned int tries;
	struct image image; /* without an `elf` until it is open */
	struct dwarf_frames *frames;
	UT_hash_handle hh;
};

/* A worker serves one capture. */
static struct batch *batch;
static struct code *codes;

static void forget_oldest(void)
{
	struct code *code = codes;

	HASH_DEL(codes, code);
	dwarf_frames_free(code->frames);
	elf_end(code->image.elf);
	free(code);
}

/* The mapping outlasts the descriptor. If the file is cut meanwhile, this worker is replaced. */
static Elf *open_elf(const struct batch_range *range, int32_t pid)
{
	const char *path = batch->paths + range->path;
	struct file_place place = { .pid = pid, .inode = range->inode };

	if (*path != '/')
		return strcmp(path, MAPPING_VDSO) == 0 ? elf_of_own_vdso() : NULL;
	snprintf(place.path, sizeof(place.path), "%s", path);

	CLEANUP(closep) int fd = program_open_anyhow(&place);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);

	elf_cntl(elf, ELF_C_FDDONE);
	return elf;
}

static const struct code *code_of(const struct batch_range *range, int32_t pid)
{
	struct code *code;

	HASH_FIND(hh, codes, &range->serial, sizeof(range->serial), code);
	if (!code && HASH_COUNT(codes) == MAX_OPEN_FILES)
		forget_oldest();
	if (!code && (code = calloc(1, sizeof(*code)))) {
		code->serial = range->serial;
		HASH_ADD(hh, codes, serial, sizeof(code->serial), code);
	}
	if (code && !code->image.elf && code->tries++ < MAX_TRIES) {
		image_init(&code->image, open_elf(range, pid));
		code->frames = code->image.elf ? dwarf_frames_new(code->image.elf) : NULL;
	}
	return code;
}

static int compare_with_range(const void *key, const void *member)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct batch_range *range = member;

	return address < range->start ? -1 : address >= range->end;
}

static const struct batch_range *range_at(const struct batch_sample *sample, uint64_t address)
{
	return bsearch(&address, batch->ranges + sample->first_range, sample->range_count,
		       sizeof(*batch->ranges), compare_with_range);
}

static enum step_result step(struct machine *machine, uint64_t instruction)
{
	const struct batch_range *range = range_at(machine->sample, instruction);
	const struct code *code = range ? code_of(range, machine->sample->pid) : NULL;
	enum step_result result = STEP_NO_TABLE;
	uint64_t address;

	if (code && code->image.machine == machine->architecture->elf_machine &&
	    image_address_of(&code->image, instruction + range->bias, &address)) {
		if (code->frames)
			result = dwarf_frames_step(code->frames, address, machine);
		if (result == STEP_NO_TABLE && code->image.machine == EM_ARM)
			result = arm_frames_step(&code->image, address, machine);
	}
	return result == STEP_NO_TABLE ? machine_follow_frame_pointer(machine) : result;
}

/*
 * Where the copy of the stack ends, the kernel's chain may go on. The two are joined where the last
 * callers agree, or if nothing was unwound.
 */
static void continue_with_chain(struct batch_sample *sample)
{
	uint32_t from = 0;

	for (uint32_t i = 0; i < sample->depth && from < sample->chain_depth; i++)
		if (sample->addresses[i] == sample->chain[from])
			from++;
	if (sample->chain[from - 1] != sample->addresses[sample->depth - 1])
		return;
	while (from < sample->chain_depth && sample->depth < ARRAY_SIZE(sample->addresses) &&
	       range_at(sample, sample->chain[from]))
		sample->addresses[sample->depth++] = sample->chain[from++];
}

static void unwind(struct batch_sample *sample)
{
	struct machine machine;
	enum step_result result = machine_init(&machine, sample) ? STEP_INTERRUPTED : STEP_FAILED;
	struct registers *registers = &machine.registers;
	const uint64_t *top = &registers->values[machine.architecture->stack_pointer];

	sample->addresses[0] = sample->chain[0];
	sample->depth = 1;
	while (result <= STEP_INTERRUPTED && sample->depth < ARRAY_SIZE(sample->addresses)) {
		const uint64_t pc = registers->pc, top_before = *top;

		/* A call may be the last instruction of its function. */
		result = step(&machine, pc - (result == STEP_TAKEN));
		registers->pc &= machine.architecture->address_mask;
		if (result == STEP_TAKEN && !registers->pc)
			result = STEP_OUTERMOST;
		else if (result <= STEP_INTERRUPTED &&
			 (!range_at(sample, registers->pc) ||
			  (registers->pc == pc && *top == top_before)))
			result = STEP_FAILED;
		else if (result <= STEP_INTERRUPTED)
			sample->addresses[sample->depth++] =
				registers->pc + (result == STEP_INTERRUPTED);
	}
	sample->is_whole = result == STEP_OUTERMOST;
	if (!sample->is_whole)
		continue_with_chain(sample);
}

int unwind_batch(const struct parcel *request, struct parcel *answer UNUSED)
{
	if (!batch) {
		void *shared = mmap(NULL, sizeof(*batch), PROT_READ | PROT_WRITE, MAP_SHARED,
				    request->fd, 0);

		if (shared == MAP_FAILED)
			return -errno;
		batch = shared;
		elf_version(EV_CURRENT);
	}
	for (uint32_t i = 0; i < MIN(batch->sample_count, BATCH_SAMPLES); i++) {
		unwind(&batch->samples[i]);
		atomic_store(&batch->done_count, i + 1);
	}
	return 0;
}
