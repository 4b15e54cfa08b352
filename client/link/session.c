#include "client/link/session.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "client/util/program.h"
#include "common/util/priority.h"
#include "dbus/dict.h"

enum {
	/* sudo passes on a Ctrl-C that we may have had already. */
	REPEATED_SIGNAL_MS = 1000,
	KILL_MS = 5000,
};

static int watch_signals(struct session *session, struct error *err)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR1);
	/* Under nohup a hang-up is to change nothing. */
	if (sigaction(SIGHUP, NULL, &hangup) < 0 || hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	session->signal_fd = signalfd(-1, &set, SFD_CLOEXEC);
	return session->signal_fd < 0 ? error_errno(err, "signalfd") : 0;
}

int session_open(struct session *session, const struct target *target, struct error *err)
{
	struct link *link = &session->link;

	*session = (struct session){ .target = target, .signals = json_object_new_array() };
	if (watch_signals(session, err) < 0 || transport_open(&session->transport, target, err) < 0)
		return error_result(err);
	*link = (struct link){ .in = session->transport.in,
			       .out = session->transport.out,
			       .decoder.awaits_hello = true };
	session->shell = (struct device_shell){ target->host, .uninstalls = target->uninstalls };
	if (target->host && pulse_start(link->in, link->out, &link->pulse, err) < 0)
		return error_result(err);
	while (link->decoder.awaits_hello && !session->shell.has_uninstalled)
		if (session_step(session, WAIT_FOR_EVER, err) < 0)
			return error_result(err);
	if (target->uninstalls && !session->shell.has_uninstalled)
		return error_set(err, EPERM, "%s runs its own ringtap for every command",
				 target->host);
	return 0;
}

void session_close(struct session *session)
{
	if (!session->target)
		return;
	link_deinit(&session->link);
	/* A local agent is never killed: it has programs to end. */
	transport_close(&session->transport, session->broken && session->target->host);
	device_shell_deinit(&session->shell);
	closep(&session->signal_fd);
	json_object_put(session->signals);
	json_object_put(session->answer);
	*session = (struct session){ 0 };
}

static int fail(struct session *session, struct error *err)
{
	const bool is_silent = pulse_found_silence(session->link.pulse);

	session->broken = true;
	pulse_stop(TAKE(session->link.pulse));
	if (is_silent)
		return error_set(err, ECONNRESET, "the connection to %s went silent",
				 session->target->host);
	if (err->code == ECONNRESET)
		return transport_explain_end(
			&session->transport, session->target,
			!session->link.decoder.awaits_hello || *session->shell.machine, err);
	if (err->code == EPROTO && session->target->host)
		return error_prefix(err, "%s", session->target->host);
	return error_result(err);
}

static int check_usable(const struct session *session, struct error *err)
{
	return session->broken ? error_set(err, ECONNRESET, "the connection is closed") : 0;
}

static int read_signal(struct session *session, struct error *err)
{
	struct signalfd_siginfo info;

	if (read(session->signal_fd, &info, sizeof(info)) < 0)
		return error_errno(err, "reading a signal");

	bool insists = session->stop_signal && info.ssi_signo == SIGINT &&
		       now_ms() - session->stop_ms >= REPEATED_SIGNAL_MS;

	if (!session->stop_signal) {
		session->stop_signal = (int)info.ssi_signo;
		session->stop_by_terminal = info.ssi_code == SI_KERNEL;
		session->stop_ms = now_ms();
	}
	return insists || !session->defers_signals ? error_set(err, EINTR, "interrupted") : 0;
}

static int handle_process_message(struct session *session, const struct message *message,
				  struct error *err)
{
	struct remote_process *process = session->processes[message->slot];

	if (!process)
		return 0;
	if (message->type == MESSAGE_EXITED) {
		process->exited = true;
		process->status = message->size ? *(const uint8_t *)message->data : EXIT_FAILURE;
		session->processes[message->slot] = NULL;
		return 0;
	}
	if (message->type == MESSAGE_STDOUT && process->sink.write)
		return process->sink.write(process->sink.context, message->data, message->size,
					   err);

