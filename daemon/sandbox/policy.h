/*
 * Reads a seccomp policy in minijail's syntax, as far as the files in seccomp/ use it:
 *
 *     NAME: 1
 *     NAME: return CONSTANT
 *     NAME: ATOM && ATOM || ATOM ...
 *
 * An atom is `argN == VALUE`, `argN & VALUE` or `argN in VALUE`, and a value is a number or a
 * constant, perhaps after `~`. Anything else is refused, so that we and minijail never disagree.
 */
#pragma once

#include <seccomp.h>

#include "common/util/error.h"

/* Adds the rules to `filter`, whose one architecture is `arch`. Errors name the line. */
int policy_add_rules(scmp_filter_ctx filter, uint32_t arch, const char *text, struct error *err);
