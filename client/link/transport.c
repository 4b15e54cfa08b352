#include "client/link/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "client/link/device_shell.h"
#include "client/util/program.h"
#include "client/util/shell.h"
#include "common/util/string_list.h"

enum {
	/* The agent may give each of its programs a few seconds to end. */
	CLOSE_MS = 15000,
	EXIT_SSH_FAILED = 255,
};

void target_options(struct target *target, struct poptOption table[TARGET_OPTION_ROWS])
{
	const struct poptOption rows[TARGET_OPTION_ROWS] = {
		{ "ssh", 0, POPT_ARG_STRING, &target->host, 0,
		  "Work on that device, through your own ssh", "[USER@]HOST" },
		{ "ssh-command", 0, POPT_ARG_STRING, &target->ssh_command, 0,
		  "Run this in place of ssh, as in 'ssh -p 2222'", "COMMAND" },
		{ "remote-program", 0, POPT_ARG_STRING, &target->remote_program, 0,
		  "Where ringtap is on the device", "PATH" },
		POPT_TABLEEND
	};

	memcpy(table, rows, sizeof(rows));
}

int target_check(const struct target *target, struct error *err)
{
	if (!target->host && (target->ssh_command || target->remote_program))
		return error_set(err, EINVAL, "--ssh-command and --remote-program need --ssh HOST");
	/* ssh would take a leading dash for an option, and may put the name in a ProxyCommand. */
	if (target->host && (!*target->host || *target->host == '-' ||
			     strpbrk(target->host, " \t\n'\"`$\\;&|<>(){}")))
		return error_set(err, EINVAL, "'%s' is not a host name", target->host);
	return 0;
}

void target_print_command(const struct target *target, FILE *out)
{
	const char *const options[][3] = {
		{ "--ssh", target->host },
		{ "--ssh-command", target->ssh_command },
		{ "--remote-program", target->remote_program },
	};

	fputs("ringtap", out);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i][1])
			shell_print_words(out, options[i]);
}

/* None of the user's words but that path reach the device's shell. The rest travel in messages. */
static void add_remote_command(const struct target *target, struct string_list *argv)
{
	const char *program = target->remote_program;

	if (!program) {
		string_list_add(argv, target->uninstalls ? UNINSTALL_COMMAND : SERVE_COMMAND);
		return;
	}

	const char *home = strncmp(program, "~/", 2) == 0 ? "~/" : "";
	CLEANUP(freep)
	char *command = shell_join((const char *[]){ program + strlen(home), "serve", NULL });

	string_list_addf(argv, "%s%s", home, command);
}

static int ssh_argv(const struct target *target, struct string_list *argv, struct error *err)
{
	CLEANUP(freep) const char **ssh = NULL;
	int count, result = poptParseArgvString(target->ssh_command ?: "ssh -T", &count, &ssh);

	if (result < 0)
		return error_set(err, EINVAL, "--ssh-command: %s", poptStrerror(result));

	CLEANUP(freep) char *path = program_find(ssh[0]);

	if (!path)
		return error_errno(err, "cannot run '%s'", ssh[0]);
	string_list_add(argv, path);
	string_list_extend(argv, ssh + 1);
	string_list_add(argv, target->host);
	add_remote_command(target, argv);
	return 0;
}

static bool terminal_modes(struct termios *modes, bool restore)
{
	CLEANUP(closep) int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);

	if (terminal < 0 || tcgetpgrp(terminal) != getpgrp())
		return false;
	return (restore ? tcsetattr(terminal, TCSANOW, modes) : tcgetattr(terminal, modes)) == 0;
}

static _Noreturn void run_child(const struct target *target, const struct string_list *ssh, int in,
				int out)
{
	/*
	 * ssh stays in the foreground group, to ask for passwords, so Ctrl-C reaches it. It keeps
	 * ignoring what it inherits as ignored.
	 */
	signals_ignore_stops();
	if (!target->host)
		_exit(target->local_agent(in, out, false));
	dup2(in, STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	program_exec(string_list_argv(ssh));
}

int transport_open(struct transport *transport, const struct target *target, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list ssh = { 0 };
	int requests[2], replies[2];

	if (target->host && ssh_argv(target, &ssh, err) < 0)
		return error_result(err);
	transport->has_terminal_modes =
		target->host && terminal_modes(&transport->terminal_modes, false);
	if (pipe2(requests, O_CLOEXEC) < 0 || pipe2(replies, O_CLOEXEC) < 0)
		return error_errno(err, "making a pipe");
	fflush(NULL);

	pid_t pid = fork();

	if (pid < 0)
		return error_errno(err, "starting a process");
	if (pid == 0) {
		close(requests[1]);
		close(replies[0]);
		run_child(target, &ssh, requests[0], replies[1]);
	}
	close(requests[0]);
	close(replies[1]);
	transport->pid = pid;
	transport->out = requests[1];
	transport->in = replies[0];
	return 0;
}

static int finish(struct transport *transport, int timeout_ms)
{
	pid_t pid = TAKE_VALUE(transport->pid, 0);

	if (!pid)
		return -1;
	closep(&transport->out);
	closep(&transport->in);

	int status = program_wait(pid, timeout_ms);

	if (status < 0) {
		kill(pid, SIGKILL);
		program_wait(pid, CLOSE_MS);
		if (transport->has_terminal_modes)
			terminal_modes(&transport->terminal_modes, true);
	}
	return status;
}

int transport_explain_end(struct transport *transport, const struct target *target, bool greeted,
			  struct error *err)
{
	const char *program = target->remote_program ?: "ringtap";
	int status = finish(transport, CLOSE_MS);

	if (!target->host)
		return error_set(err, ECONNRESET, "the client's agent ended with status %d",
				 status);
	if (greeted)
		return error_set(err, ECONNRESET, "the connection to %s dropped", target->host);
	if (status == EXIT_SSH_FAILED)
		return error_set(err, ECONNREFUSED, "ssh could not log in to %s", target->host);
	if (status == EXIT_CANNOT_RUN)
		return error_set(err, ENOEXEC,
				 "%s cannot run '%s': is it executable, and built for that "
				 "device's processor?",
				 target->host, program);
	/* Not every ssh and shell tells these two causes apart. */
	return error_set(
		err, ENOENT, "%s%s has no '%s'%s",
		status == EXIT_NOT_FOUND ? "" : "either the login failed, or ", target->host,
		target->remote_program ?: "sh",
		target->remote_program ? "; without --remote-program, ringtap brings itself" : "");
}

void transport_close(struct transport *transport, bool at_once)
{
	finish(transport, at_once ? 0 : CLOSE_MS);
}