	FILE *out = process->output[message->type - MESSAGE_STDOUT];

	/* Its owner finds a failed write with ferror(). */
	if (out && fwrite(message->data, 1, message->size, out) == message->size)
		fflush(out);
	return 0;
}

/* An agent that beats also takes our beats. An older one does neither. */
static void join_pulse(struct pulse *pulse)
{
	if (!pulse || pulse->beats)
		return;
	pulse->beats = pulse->listens = true;
	pulse_beat(pulse);
}

static int handle_message(struct session *session, const struct message *message, struct error *err)
{
	json_object *value;

	switch (message->type) {
	case MESSAGE_REPLY:
	case MESSAGE_ERROR:
	case MESSAGE_END:
	case MESSAGE_SIGNAL:
		value = message_json(message, json_type_array);
		if (!value)
			return error_set(err, EPROTO, "a reply is garbled");
		if (message->type == MESSAGE_SIGNAL)
			return json_object_array_add(session->signals, value);
		json_object_put(session->answer);
		session->answer = value;
		session->answer_type = message->type;
		return 0;
	case MESSAGE_DATA:
		if (!session->sink.write)
			return error_set(err, EPROTO, "data came unasked");
		return session->sink.write(session->sink.context, message->data, message->size,
					   err);
	case MESSAGE_STDOUT:
	case MESSAGE_STDERR:
	case MESSAGE_EXITED:
		return handle_process_message(session, message, err);
	case MESSAGE_BEAT:
		join_pulse(session->link.pulse);
		return 0;
	case MESSAGE_SHELL:
		return session->link.pulse
			       ? device_shell_answer(&session->shell, message, &session->link, err)
			       : 0;
	default:
		return 0;
	}
}

static int step(struct session *session, int timeout_ms, struct error *err)
{
	struct pollfd fds[] = { { session->signal_fd, POLLIN, 0 },
				{ session->link.in, POLLIN, 0 },
				{ link_silence_fd(&session->link), POLLIN, 0 } };
	struct message message;
	int found = message_decoder_next(&session->link.decoder, &message, err);

	if (found == 0) {
		if (poll(fds, ARRAY_SIZE(fds), timeout_ms) <= 0)
			return 0;
		if (fds[0].revents)
			return read_signal(session, err);
		if (link_read(&session->link, err) < 0)
			return error_result(err);
		found = message_decoder_next(&session->link.decoder, &message, err);
	}
	return found <= 0 ? found : handle_message(session, &message, err);
}

int session_step(struct session *session, int timeout_ms, struct error *err)
{
	if (check_usable(session, err) < 0)
		return error_result(err);
	return step(session, timeout_ms, err) < 0 ? fail(session, err) : 0;
}

static int send_message(struct session *session, const struct message *message, struct error *err)
{
	if (check_usable(session, err) < 0)
		return error_result(err);
	return link_send(&session->link, message, err) < 0 ? fail(session, err) : 0;
}

static int await_answer(struct session *session, uint8_t type, json_object **results,
			struct error *err)
{
	while (!session->answer)
		if (session_step(session, WAIT_FOR_EVER, err) < 0)
			return error_result(err);

	CLEANUP(json_object_putp) json_object *answer = TAKE(session->answer);

	if (session->answer_type == MESSAGE_ERROR) {
		const char *name = json_object_get_string(json_object_array_get_idx(answer, 0));
		const char *text = json_object_get_string(json_object_array_get_idx(answer, 1));

		return error_set(err, bus_error_code(name ?: ""), "%s", text ?: "it failed");
	}
	if (session->answer_type != type) {
		error_format(err, EPROTO, "a reply came out of turn");
		return fail(session, err);
	}
	if (results)
		*results = TAKE(answer);
	return 0;
}

