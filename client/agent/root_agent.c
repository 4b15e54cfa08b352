#include "client/agent/root_agent.h"

#include <errno.h>
#include <fcntl.h>

#include "client/util/program.h"

enum {
	END_MS = 5000
};

static int await_hello(struct link *link, struct error *err)
{
	struct message beat;

	while (link->decoder.awaits_hello)
		if (link_read(link, err) < 0 ||
		    message_decoder_next(&link->decoder, &beat, err) < 0)
			return error_result(err);
	return 0;
}

int root_agent_start(struct root_agent *root, struct error *err)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	int requests[2], replies[2];

	if (pipe2(requests, O_CLOEXEC) < 0 || pipe2(replies, O_CLOEXEC) < 0 ||
	    (root->pid = fork()) < 0) {
		root->pid = 0;
		return error_errno(err, "starting sudo");
	}
	if (root->pid == 0) {
		dup2(requests[0], STDIN_FILENO);
		dup2(replies[1], STDOUT_FILENO);
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
		signals_reset();
		program_exec((const char *[]){ "sudo", "-n", self, "serve", NULL });
	}
	close(requests[0]);
	close(replies[1]);
	root->link =
		(struct link){ .in = replies[0], .out = requests[1], .decoder.awaits_hello = true };
	if (await_hello(&root->link, err) == 0)
		return 0;
	root_agent_stop(root);
	return error_set(
		err, EPERM,
		"this user may not trace that device: log in as root, let sudo run without "
		"a password, or install the service and join the group 'ringtap'");
}

int root_agent_forward(struct root_agent *root, struct link *client, struct error *err)
{
	struct message message;
	int found;

	if (link_read(&root->link, err) < 0)
		return error_set(err, EIO, "the agent that sudo ran has ended");
	while ((found = message_decoder_next(&root->link.decoder, &message, err)) > 0)
		if (message.type != MESSAGE_BEAT && link_send(client, &message, err) < 0)
			return error_result(err);
	return found;
}

void root_agent_stop(struct root_agent *root)
{
	if (!root->pid)
		return;
	closep(&root->link.out);
	closep(&root->link.in);
	link_deinit(&root->link);
	program_wait(TAKE_VALUE(root->pid, 0), END_MS);
}
