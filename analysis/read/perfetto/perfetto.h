/* Perfetto's protobuf. docs/perfetto.md says what is read. */
#pragma once

#include "analysis/read/cursor.h"

extern const struct input_format perfetto_format;
