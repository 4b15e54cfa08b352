/* The names that programs commonly give to the slice of a frame, such as "Game::DrawFrame". */
#pragma once

#include <stdbool.h>

enum frame_name_role {
	NAME_OF_OTHER,
	NAME_OF_FRAME,
	NAME_OF_SWAP,
	NAME_OF_FRAME_PART,
};

static inline bool is_frame_name_separator(char c)
{
	return c == ':' || c == '#' || c == '.' || c == '/' || c == ']';
}

/* The letters of the name's last part decide. `last_part` may be NULL, or is pointed to that. */
enum frame_name_role frame_name_role(const char *name, const char **last_part);
