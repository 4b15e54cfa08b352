/*
 * What a trace says of a process by default: its program, and the few words that tell that
 * program's processes apart. Any other argument may be a secret, so a word in doubt is left out.
 */
#pragma once

#include <stddef.h>

enum {
	PROGRAM_NAME_SIZE = 512
};

struct program_name {
	char text[PROGRAM_NAME_SIZE]; /* words joined by spaces, cut to fit */
};

/*
 * `command_line` is as in /proc: `size` bytes with a NUL between arguments, and one more after
 * them. It may be a title that the program wrote over them. `comm` is the process's name, or "".
 */
struct program_name program_name_of(const char *command_line, size_t size, const char *comm);
