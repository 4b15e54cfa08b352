#include "client/agent/expiry.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "client/agent/daemon_link.h"
#include "client/agent/kept.h"
#include "client/util/program.h"
#include "dbus/names.h"

enum {
	CHECK_MS = 5000,
	/* After this long without a daemon, a later agent takes the trace up again. */
	PATIENCE_MS = 60000,
	UNKNOWN = -1,
};

/* At least how much longer the daemon keeps that capture: 0 if it is gone, or UNKNOWN. */
static int64_t capture_left_ms(struct daemon_link *daemon, const char *name)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *reply = NULL,
		    *call = dbus_message_new_method_call(TRACER_NAME, TRACER_PATH, TRACER_INTERFACE,
							 "ListCaptures");
	DBusMessageIter all, status;
	struct error err;

	for (DBusMessage *unwanted; (unwanted = daemon_next_signal(daemon));)
		dbus_message_unref(unwanted);
	if (!call || daemon_call(daemon, call, &reply, &err) < 0 ||
	    !dbus_message_has_signature(reply, "aa{sv}"))
		return UNKNOWN;
	dbus_message_iter_init(reply, &all);
	for (dbus_message_iter_recurse(&all, &status); dbus_message_iter_get_arg_type(&status);
	     dbus_message_iter_next(&status))
		if (strcmp(dict_get_text(&status, "name"), name) == 0)
			return (int64_t)dict_get_number(&status, "expires_ms") ?: CHECK_MS;
	return 0;
}

static void watch(const struct kept *kept)
{
	struct daemon_link daemon = { .starts_none = true };
	struct stat file;

	for (int64_t known_ms = now_ms();
	     stat(kept->path, &file) == 0 && now_ms() - known_ms < PATIENCE_MS;) {
		const int64_t age_ms = (int64_t)(time(NULL) - file.st_mtime) * 1000;
		const int64_t left_ms = kept_is_alone(kept->kind)
						? MAX(KEPT_ALONE_MS - age_ms, 0)
						: capture_left_ms(&daemon, kept->name);

		if (left_ms != UNKNOWN)
			known_ms = now_ms();
		if (left_ms == 0)
			kept_remove(kept);
		poll(NULL, 0, left_ms == UNKNOWN ? CHECK_MS : (int)MIN(left_ms, CHECK_MS));
	}
}

/* It outlives us, and so must hold none of ssh's streams, our terminal or our folder. */
static _Noreturn void run_watcher(const struct kept *kept)
{
	const int lock = STDERR_FILENO + 1, nothing = open("/dev/null", O_RDWR);

	setsid();
	signals_reset();
	for (int fd = 0; fd < lock; fd++)
		dup2(nothing, fd);
	dup2(kept->folder, lock);
	close_from(lock + 1);
	if (chdir("/") == 0)
		watch(kept);
	_exit(EXIT_SUCCESS);
}

void expiry_watch_all(void)
{
	CLEANUP(string_list_clear) struct string_list paths = { 0 };
	CLEANUP(kept_close) struct kept kept = KEPT_INIT;

	kept_list(&paths);
	for (size_t i = 0; i < paths.count; i++) {
		if (!kept_open(&kept, paths.items[i]) || flock(kept.folder, LOCK_EX | LOCK_NB) < 0)
			continue;
		if (!*kept.name)
			kept_remove(&kept);
		else if (fork() == 0)
			run_watcher(&kept);
	}
}
