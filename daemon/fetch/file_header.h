/* The header of an excerpt's trace.dat, with only the formats, names and symbols that it uses. */
#pragma once

#include "daemon/fetch/preamble.h"

/* The caller frees *bytes. `redactor` may be NULL. */
int file_header_build(const struct subject *subject, const struct excerpt *excerpt,
		      const struct preamble *preamble, struct redactor *redactor, char **bytes,
		      size_t *size, struct error *err);
