#include "client/agent/processes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "client/util/program.h"
#include "common/util/output_file.h"

enum {
	GRACE_MS = 3000,
	SILENCE_MS = 60000,
	PIPE_READ_SIZE = 64 << 10,
};

/* The child's ends of its descriptors; -1 leaves one as it is. */
struct child_ends {
	int streams[3];
	int gate;
};

static void child_ends_close(struct child_ends *ends)
{
	for (size_t i = 0; i < ARRAY_SIZE(ends->streams); i++)
		closep(&ends->streams[i]);
	closep(&ends->gate);
}

static void process_close(struct process *process)
{
	closep(&process->gate);
	closep(&process->output[0]);
	closep(&process->output[1]);
}

int processes_init(struct processes *all, struct error *err)
{
	sigset_t child;

	for (size_t i = 0; i < PROCESS_SLOTS; i++)
		all->slots[i] = (struct process){ .gate = -1, .output = { -1, -1 } };
	all->copy = KEPT_INIT;
	error_format(&all->why_no_copy, EINVAL, "no program's output is being copied");
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	all->exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	return all->exits < 0 ? error_errno(err, "signalfd") : 0;
}

/* Returns the number of bytes, or 0 once the pipe is closed. */
static size_t read_output(struct processes *all, struct process *process, size_t stream,
			  uint8_t data[PIPE_READ_SIZE])
{
	const ssize_t size = read(process->output[stream], data, PIPE_READ_SIZE);

	if (size <= 0)
		closep(&process->output[stream]);
	/* A copy that the disk has no room for ends there, which its reader finds out. */
	if (process == all->copied && stream == 0 &&
	    (size <= 0 || write_all(all->copy.file, data, size) < 0))
		all->copied = NULL;
	return MAX(size, 0);
}

/*
 * Has the program write what it holds. The client may have sent it SIGTERM already, and perfetto
 * dies of the second signal of one kind.
 */
static void finish_copy(struct processes *all)
{
	struct process *process = all->copied;
	struct pollfd output = { process->output[0], POLLIN, 0 };
	uint8_t data[PIPE_READ_SIZE];
	struct error err;

	if (all->stop.count)
		program_run(string_list_argv(&all->stop), &err);
	else if (!all->patience_ms)
		process_kill(process, SIGINT);
	while (all->copied && poll(&output, 1, all->patience_ms ?: SILENCE_MS) > 0)
		read_output(all, process, 0, data);
	/* Such a program writes its trace only at its end. */
	if (all->copied && all->patience_ms)
		kept_remove(&all->copy);
}

void processes_deinit(struct processes *all)
{
	if (all->copied && *all->copy.name)
		finish_copy(all);
	if (all->copy.file >= 0 && access(all->copy.path, F_OK) == 0)
		fdatasync(all->copy.file);
	kept_close(&all->copy);
	string_list_clear(&all->stop);
	/* Last first, since a later program may need an earlier one to end well. */
	for (struct process *process = all->slots + PROCESS_SLOTS; process-- > all->slots;) {
		process_close(process);
		process_kill(process, SIGTERM);
		if (process->pid && program_wait(process->pid, GRACE_MS) < 0)
			process_kill(process, SIGKILL);
	}
	closep(&all->exits);
}

static int open_pipe(int *read_end, int *write_end)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*read_end = ends[0];
	*write_end = ends[1];
	return 0;
}

static int open_ends(struct process *process, const struct spawn_request *request,
		     struct child_ends *ends)
{
	if (request->hold && open_pipe(&ends->gate, &process->gate) < 0)
		return -1;
	if (process->foreground) {
		if (request->stdout_to_stderr)
			ends->streams[STDOUT_FILENO] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
		return 0;
	}
	ends->streams[STDIN_FILENO] = memfd_create("input", MFD_CLOEXEC);
	if (write_all(ends->streams[STDIN_FILENO], request->input, strlen(request->input)) < 0 ||
	    lseek(ends->streams[STDIN_FILENO], 0, SEEK_SET) < 0 ||
	    open_pipe(&process->output[0], &ends->streams[STDOUT_FILENO]) < 0)
		return -1;
	return open_pipe(&process->output[1], &ends->streams[STDERR_FILENO]);
}

