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
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	all->exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
	return all->exits < 0 ? error_errno(err, "signalfd") : 0;
}

void processes_deinit(struct processes *all)
{
	/* Last first, since a later program may need an earlier one to end well. */
	for (struct process *process = all->slots + PROCESS_SLOTS; process-- > all->slots;) {
		process_close(process);
		process_kill(process, SIGTERM);
		if (process->pid && program_wait(process->pid, GRACE_MS) < 0)
			process_kill(process, SIGKILL);
	}
	closep(&all->exits);
}

static bool flag(json_object *request, const char *key)
{
	return json_object_get_boolean(json_object_object_get(request, key));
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

static int open_ends(struct process *process, json_object *request, struct child_ends *ends)
{
	const char *input = json_object_get_string(json_object_object_get(request, "input")) ?: "";

	if (flag(request, "hold") && open_pipe(&ends->gate, &process->gate) < 0)
		return -1;
	if (process->foreground) {
		if (flag(request, "stdout_to_stderr"))
			ends->streams[STDOUT_FILENO] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
		return 0;
	}
	ends->streams[STDIN_FILENO] = memfd_create("input", MFD_CLOEXEC);
	if (write_all(ends->streams[STDIN_FILENO], input, strlen(input)) < 0 ||
	    lseek(ends->streams[STDIN_FILENO], 0, SEEK_SET) < 0 ||
	    open_pipe(&process->output[0], &ends->streams[STDOUT_FILENO]) < 0)
		return -1;
	return open_pipe(&process->output[1], &ends->streams[STDERR_FILENO]);
}

static _Noreturn void run_child(struct process *process, const struct child_ends *ends,
				const char *path, const char **argv)
{
	char go;

	process_close(process);
	if (!process->foreground)
		setsid();
	for (int fd = 0; fd < 3; fd++)
		if (ends->streams[fd] >= 0)
			dup2(ends->streams[fd], fd);
	signals_reset();
	if (ends->gate >= 0 && read(ends->gate, &go, 1) != 1)
		_exit(EXIT_FAILURE);
	execvp(path, (char *const *)argv);
	fprintf(stderr, "ringtap: cannot run %s: %s\n", path, strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

int process_spawn(struct process *process, json_object *request, struct error *err)
{
	json_object *words = json_object_object_get(request, "argv");
	size_t count =
		json_object_is_type(words, json_type_array) ? json_object_array_length(words) : 0;

	if (count == 0 || process->pid)
		return error_set(err, EINVAL, "no program was named, or its slot is taken");

	CLEANUP(freep) const char **argv = calloc(count + 1, sizeof(*argv));

	if (!argv)
		return error_errno(err, "starting a program");
	for (size_t i = 0; i < count; i++)
		argv[i] = json_object_get_string(json_object_array_get_idx(words, i)) ?: "";

	CLEANUP(child_ends_close) struct child_ends ends = { { -1, -1, -1 }, -1 };
	CLEANUP(freep) char *path = program_find(argv[0]);

	process_close(process);
	process->foreground = flag(request, "foreground");

	pid_t pid = path && open_ends(process, request, &ends) == 0 ? fork() : -1;

	if (pid < 0)
		return error_errno(err, "cannot run '%s'", argv[0]);
	if (pid == 0)
		run_child(process, &ends, path, argv);
	process->pid = pid;
	return 0;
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
	int *fd = &all->slots[slot].output[stream];
	uint8_t data[PIPE_READ_SIZE];
	ssize_t size = read(*fd, data, sizeof(data));

	if (size <= 0) {
		closep(fd);
		return 0;
	}
	struct message message = { MESSAGE_STDOUT + stream, slot, data, size };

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
