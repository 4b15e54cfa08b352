/*
 * The command lines of the tools that ringtap replaces. Each is translated into one of `record`,
 * which then runs in this process, so signals reach it as they reached the old tool.
 */
#pragma once

#include <stdbool.h>

int command_compat(int argc, const char **argv);
/* Whether ringtap was started through a link of that name. */
bool compat_is_tool(const char *name);
