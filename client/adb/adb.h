/* Commands for an Android device, through the adb of the machine that the agent runs on. */
#pragma once

#include "client/link/session.h"
#include "common/util/string_list.h"

struct adb {
	const char *serial;            /* NULL leaves the choice to adb */
	struct string_list categories; /* atrace's; none where it is too old to list them */
};

/* The length of an ssh host's name without the "-arcvm" that means the Android VM inside it. */
size_t arcvm_host_length(const char *host);

/* Gives the argv that runs `command` there, after the shell text `before`. */
void adb_command(const struct adb *adb, const char *before, const char *const *command,
		 struct string_list *argv);
int adb_list_categories(struct adb *adb, struct session *session, struct error *err);
/* `program` is NULL for Android's own. `why` becomes NULL if it will do. */
int adb_why_no_perfetto(const struct adb *adb, struct session *session, const char *program,
			const char **why, struct error *err);
void adb_deinit(struct adb *adb);
