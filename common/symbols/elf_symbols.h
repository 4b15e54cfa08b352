#pragma once

#include "common/symbols/table.h"

/*
 * Adds the functions that the ELF file `fd` names, at the file offsets that they have in
 * `layout_fd`, which is the same file or another part of the same build. A damaged file adds none.
 */
void elf_read_symbols(int fd, int layout_fd, struct symbol_table *table);
