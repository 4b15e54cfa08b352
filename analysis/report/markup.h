/* Users' text in CSV, Markdown and plain pages, where it stays text. */
#pragma once

#include <stdio.h>

#include "common/util/error.h"

/* One cell. What a spreadsheet would take for a formula gets an apostrophe before it. */
void csv_print_text(FILE *out, const char *text);
void markdown_print_text(FILE *out, const char *text);

/* The head of a page that loads nothing, and its heading. */
void html_begin_page(FILE *out, const char *title);
/* Escapes each argument. Strings must be UTF-8. */
void html_print(FILE *out, const char *format, ...) PRINTF(2);

/* Writes what `print` prints to `path`, whole or not at all. */
int report_write(const char *path, void (*print)(FILE *out, const void *subject),
		 const void *subject, struct error *err);
