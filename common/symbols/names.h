/* The names that follow the last page of a trace.dat. See docs/trace-format.md. */
#pragma once

#include "common/symbols/table.h"
#include "common/util/span.h"

enum {
	NAMES_LAST_LINE_BYTES = sizeof("ringtap-symbols 0123456789abcdef\n") - 1
};

/* How many bytes at the end of a file are names, given its last ones; 0 if it has none. */
uint64_t names_size(const char last_line[NAMES_LAST_LINE_BYTES], uint64_t file_size);

enum name_kind {
	NAME_FUNCTION,
	NAME_INLINED, /* all that are inlined there, as inlines_at() gives them */
	NAME_OUTLINE, /* the bounds of a function that has no name */
	NAME_KINDS
};

struct names_visitor {
	void *context;
	void (*build_id)(void *context, uint32_t id, const char *build_id);
	void (*function)(void *context, uint32_t id, enum name_kind kind,
			 const struct symbol *symbol);
};

/* Takes those bytes. Skips lines that it does not understand. */
void names_parse(struct span names, const struct names_visitor *visitor);

/* `out` must be empty at the beginning, and able to tell its position. */
void names_begin(FILE *out);
void names_put_build_id(FILE *out, uint32_t id, const char *build_id);
/* Returns false, and writes nothing, if the names would then end up larger than `max_bytes`. */
bool names_put_function(FILE *out, uint32_t id, enum name_kind kind, const struct symbol *symbol,
			uint64_t max_bytes);
void names_end(FILE *out);