int session_call(struct session *session, DBusMessage *call, json_object **results,
		 struct error *err)
{
	char *data;
	int size;

	/* A message without a serial number is not valid. */
	dbus_message_set_serial(call, 1);
	if (!dbus_message_marshal(call, &data, &size))
		return error_set(err, ENOMEM, "out of memory");

	int result = send_message(session, &(struct message){ MESSAGE_CALL, 0, data, size }, err);

	dbus_free(data);
	return result < 0 ? result : await_answer(session, MESSAGE_REPLY, results, err);
}

int session_ask(struct session *session, enum message_type type, uint8_t slot, json_object *request,
		json_object **results, struct error *err)
{
	const char *text = json_compact(request);
	int result =
		send_message(session, &(struct message){ type, slot, text, strlen(text) }, err);

	json_object_put(request);
	return result < 0 ? result : await_answer(session, MESSAGE_REPLY, results, err);
}

int session_receive(struct session *session, struct sink sink, struct string_list *warnings,
		    struct error *err)
{
	CLEANUP(json_object_putp) json_object *texts = NULL;

	session->sink = sink;
	if (!session->target->host)
		priority_lower();

	int result = await_answer(session, MESSAGE_END, &texts, err);

	session->sink = (struct sink){ 0 };
	list_texts(texts, warnings);
	return result;
}

/* PROCESS_SLOTS where there is none. */
static uint8_t slot_of(const struct session *session, const struct remote_process *process)
{
	uint8_t slot = 0;

	while (slot < PROCESS_SLOTS && session->processes[slot] != process)
		slot++;
	return slot;
}

int session_spawn(struct session *session, const struct spawn_request *request,
		  struct remote_process *process, struct error *err)
{
	CLEANUP(json_object_putp) json_object *results = NULL;
	uint8_t slot = slot_of(session, NULL);

	if (slot == PROCESS_SLOTS)
		return error_set(err, EAGAIN, "too many programs are running");
	if (session_ask(session, MESSAGE_SPAWN, slot, spawn_request_json(request), &results, err) <
	    0)
		return error_result(err);
	process->pid = json_object_get_int(json_object_array_get_idx(results, 0));
	process->exited = false;
	session->processes[slot] = process;
	return 0;
}

static int send_to_process(struct session *session, struct remote_process *process,
			   enum message_type type, uint8_t argument, struct error *err)
{
	struct message message = { type, slot_of(session, process), &argument, 1 };

	return message.slot == PROCESS_SLOTS ? 0 : send_message(session, &message, err);
}

int session_resume(struct session *session, struct remote_process *process, struct error *err)
{
	return send_to_process(session, process, MESSAGE_RESUME, 0, err);
}

int session_kill(struct session *session, struct remote_process *process, int signal_number,
		 struct error *err)
{
	return send_to_process(session, process, MESSAGE_KILL, signal_number, err);
}

int session_wait(struct session *session, struct remote_process *process, int timeout_ms,
		 struct error *err)
{
	int64_t deadline = now_ms() + timeout_ms;

	while (process->pid && !process->exited) {
		int left = timeout_ms < 0 ? WAIT_FOR_EVER : (int)MAX(deadline - now_ms(), 0);

		if (left == 0)
			return error_set(err, ETIMEDOUT, "it did not end in time");
		if (session_step(session, left, err) < 0)
			return error_result(err);
	}
	return 0;
}

int session_end(struct session *session, struct remote_process *process, int signal_number,
		int grace_ms, struct error *err)
{
	int result = session_kill(session, process, signal_number, err)
			     ?: session_wait(session, process, grace_ms, err);

	if (result == -ETIMEDOUT)
		result = session_kill(session, process, SIGKILL, err)
				 ?: session_wait(session, process, KILL_MS, err);

	uint8_t slot = slot_of(session, process);

	if (slot < PROCESS_SLOTS)
		session->processes[slot] = NULL;
	return result;
}
