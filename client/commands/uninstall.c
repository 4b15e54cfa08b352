/* uninstall, and forget, which is its part on the device. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>

#include "client/agent/kept.h"
#include "client/agent/private_state.h"
#include "client/commands/commands.h"
#include "client/util/program.h"

enum {
	DAEMON_EXIT_MS = 15000,
	RETRY_US = 50000,
	OPEN_FOLDERS = 8,
};

int command_uninstall(int argc, const char **argv)
{
	const struct cli_syntax syntax = {
		"--ssh [USER@]HOST [OPTION...]",
		.summary = "Removes the programs that --ssh brought to a device, and all their\n"
			   "captures. An installed ringtap stays, and keeps its captures."
	};
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	struct error err;

	invocation_parse(&run, syntax, argc, argv);
	if (!run.target.host || run.target.remote_program)
		return cli_usage_error(&run.cli, "it needs --ssh, and takes no --remote-program");
	run.target.uninstalls = true;
	return invocation_connect(&run, &err) < 0 ? cli_fail(&err) : EXIT_SUCCESS;
}

static void remove_kept_traces(void)
{
	CLEANUP(string_list_clear) struct string_list paths = { 0 };
	CLEANUP(kept_close) struct kept kept = KEPT_INIT;

	kept_list(&paths);
	for (size_t i = 0; i < paths.count; i++)
		if (kept_open(&kept, paths.items[i]))
			kept_remove(&kept);
}

/* Only the daemon knows which of tracefs's instances and probes are its own. */
static int release_captures(struct invocation *run, struct error *err)
{
	CLEANUP(listing_deinit) struct listing all = { 0 };

	/* A service on the bus was installed, not brought. */
	setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/dev/null/none", 1);
	if (invocation_connect(run, err) < 0 ||
	    tracer_list_captures(&run->session, (const char *const[]){ NULL }, &all, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < all.count; i++) {
		if (tracer_release(&run->session, all.captures[i].name, err) < 0 &&
		    err->code != ENOENT)
			return error_result(err);
		fputs("Deleted the capture ", stdout);
		cli_print_text(stdout, all.captures[i].name);
		putchar('\n');
	}
	session_close(&run->session);
	return 0;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
			UNUSED struct FTW *place)
{
	return remove(path);
}

static int remove_state(const struct private_state *state, struct error *err)
{
	const char *const folders[] = { state->disk, state->run };
	/* The daemon holds this lock until it leaves, which it does when it is idle. */
	CLEANUP(closep) int lock = open(state->run, O_RDONLY | O_CLOEXEC);

	for (const int64_t deadline = now_ms() + DAEMON_EXIT_MS; flock(lock, LOCK_EX | LOCK_NB) < 0;
	     usleep(RETRY_US))
		if (now_ms() > deadline)
			return error_set(err, EBUSY, "another command is still using ringtapd");
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (nftw(folders[i], remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) < 0 &&
		    errno != ENOENT)
			return error_errno(err, "removing '%s'", folders[i]);
	if (*state->chosen)
		rmdir(state->chosen);
	return 0;
}

static bool may_exist(const char *path)
{
	return access(path, F_OK) == 0 || errno == EACCES;
}

int command_forget(UNUSED int argc, UNUSED const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	struct private_state state;
	struct error err;

	remove_kept_traces();
	private_state_find(&state);
	if (!may_exist(state.run) && !may_exist(state.disk))
		return EXIT_SUCCESS;
	if (geteuid() != 0)
		program_exec((const char *[]){ "sudo", "-n", self, "forget", NULL });
	if (release_captures(&run, &err) < 0 || remove_state(&state, &err) < 0)
		return cli_fail(&err);
	return EXIT_SUCCESS;
}
