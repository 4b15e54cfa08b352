/* The conversions of the kernel's printf, such as %08llx and %ps. */
#pragma once

#include "analysis/read/bytes/text_buffer.h"
#include "analysis/read/cursor.h"

enum {
	CONVERSION_UNSET = -1,
	CONVERSION_STAR = -2, /* an argument gives it */
};

struct conversion {
	char letter;
	char pointer_kind[4]; /* what follows %p */
	uint8_t size;         /* of the argument */
	bool left, zeros, plus, space, alternate;
	int width, precision;
};

/* Takes what follows a '%'. Returns false if the kernel has no such conversion. */
bool conversion_parse(struct span *rest, uint8_t long_size, struct conversion *conversion);
/* Gives the first '*' its argument. Returns false if there is none left. */
bool conversion_fill_star(struct conversion *conversion, int32_t value);

static inline bool conversion_has_star(const struct conversion *conversion)
{
	return conversion->width == CONVERSION_STAR || conversion->precision == CONVERSION_STAR;
}

/* For every letter but 's'. */
void conversion_add_number(const struct conversion *conversion, uint64_t value, struct trace *trace,
			   struct text *text);
/* For a %p whose argument is the bytes themselves, such as %pI4 and %pM. */
void conversion_add_bytes(const struct conversion *conversion, struct span bytes,
			  struct text *text);
/* Applies the width and precision of a %s to what was added since `start`. */
void conversion_fit_string(const struct conversion *conversion, char *start, struct text *text);

/* What trace_printk() printed: `format` with its arguments as the kernel packed them. */
void conversion_add_packed(struct span format, struct span arguments, bool swapped,
			   struct trace *trace, struct text *text);
