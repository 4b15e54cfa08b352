#include "daemon/helper/unwind/dwarf_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "common/util/macros.h"

enum {
	KEPT_RULES = 4093,
	SHORT_EXPRESSION = 3, /* libdw makes these up, and keeps the longer ones itself */
	MAX_OPERANDS = 16,
};

struct expression {
	unsigned int number; /* of the register that it gives */
	size_t count;
	const Dwarf_Op *operations;
	Dwarf_Op own[SHORT_EXPRESSION];
};

/* How to find the caller's registers at one address. */
struct rule {
	uint64_t address;
	int return_register; /* -1 if the table has nothing */
	bool is_signal;
	uint64_t unchanged; /* a bit for each register */
	struct expression frame;
	size_t count;
	struct expression saved[];
};

struct dwarf_frames {
	Dwarf_CFI *table;
	struct rule *rules[KEPT_RULES];
};

struct dwarf_frames *dwarf_frames_new(Elf *elf)
{
	struct dwarf_frames *frames = calloc(1, sizeof(*frames));

	if (frames && !(frames->table = dwarf_getcfi_elf(elf)))
		free(TAKE(frames));
	return frames;
}

void dwarf_frames_free(struct dwarf_frames *frames)
{
	if (!frames)
		return;
	for (size_t i = 0; i < KEPT_RULES; i++)
		free(frames->rules[i]);
	dwarf_cfi_end(frames->table);
	free(frames);
}

static struct expression keep(unsigned int number, const Dwarf_Op *operations, size_t count)
{
	struct expression kept = { number, count, count > SHORT_EXPRESSION ? operations : NULL };

	if (operations && count <= SHORT_EXPRESSION)
		memcpy(kept.own, operations, count * sizeof(*operations));
	return kept;
}

/*
 * libdw's default for rbx on x86-64 is "undefined" in some versions, though a callee must keep it.
 * So a register counts as lost only where that matters: for the return address.
 */
static struct rule *find_rule(Dwarf_CFI *table, uint64_t address, unsigned int register_count)
{
	struct rule rule = { address, -1 }, *kept;
	CLEANUP(freep) Dwarf_Frame *frame = NULL;
	struct expression saved[MAX_REGISTERS];
	Dwarf_Op room[SHORT_EXPRESSION], *operations;
	size_t count;

	if (dwarf_cfi_addrframe(table, address, &frame) == 0 &&
	    dwarf_frame_cfa(frame, &operations, &count) == 0) {
		rule.frame = keep(0, operations, count);
		rule.return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal);
	}
	for (unsigned int number = 0; rule.return_register >= 0 && number < register_count;
	     number++) {
		if (dwarf_frame_register(frame, (int)number, room, &operations, &count) < 0)
			continue;
		if (count)
			saved[rule.count++] = keep(number, operations, count);
		else if (!operations || (int)number != rule.return_register)
			rule.unchanged |= UINT64_C(1) << number;
	}
	kept = malloc(sizeof(rule) + rule.count * sizeof(*saved));
	if (kept) {
		*kept = rule;
		memcpy(kept->saved, saved, rule.count * sizeof(*saved));
	}
	return kept;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	default:
		return false;
	}
}

static bool find_operand(const struct registers *registers, const Dwarf_Op *operation,
			 uint64_t frame, uint64_t *value)
{
	const uint8_t atom = operation->atom;
	const bool is_short = atom >= DW_OP_breg0 && atom <= DW_OP_breg31;

	if (is_short || atom == DW_OP_bregx || atom == DW_OP_regx) {
		if (!registers_get(registers,
				   is_short ? (uint64_t)atom - DW_OP_breg0 : operation->number,
				   value))
			return false;
		*value += is_short ? operation->number : operation->number2;
		return true;
	}
	*value = atom == DW_OP_call_frame_cfa ? frame
		 : atom >= DW_OP_lit0         ? (uint64_t)atom - DW_OP_lit0
					      : operation->number;
	return atom == DW_OP_call_frame_cfa || (atom >= DW_OP_const1u && atom <= DW_OP_consts) ||
	       (atom >= DW_OP_lit0 && atom <= DW_OP_lit31);
}

/* Knows what compilers, linkers and hand-written trampolines put in these tables. */
static bool evaluate(const struct machine *machine, const struct expression *expression,
		     uint64_t frame, bool is_place, uint64_t *result)
{
	const Dwarf_Op *operation = expression->operations ?: expression->own;
	uint64_t operands[MAX_OPERANDS + 1] = { 0 }, *top = operands;
	bool is_sound = true;

	for (size_t i = 0; is_sound && i < expression->count; i++, operation++) {
		is_place &= operation->atom != DW_OP_stack_value && operation->atom != DW_OP_regx;
		if (operation->atom == DW_OP_plus_uconst)
			*top += operation->number;
		else if (operation->atom == DW_OP_deref)
			is_sound = machine_load(machine, *top, top);
		else if (top > operands + 1 && combine(operation->atom, top - 1, *top))
			top--;
		else if (operation->atom != DW_OP_stack_value)
			is_sound = top < operands + MAX_OPERANDS &&
				   find_operand(&machine->registers, operation, frame, ++top);
	}
	*result = machine->sample->is_32_bit ? (uint32_t)*top : *top;
	return is_sound && top > operands && (!is_place || machine_load(machine, *result, result));
}

/* In an epilogue a table may still place a register that has been popped, below the stack. */
static void restore(const struct machine *machine, const struct expression *saved, uint64_t frame,
		    struct registers *caller)
{
	uint64_t value;

	if (evaluate(machine, saved, frame, true, &value) ||
	    (evaluate(machine, saved, frame, false, &value) && value < machine->stack_start &&
	     registers_get(&machine->registers, saved->number, &value)))
		registers_set(caller, saved->number, value);
}

enum step_result dwarf_frames_step(struct dwarf_frames *frames, uint64_t address,
				   struct machine *machine)
{
	const struct architecture *architecture = machine->architecture;
	struct rule **slot = &frames->rules[address % KEPT_RULES];
	struct registers caller = machine->registers;
	bool has_return = false;
	uint64_t frame;

	if (!*slot || (*slot)->address != address)
		free(TAKE_VALUE(*slot,
				find_rule(frames->table, address, architecture->register_count)));

	const struct rule *rule = *slot;

	if (!rule || rule->return_register < 0 || rule->return_register >= MAX_REGISTERS)
		return STEP_NO_TABLE;
	if (!evaluate(machine, &rule->frame, 0, false, &frame))
		return STEP_FAILED;
	caller.known &= rule->unchanged;
	registers_set(&caller, architecture->stack_pointer, frame);
	for (const struct expression *saved = rule->saved; saved < rule->saved + rule->count;
	     saved++) {
		has_return |= (int)saved->number == rule->return_register;
		restore(machine, saved, frame, &caller);
	}
	if (!has_return && !(rule->unchanged >> rule->return_register & 1))
		return STEP_OUTERMOST;
	if (!registers_get(&caller, rule->return_register, &caller.pc))
		return STEP_FAILED;
	machine->registers = caller;
	return rule->is_signal ? STEP_INTERRUPTED : STEP_TAKEN;
}
