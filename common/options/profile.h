/* Profiles: capture options in an INI file, in a section [capture], under their flags' names. */
#pragma once

#include "common/options/options.h"
#include "common/util/ini_file.h"

/* For ini_file_parse() and ini_text_parse(), with a struct capture_options as the context. */
extern const struct ini_schema profile_schema;

/* Errors name the file and line. */
int profile_load(const char *path, struct capture_options *options, struct error *err);
