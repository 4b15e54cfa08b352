#include "common/frames/frame_names.h"

#include <ctype.h>
#include <string.h>

#include "common/util/macros.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum {
	MAX_LETTERS = 32 /* more than any verb and noun have */
};

static bool is_pair(const char *letters, const char *const *verbs, const char *const *nouns)
{
	for (; *verbs; verbs++) {
		const size_t length = strlen(*verbs);

		if (strncmp(letters, *verbs, length) != 0)
			continue;
		for (const char *const *noun = nouns; *noun; noun++)
			if (strcmp(letters + length, *noun) == 0)
				return true;
	}
	return false;
}

static enum frame_name_role role_of(const char *letters)
{
	if (is_pair(letters,
		    WORDS("", "do", "on", "draw", "ondraw", "render", "paint", "present", "run",
			  "game", "main", "app"),
		    WORDS("frame", "oneframe")))
		return NAME_OF_FRAME;
	if (is_pair(letters, WORDS("", "egl", "glx", "glfw", "sdlgl", "vk"),
		    WORDS("swapbuffers", "swapwindow", "swapbufferswithdamagekhr", "present",
			  "queuepresent", "queuepresentkhr")))
		return NAME_OF_SWAP;
	if (is_pair(letters, WORDS("new", "begin", "start", "end", "update", "tick"),
		    WORDS("frame")) ||
	    is_pair(letters, WORDS("frame"), WORDS("begin", "start", "end", "mark")))
		return NAME_OF_FRAME_PART;
	return NAME_OF_OTHER;
}

static bool is_of_other_frames(const char *name)
{
	static const char *const words[] = { "audio",  "sound",  "decod", "encod",
					     "captur", "camera", "stack", "schedul",
					     "vsync",  "http",   "socket" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(name, words[i]))
			return true;
	return false;
}

enum frame_name_role frame_name_role(const char *name, const char **last_part)
{
	char letters[MAX_LETTERS + 1];
	const char *start = name, *separator = NULL;
	size_t count = 0;

	for (const char *at = name; *at; at++) {
		if (!isalpha((unsigned char)*at)) {
			separator = is_frame_name_separator(*at) ? at : separator;
			continue;
		}
		if (separator) {
			start = TAKE(separator) + 1;
			count = 0;
		}
		if (count < MAX_LETTERS)
			letters[count++] = (char)tolower((unsigned char)*at);
	}
	letters[count] = '\0';
	if (last_part)
		*last_part = start;

	const enum frame_name_role role =
		count < strlen("frame") ? NAME_OF_OTHER : role_of(letters);

	return role == NAME_OF_OTHER || is_of_other_frames(name) ? NAME_OF_OTHER : role;
}
