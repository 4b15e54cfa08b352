/*
 * The host's side of device_shell.sh, which brings the static programs to a device that has no
 * ringtap, and then becomes the agent or removes them again.
 */
#pragma once

#include "client/protocol/link.h"
#include "common/util/span.h"

/* For the device's login shell, which may be of any family. */
#define DEVICE_SHELL_COMMAND(before)                                                               \
	"exec sh -c '" before "printf \"\\000ringtap-link shell ready\\n\"; exec sh -s'"
#define SERVE_COMMAND DEVICE_SHELL_COMMAND("command -v ringtap >/dev/null && exec ringtap serve; ")
#define UNINSTALL_COMMAND DEVICE_SHELL_COMMAND("")

/* Set the first two, and zero the rest. */
struct device_shell {
	const char *host;
	bool uninstalls;
	bool has_uninstalled;
	char machine[32];        /* empty until the device has said it */
	struct span programs[2]; /* mapped */
};

/* Answers a MESSAGE_SHELL. */
int device_shell_answer(struct device_shell *shell, const struct message *message,
			struct link *link, struct error *err);
void device_shell_deinit(struct device_shell *shell);
