/* ringtapd. See docs/architecture.md. */
#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/bus/service.h"
#include "daemon/helper/helper.h"
#include "daemon/sandbox/sandbox.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"
#include "daemon/util/supervisor.h"

enum {
	MMAP_THRESHOLD_BYTES = 128 * 1024
};

/* All that the sandbox would forbid. */
static void prepare_process(void)
{
	struct rlimit files;

	umask(077);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	tzset();
	/* A capture has several descriptors for each CPU. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
#ifdef __GLIBC__
	/* So that what a fetch needed goes back to the system. */
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
#endif
}

/* Returns the run directory, which stays locked while the descriptor is open. */
static int claim_run_dir(const char *path, struct error *err)
{
	CLEANUP(freep) char *parent = strndup(path, strrchr(path, '/') - path);
	CLEANUP(closep) int dir = -1;

	if (parent)
		mkdir(parent, 0700);
	dir = directory_make(AT_FDCWD, path);
	if (dir < 0)
		return error_errno(err, "cannot use %s; run as root, or give --state-dir", path);
	if (flock(dir, LOCK_EX | LOCK_NB) == 0)
		return TAKE_FD(dir);
	return errno == EWOULDBLOCK ? error_set(err, EBUSY, "another ringtapd is using %s", path)
				    : error_errno(err, "locking %s", path);
}

static int confine(const struct settings *settings, struct error *err)
{
	if (!settings->has_sandbox || sandbox_enter(SANDBOX_OF_DAEMON, err) == 0)
		return 0;
	if (err->code != ENOSYS)
		return error_result(err);
	log_warning("system calls are not filtered: %s", err->message);
	return 0;
}

static void on_signal(int number UNUSED, short what UNUSED, void *loop)
{
	event_base_loopbreak(loop);
}

DEFINE_CLEANUP(struct event_base *, event_base_free)
DEFINE_CLEANUP(struct event *, event_free)

static int run(const struct settings *settings, struct error *err)
{
	static struct service service;
	CLEANUP(closep) int run_dir = claim_run_dir(settings->run_path, err);
	CLEANUP(event_base_freep) struct event_base *loop = event_base_new();
	CLEANUP(event_freep) struct event *terminate = NULL;
	CLEANUP(event_freep) struct event *interrupt = NULL;

	if (run_dir < 0)
		return run_dir;
	if (!loop || !(terminate = evsignal_new(loop, SIGTERM, on_signal, loop)) ||
	    !(interrupt = evsignal_new(loop, SIGINT, on_signal, loop)) ||
	    evsignal_add(terminate, NULL) < 0 || evsignal_add(interrupt, NULL) < 0)
		return error_errno(err, "making the event loop");
	tracefs_prepare(settings->tracefs);
	/* The name comes before the captures, which must stay as they are if it is taken. */
	if (service_open(&service, loop, settings, err) < 0 || confine(settings, err) < 0 ||
	    service_start(&service, run_dir, err) < 0)
		return error_result(err);
	supervisor_ready(loop);
	event_base_dispatch(loop);
	service_close(&service);
	return 0;
}

int main(int argc, const char **argv)
{
	static struct settings settings;
	struct error err;

	settings_parse(&settings, argc, argv);
	log_init();
	prepare_process();
	if (helper_start(&(struct helper_settings){ .has_sandbox = settings.has_sandbox,
						    .is_silent = settings.is_private },
			 &err) < 0 ||
	    (settings.is_private && supervisor_detach(&err) < 0) || run(&settings, &err) < 0) {
		log_error("%s", err.message);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
