#include "common/symbols/inlines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>
#include <utarray.h>

#include "common/util/macros.h"

enum {
	MAX_NESTING = 64
};

/* Code of one compilation unit. Clang writes no index of these. */
struct unit_range {
	uint64_t start, end;
	Dwarf_Die unit;
};

struct inlines {
	Dwarf *dwarf;
	UT_array ranges;
};

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct unit_range *)left)->start,
		       ((const struct unit_range *)right)->start);
}

struct inlines *inlines_new(Elf *elf)
{
	static const UT_icd element = { .sz = sizeof(struct unit_range) };
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	struct inlines *inlines = dwarf ? calloc(1, sizeof(*inlines)) : NULL;
	struct unit_range range;
	Dwarf_Addr base;

	if (!inlines) {
		dwarf_end(dwarf);
		return NULL;
	}
	inlines->dwarf = dwarf;
	utarray_init(&inlines->ranges, &element);
	/* A linker puts the code that it has discarded at 0. */
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;)
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
			if (range.start && range.start < range.end)
				utarray_push_back(&inlines->ranges, &range);
	if (utarray_len(&inlines->ranges))
		utarray_sort(&inlines->ranges, by_start);
	return inlines;
}

void inlines_free(struct inlines *inlines)
{
	if (!inlines)
		return;
	utarray_done(&inlines->ranges);
	dwarf_end(inlines->dwarf);
	free(inlines);
}

static const char *name_of(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(entry, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(entry);
}

/* Returns whether a child of `parent` holds the address. */
static bool descend(Dwarf_Die *parent, uint64_t address, unsigned int nesting, FILE *out)
{
	Dwarf_Die child;

	for (int end = nesting < MAX_NESTING ? dwarf_child(parent, &child) : 1; !end;
	     end = dwarf_siblingof(&child, &child)) {
		const int tag = dwarf_tag(&child);
		const bool is_inlined = tag == DW_TAG_inlined_subroutine;

		if (tag == DW_TAG_namespace && descend(&child, address, nesting + 1, out))
			return true;
		if ((!is_inlined && tag != DW_TAG_subprogram && tag != DW_TAG_lexical_block) ||
		    dwarf_haspc(&child, address) <= 0)
			continue;

		const char *name = is_inlined ? name_of(&child) : NULL;

		if (name)
			fprintf(out, "%s%.*s", ftello(out) ? INLINE_SEPARATOR : "",
				(int)strcspn(name, INLINE_SEPARATOR "\n"), name);
		descend(&child, address, nesting + 1, out);
		return true;
	}
	return false;
}

static int compare_with_range(const void *key, const void *member)
{
	const uint64_t address = *(const uint64_t *)key;
	const struct unit_range *range = member;

	return address < range->start ? -1 : address >= range->end;
}

char *inlines_at(struct inlines *inlines, uint64_t address)
{
	struct unit_range *range =
		utarray_len(&inlines->ranges)
			? utarray_find(&inlines->ranges, &address, compare_with_range)
			: NULL;
	CLEANUP(freep) char *names = NULL;
	size_t size = 0;
	FILE *out = range ? open_memstream(&names, &size) : NULL;

	if (!out)
		return NULL;
	descend(&range->unit, address, 0, out);
	return fclose(out) == 0 && size ? TAKE(names) : NULL;
}
