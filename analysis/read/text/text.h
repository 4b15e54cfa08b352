/* ftrace text, as the kernel, atrace and `trace-cmd report` write it. */
#pragma once

#include "analysis/read/cursor.h"

extern const struct input_format text_format;

/* Opens text that another format holds, and whose end that format vouches for. */
int text_open_embedded(struct trace *trace, struct extent file, struct error *err);

/* Names threads and processes from the output of `ps` that systrace and Perfetto attach. */
int process_dump_read(struct trace *trace, struct extent file, struct error *err);
