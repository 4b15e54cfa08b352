/* The names that follow the last page of a trace.dat. See docs/trace-format.md. */
#pragma once

#include "common/symbols/table.h"

/* The names at the end of a trace.dat, first and last line included; NULL if it has none. */
const uint8_t *names_find(const uint8_t *file, size_t file_size, size_t *size);

struct names_visitor {
	void *context;
	void (*build_id)(void *context, uint32_t id, const char *build_id);
	void (*function)(void *context, uint32_t id, const struct symbol *symbol);
};

/* Takes what names_find() gave. Skips lines that it does not understand. */
void names_parse(const uint8_t *names, size_t size, const struct names_visitor *visitor);

/* `out` must be empty at the beginning, and able to tell its position. */
void names_begin(FILE *out);
void names_put_build_id(FILE *out, uint32_t id, const char *build_id);
/* Returns false, and writes nothing, if the names would then end up larger than `max_bytes`. */
bool names_put_function(FILE *out, uint32_t id, const struct symbol *symbol, uint64_t max_bytes);
void names_end(FILE *out);
