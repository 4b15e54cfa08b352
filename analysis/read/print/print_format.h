/* An event's `print fmt`, compiled once into steps that each add a literal and an argument. */
#pragma once

#include "analysis/read/print/expression.h"

struct print_format;

/* Never fails: a format that is beyond us prints each field as name=value. */
struct print_format *print_format_compile(const struct event_type *type, struct span source);
void print_format_free(struct print_format *format);

void print_format_render(const struct print_format *format, const struct event *event,
			 struct text *text);

/* The table of the format's first __print_flags, or NULL. */
const struct value_name *print_format_flag_names(const struct print_format *format, size_t *count);
