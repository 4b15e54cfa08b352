/* The functions that a compiler has inlined at an address, from DWARF. */
#pragma once

#include <libelf.h>
#include <stdint.h>

#define INLINE_SEPARATOR "\t"

struct inlines;

/* NULL if the file has no DWARF. `elf` must outlive it. */
struct inlines *inlines_new(Elf *elf);
void inlines_free(struct inlines *inlines);
/* Their names, outermost first, between separators; for free(). NULL if there is none. */
char *inlines_at(struct inlines *inlines, uint64_t address);
