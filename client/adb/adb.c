#include "client/adb/adb.h"

#include <errno.h>
#include <string.h>

#include "client/link/helper.h"
#include "client/util/shell.h"

#define PRESENT "present:"

enum {
	ANDROID_11 = 30 /* its API level */
};

size_t arcvm_host_length(const char *host)
{
	const char *dash = strrchr(host, '-');

	return dash && dash > host && !strcmp(dash, "-arcvm") ? (size_t)(dash - host)
							      : strlen(host);
}

void adb_command(const struct adb *adb, const char *before, const char *const *command,
		 struct string_list *argv)
{
	CLEANUP(freep) char *line = shell_join(command);

	string_list_add(argv, "adb");
	if (adb->serial)
		STRING_LIST_ADD(argv, "-s", adb->serial);
	string_list_add(argv, "shell");
	string_list_addf(argv, "%s%s", before, line);
}

static int ask(const struct adb *adb, struct session *session, const char *before,
	       const char *const *command, struct helper *answer, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };

	adb_command(adb, before, command, &argv);
	return helper_run(answer, session, string_list_argv(&argv), err);
}

int adb_list_categories(struct adb *adb, struct session *session, struct error *err)
{
	CLEANUP(helper_deinit) struct helper answer = { 0 };

	/* Its status is no guide: an atrace without categories fails, and an old adb hides that. */
	if (ask(adb, session, "", (const char *[]){ "atrace", "--list", NULL }, &answer, err) < 0)
		return error_result(err);
	for (char *rest = answer.text[0]; rest;) {
		char name[64], dash[3];

		if (sscanf(strsep(&rest, "\n"), " %63[a-zA-Z0-9_] %2s", name, dash) == 2 &&
		    strcmp(dash, "-") == 0)
			string_list_add(&adb->categories, name);
	}
	return 0;
}

int adb_why_no_perfetto(const struct adb *adb, struct session *session, const char *program,
			const char **why, struct error *err)
{
	CLEANUP(helper_deinit) struct helper answer = { 0 };
	const char *test = "has() { type \"$1\" >/dev/null 2>&1 && echo " PRESENT
			   "$(getprop ro.build.version.sdk 2>/dev/null) || echo absent; }; ";

	if (ask(adb, session, test, (const char *[]){ "has", program ?: "perfetto", NULL }, &answer,
		err) < 0)
		return error_result(err);
	if (answer.process.status != 0)
		return helper_error(&answer, "adb", err);

	const char *present = strstr(answer.text[0], PRESENT);
	const long level = present ? strtol(present + strlen(PRESENT), NULL, 10) : 0;

	*why = NULL;
	if (!present)
		*why = "the device has no perfetto";
	else if (!program && level > 0 && level < ANDROID_11)
		*why = "the perfetto of Android 9 and 10 cannot take this configuration";
	return 0;
}

void adb_deinit(struct adb *adb)
{
	string_list_clear(&adb->categories);
}
