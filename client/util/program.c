#include "client/util/program.h"

#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGQUIT };

static bool is_executable(const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return false;
	errno = EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static char *executable_in(const char *folder, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", *folder ? folder : ".", name) < 0)
		return NULL;
	if (is_executable(path))
		return path;
	free(path);
	return NULL;
}

char *program_find(const char *name)
{
	CLEANUP(freep) char *folders = NULL;

	if (strchr(name, '/'))
		return is_executable(name) ? strdup(name) : NULL;
	if (asprintf(&folders, "%s:/usr/local/sbin:/usr/sbin:/sbin",
		     getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin") < 0)
		return folders = NULL;
	for (char *rest = folders; rest;) {
		char *path = executable_in(strsep(&rest, ":"), name);

		if (path)
			return path;
	}
	errno = ENOENT;
	return NULL;
}

char *program_find_own(const char *name, const char *relative)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	const char *folder = self ? dirname(self) : NULL;
	char *path = folder ? executable_in(folder, name) : NULL;
	char other[PATH_MAX];

	if (folder && !path) {
		snprintf(other, sizeof(other), "%s/%s", folder, relative);
		path = executable_in(other, name);
	}
	return path;
}

char *program_find_companion(const char *name, const char *relative)
{
	return program_find_own(name, relative) ?: program_find(name);
}

void close_from(int lowest)
{
	DIR *open_ones = opendir("/proc/self/fd");

	if (!open_ones)
		return;
	for (const struct dirent *entry; (entry = readdir(open_ones));) {
		const int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd >= lowest && fd != dirfd(open_ones))
			close(fd);
	}
	closedir(open_ones);
}

/* All that a process can inherit: handlers do not survive exec. */
static sigset_t inherited_ignored, inherited_blocked;

void signals_note_inherited(void)
{
	struct sigaction action;

	sigprocmask(SIG_SETMASK, NULL, &inherited_blocked);
	for (int number = 1; number < NSIG; number++)
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
			sigaddset(&inherited_ignored, number);
}

bool signal_was_shut_out(int number)
{
	return sigismember(&inherited_ignored, number) || sigismember(&inherited_blocked, number);
}

static void set_signals(const sigset_t *ignored, const sigset_t *blocked)
{
	for (int number = 1; number < NSIG; number++)
		signal(number, sigismember(ignored, number) > 0 ? SIG_IGN : SIG_DFL);
	sigprocmask(SIG_SETMASK, blocked, NULL);
}

void signals_restore_inherited(void)
{
	set_signals(&inherited_ignored, &inherited_blocked);
}

void signals_reset(void)
{
	sigset_t none;

	sigemptyset(&none);
	set_signals(&none, &none);
}

void signals_ignore_stops(void)
{
	sigset_t none;

	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		signal(stop_signals[i], SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

int shell_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int program_wait(pid_t pid, int timeout_ms)
{
	int64_t deadline = now_ms() + timeout_ms;
	int status = 0;

	/* pidfd_open() needs Linux 5.3, and many devices are older. */
	for (useconds_t nap = 250; waitpid(pid, &status, WNOHANG) == 0; nap = MIN(2 * nap, 20000)) {
		if (now_ms() >= deadline)
			return -1;
		usleep(nap);
	}
	return shell_status(status);
}

void program_exec(const char *const *argv)
{
	execvp(argv[0], (char *const *)argv);
	fprintf(stderr, "ringtap: cannot run %s: %s\n", argv[0], strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

int program_run(const char *const *argv, struct error *err)
{
	sigset_t interrupt;
	int status;
	pid_t pid = fork();

	if (pid == 0) {
		sigemptyset(&interrupt);
		sigaddset(&interrupt, SIGINT);
		sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
		program_exec(argv);
	}
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
		return error_errno(err, "cannot run %s", argv[0]);
	return shell_status(status);
}

int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

char *analysis_find(const char *command, struct error *err)
{
	char *program = program_find_companion("ringtap-analysis", "../libexec/ringtap");

	if (!program)
		error_format(err, ENOENT,
			     "'%s' needs ringtap-analysis, which is not installed here", command);
	return program;
}
