/* The functions of one file, found by offset. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/util/macros.h"

struct symbol {
	uint64_t start, size;
	char *name;
	bool exported; /* preferred among the names of one address */
};

struct symbol_table;

/* Like the containers that it is built on, a table ends the program when memory runs out. */
struct symbol_table *symbol_table_new(void);
void symbol_table_free(struct symbol_table *table);
DEFINE_CLEANUP(struct symbol_table *, symbol_table_free)

/* Copies the first `name_length` bytes of the name. */
void symbol_table_add(struct symbol_table *table, const struct symbol *symbol, size_t name_length);

/* The function that contains `address`, valid until the next addition; or NULL. */
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);
