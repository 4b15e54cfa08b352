#include "client/agent/private_state.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "common/util/macros.h"
#include "dbus/names.h"

#define BROUGHT_FOLDER "/.ringtap-programs."

/* On a device without a writable /run, the folder that the programs were brought to serves. */
static void choose_brought_folder(struct private_state *state)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);

	if (self && strstr(self, BROUGHT_FOLDER) && access("/run", W_OK) < 0 && errno != EACCES)
		snprintf(state->chosen, sizeof(state->chosen), "%s/state", dirname(dirname(self)));
}

void private_state_find(struct private_state *state)
{
	*state = (struct private_state){ .run = PRIVATE_RUN_DIR, .disk = PRIVATE_DISK_DIR };
	snprintf(state->chosen, sizeof(state->chosen), "%s", getenv("RINGTAP_STATE_DIR") ?: "");
	if (!*state->chosen)
		choose_brought_folder(state);
	if (!*state->chosen)
		return;
	snprintf(state->run, sizeof(state->run), "%s/run", state->chosen);
	snprintf(state->disk, sizeof(state->disk), "%s/lib", state->chosen);
}
