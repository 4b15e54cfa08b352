#include "daemon/capture/settings.h"

#include <popt.h>
#include <string.h>

#include "common/redact/policy.h"
#include "common/util/units.h"
#include "daemon/tracefs/event_sets.h"
#include "dbus/names.h"

enum {
	IDLE_EXIT_MS = 30000,
	ROOT_FACTOR = 4, /* root's counts are this many times a user's */
};

static void __attribute__((noreturn)) refuse(const char *what, const char *why)
{
	fprintf(stderr, "ringtapd: %s: %s\nTry 'ringtapd --help'.\n", what, why);
	exit(EXIT_USAGE);
}

static uint64_t quantity(const char *flag, const char *typed,
			 int (*parse)(const char *, uint64_t *, struct error *), uint64_t fallback)
{
	struct error err;

	if (typed && parse(typed, &fallback, &err) < 0)
		refuse(flag, err.message);
	return fallback;
}

static uint64_t milliseconds(const char *flag, const char *typed, uint64_t fallback_ms)
{
	const uint64_t ms =
		quantity(flag, typed, parse_time_ns, fallback_ms * NS_PER_MS) / NS_PER_MS;

	if (ms == 0)
		refuse(flag, "must be at least 1ms");
	return ms;
}

static void choose_paths(struct settings *settings, const char *state_dir)
{
	if (!state_dir) {
		snprintf(settings->run_path, PATH_MAX, "%s",
			 settings->is_private ? PRIVATE_RUN_DIR : "/run/ringtap");
		/* A device that has nothing installed may have no writable disk. */
		snprintf(settings->disk_path, PATH_MAX, "%s",
			 !settings->is_private           ? "/var/lib/ringtap"
			 : access("/var/lib", W_OK) == 0 ? PRIVATE_DISK_DIR
							 : PRIVATE_RUN_DIR "/lib");
	} else if (!*state_dir ||
		   snprintf(settings->run_path, PATH_MAX, "%s/run", state_dir) >= PATH_MAX ||
		   snprintf(settings->disk_path, PATH_MAX, "%s/lib", state_dir) >= PATH_MAX) {
		refuse("--state-dir", "is empty or too long");
	}
}

void settings_parse(struct settings *settings, int argc, const char **argv)
{
	static const char *state_dir, *tracefs, *sets_dir, *group, *idle_time, *lifetime;
	static const char *reader_timeout, *captures, *fetches, *memory, *disk;
	static const char *policy_dir, *feedback_group;
	static int is_private, exits_when_idle, no_sandbox, version;
	/* clang-format off */
	static const struct poptOption table[] = {
		{ "state-dir", 0, POPT_ARG_STRING, &state_dir, 0,
		  "Keep all files under DIR, not in /run/ringtap and /var/lib/ringtap", "DIR" },
		{ "private", 0, POPT_ARG_NONE, &is_private, 0,
		  "Serve root on a socket, with no bus; go to the background, and exit when idle", NULL },
		{ "exit-when-idle", 0, POPT_ARG_NONE, &exits_when_idle, 0,
		  "Exit when there has been no call and no capture for a while", NULL },
		{ "idle-time", 0, POPT_ARG_STRING, &idle_time, 0, "That while (30s)", "TIME" },
		{ "tracefs", 0, POPT_ARG_STRING, &tracefs, 0, "Where tracefs is mounted", "DIR" },
		{ "sets-dir", 0, POPT_ARG_STRING, &sets_dir, 0,
		  "This device's event sets (" EVENT_SETS_DIR ")", "DIR" },
		{ "group", 0, POPT_ARG_STRING, &group, 0, "Whose members may call (ringtap)", "NAME" },
		{ "feedback-group", 0, POPT_ARG_STRING, &feedback_group, 0,
		  "Whose members may have the background capture, redacted (ringtap-feedback)", "NAME" },
		{ "policy-dir", 0, POPT_ARG_STRING, &policy_dir, 0,
		  "What more a redacted trace may keep (" REDACTION_POLICY_DIR ")", "DIR" },
		{ "max-captures", 0, POPT_ARG_STRING, &captures, 0,
		  "For each user (16); root has 4 times as many", "COUNT" },
		{ "max-fetches", 0, POPT_ARG_STRING, &fetches, 0,
		  "Open at once for each user (8); root has 4 times as many", "COUNT" },
		{ "max-memory", 0, POPT_ARG_STRING, &memory, 0,
		  "For each user (1G, or a quarter of memory); root has at least half of memory", "SIZE" },
		{ "max-disk", 0, POPT_ARG_STRING, &disk, 0,
		  "For each user's streams and saves (8G); root has no limit", "SIZE" },
		{ "lifetime", 0, POPT_ARG_STRING, &lifetime, 0,
		  "Keep a stopped ring or fill this long (1h)", "TIME" },
		{ "reader-timeout", 0, POPT_ARG_STRING, &reader_timeout, 0,
		  "End a fetch whose reader takes nothing for this long (60s)", "TIME" },
		{ "no-sandbox", 0, POPT_ARG_NONE, &no_sandbox, 0, "Do not filter system calls", NULL },
		{ "version", 0, POPT_ARG_NONE, &version, 0, "Print the version", NULL },
		POPT_AUTOHELP POPT_TABLEEND
	};
	/* clang-format on */
	const uint64_t ram = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	poptContext context = poptGetContext("ringtapd", argc, argv, table, 0);
	const int result = poptGetNextOpt(context);
	struct quota user;

	if (result < -1)
		refuse(poptBadOption(context, 0), poptStrerror(result));
	if (poptPeekArg(context))
		refuse(poptPeekArg(context), "unexpected argument");
	poptFreeContext(context);
	if (version)
		exit(puts("ringtapd " RINGTAP_VERSION) < 0);
	user = (struct quota){
		.captures = quantity("--max-captures", captures, parse_count, 16),
		.fetches = quantity("--max-fetches", fetches, parse_count, 8),
		.memory_bytes = quantity("--max-memory", memory, parse_size, MIN(GIB, ram / 4)),
		.disk_bytes = quantity("--max-disk", disk, parse_size, 8 * GIB),
	};
	*settings = (struct settings){
		.tracefs = tracefs,
		.sets_dir = sets_dir ?: EVENT_SETS_DIR,
		.policy_dir = policy_dir ?: REDACTION_POLICY_DIR,
		.group = group ?: "ringtap",
		.feedback_group = feedback_group ?: "ringtap-feedback",
		.is_private = is_private,
		.has_sandbox = !no_sandbox,
		.idle_exit_ms =
			exits_when_idle ? milliseconds("--idle-time", idle_time, IDLE_EXIT_MS) : 0,
		.lifetime_ms = milliseconds("--lifetime", lifetime, UINT64_C(3600000)),
		.reader_timeout_ms = milliseconds("--reader-timeout", reader_timeout, 60000),
		.user_quota = user,
		.root_quota = { MIN(user.captures, UINT32_MAX) * ROOT_FACTOR,
				MIN(user.fetches, UINT32_MAX) * ROOT_FACTOR,
				MAX(user.memory_bytes, ram / 2), UINT64_MAX },
	};
	choose_paths(settings, state_dir);
}
