/* Suggestions for a name that matched nothing. */
#pragma once

#include "common/util/error.h"
#include "common/util/string_list.h"

/* Ends the error's message with "; did you mean ...?" if any names are near, else with `advice`. */
void suggest_near_names(const char *typed, const struct string_list *names, const char *advice,
			struct error *err);