static _Noreturn void run_child(struct process *process, const struct child_ends *ends,
				const char *path, const char *const *argv)
{
	char go;

	process_close(process);
	if (!process->foreground)
		setsid();
	for (int fd = 0; fd < 3; fd++)
		if (ends->streams[fd] >= 0)
			dup2(ends->streams[fd], fd);
	if (process->foreground)
		signals_restore_inherited();
	else
		signals_reset();
	if (ends->gate >= 0 && read(ends->gate, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	execvp(path, (char *const *)argv);
	fprintf(stderr, "ringtap: cannot run %s: %s\n", path, strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

int process_spawn(struct processes *all, uint8_t slot, const struct spawn_request *request,
		  struct error *err)
{
	struct process *process = &all->slots[slot];

	if (!request->argv || process->pid)
		return error_set(err, EINVAL, "no program was named, or its slot is taken");

	CLEANUP(child_ends_close) struct child_ends ends = { { -1, -1, -1 }, -1 };
	CLEANUP(freep) char *path = program_find(request->argv[0]);

	process_close(process);
	process->foreground = request->foreground;

	pid_t pid = path && open_ends(process, request, &ends) == 0 ? fork() : -1;

	if (pid < 0)
		return error_errno(err, "cannot run '%s'", request->argv[0]);
	if (pid == 0)
		run_child(process, &ends, path, request->argv);
	process->pid = pid;
	/* A program can do without its copy, so a failure waits for processes_keep(). */
	if (request->copy && !*all->copy.path &&
	    kept_create(&all->copy, request->copy, &all->why_no_copy) == 0)
		all->copied = process;
	return 0;
}

int processes_keep(struct processes *all, const struct keep_request *request, struct error *err)
{
	if (all->copy.folder < 0) {
		*err = all->why_no_copy;
		return error_result(err);
	}
	string_list_clear(&all->stop);
	string_list_extend(&all->stop, request->stop);
	all->patience_ms = (int)MIN(request->patience_ms, INT_MAX);
	return kept_rename(&all->copy, request->name, request->kind, err);
}

void process_resume(struct process *process)
{
	/* If it has died meanwhile, its exit is reported as usual. */
	(void)write_all(process->gate, "", 1);
	closep(&process->gate);
}

void process_kill(struct process *process, int signal_number)
{
	/* A child has no group of its own until it has reached setsid(). */
	if (process->pid && (process->foreground || kill(-process->pid, signal_number) < 0))
		kill(process->pid, signal_number);
}

void processes_prepare_poll(const struct processes *all, struct pollfd *fds)
{
	*fds++ = (struct pollfd){ .fd = all->exits, .events = POLLIN };
	for (size_t slot = 0; slot < PROCESS_SLOTS; slot++)
		for (size_t i = 0; i < 2; i++)
			*fds++ = (struct pollfd){ all->slots[slot].output[i], POLLIN, 0 };
}

/* Returns the number of bytes sent. */
static int forward(struct processes *all, uint8_t slot, size_t stream, struct link *link,
		   struct error *err)
{
	uint8_t data[PIPE_READ_SIZE];
	const size_t size = read_output(all, &all->slots[slot], stream, data);
	const struct message message = { MESSAGE_STDOUT + stream, slot, data, size };

	return link_send(link, &message, err) < 0 ? error_result(err) : (int)size;
}

static int report_exit(struct processes *all, uint8_t slot, struct link *link, struct error *err)
{
	struct process *process = &all->slots[slot];
	int status;

	if (!process->pid || waitpid(process->pid, &status, WNOHANG) <= 0)
		return 0;
	process->pid = 0;
	/* Its last output comes first. Its children may hold the pipes, so EOF may never come. */
	for (size_t stream = 0; stream < 2; stream++) {
		int left = 0, sent = 1;

		ioctl(process->output[stream], FIONREAD, &left);
		for (; left > 0 && sent > 0; left -= sent)
			sent = forward(all, slot, stream, link, err);
		if (sent < 0)
			return sent;
	}
	if (process == all->copied)
		all->copied = NULL;

	uint8_t byte = shell_status(status);

	return link_send(link, &(struct message){ MESSAGE_EXITED, slot, &byte, 1 }, err);
}

int processes_report(struct processes *all, const struct pollfd *fds, struct link *link,
		     struct error *err)
{
	struct signalfd_siginfo info;

	for (size_t i = 0; i < 2 * PROCESS_SLOTS; i++)
		if (fds[1 + i].revents && forward(all, i / 2, i % 2, link, err) < 0)
			return error_result(err);
	if (!fds[0].revents || read(all->exits, &info, sizeof(info)) < 0)
		return 0;
	for (size_t slot = 0; slot < PROCESS_SLOTS; slot++)
		if (report_exit(all, slot, link, err) < 0)
			return error_result(err);
	return 0;
}
