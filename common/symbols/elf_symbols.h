/* The functions of an ELF file, at the offsets that they have in `layout`. */
#pragma once

#include "common/symbols/image.h"
#include "common/symbols/table.h"

/* Those that it names. `layout` is of the same build. A damaged file adds none. */
void elf_read_symbols(int fd, const struct image *layout, struct symbol_table *table);
/* All that its unwind table bounds, which stripping leaves. Their names are empty. */
void elf_read_outlines(const struct image *image, struct symbol_table *table);
/* Returns a descriptor of that build's debug file from the servers of $DEBUGINFOD_URLS, or -1. */
int elf_ask_servers(const char *build_id);
