#include "client/agent/agent.h"

#include <errno.h>
#include <string.h>

#include "client/agent/daemon_link.h"
#include "client/agent/expiry.h"
#include "client/agent/message_json.h"
#include "client/agent/processes.h"
#include "client/agent/root_agent.h"
#include "client/agent/transfer.h"
#include "common/util/cli.h"
#include "dbus/names.h"

enum {
	POLL_CLIENT,
	POLL_SILENCE,
	POLL_DAEMON,
	POLL_ROOT,
	POLL_PROCESSES
};

struct agent {
	bool is_remote;
	struct link link;
	struct daemon_link daemon;
	struct root_agent root;
	struct processes processes;
};

/* Takes `first`, which may be NULL, and sends it before the D-Bus arguments. */
static int send_values(struct agent *agent, enum message_type type, json_object *first,
		       DBusMessage *arguments, struct error *err)
{
	CLEANUP(json_object_putp) json_object *values = json_object_new_array();

	if (first)
		json_object_array_add(values, first);
	if (arguments)
		message_append_json(arguments, values);
	return link_send_json(&agent->link, type, 0, values, err);
}

static int send_error(struct agent *agent, struct error *err)
{
	CLEANUP(json_object_putp) json_object *values = json_object_new_array();

	json_object_array_add(values, json_text(bus_error_name(err->code)));
	json_object_array_add(values, json_text(err->message));
	return link_send_json(&agent->link, MESSAGE_ERROR, 0, values, err);
}

static int send_signals(struct agent *agent, struct error *err)
{
	for (;;) {
		CLEANUP(dbus_message_unrefp) DBusMessage *next = daemon_next_signal(&agent->daemon);

		if (!next)
			return 0;
		if (send_values(agent, MESSAGE_SIGNAL, json_text(dbus_message_get_member(next)),
				next, err) < 0)
			return error_result(err);
	}
}

/* The a{sv} that is the second argument of both Fetch and its reply. */
static bool second_argument(DBusMessage *message, DBusMessageIter *dict)
{
	return dbus_message_iter_init(message, dict) && dbus_message_iter_next(dict);
}

static int fetch_trace(struct agent *agent, DBusMessage *call, struct error *err)
{
	CLEANUP(dbus_message_unrefp) DBusMessage *reply = NULL;
	CLEANUP(closep) int fd = -1;
	DBusMessageIter options, report;

	if (daemon_call(&agent->daemon, call, &reply, err) < 0)
		return error_result(err);
	if (!dbus_message_get_args(reply, NULL, DBUS_TYPE_UNIX_FD, &fd, DBUS_TYPE_INVALID) ||
	    !second_argument(call, &options) || !second_argument(reply, &report))
		return error_set(err, EIO, "ringtapd's reply holds no pipe");

	const struct transfer transfer = {
		.fd = fd,
		.compressed = strcmp(dict_get_text(&options, "compression"), "zstd") == 0,
		.size = dict_get_number(&report, "size"),
		.max_bytes = dict_get_number(&options, "max_bytes"),
		.redacted = dict_get_bool(&report, "redacted"),
	};

	if (send_values(agent, MESSAGE_REPLY, NULL, reply, err) < 0)
		return error_result(err);
	return transfer_run(&transfer, &agent->link, err);
}

static int call_daemon(struct agent *agent, const struct message *message, struct error *err)
{
	CLEANUP(dbus_message_unrefp)
	DBusMessage *reply = NULL,
		    *call = dbus_message_demarshal(message->data, (int)message->size, NULL);

	if (!call || dbus_message_get_type(call) != DBUS_MESSAGE_TYPE_METHOD_CALL)
		return error_set(err, EINVAL, "the request is no D-Bus call");
	if (dbus_message_is_method_call(call, TRACER_INTERFACE, "Fetch"))
		return fetch_trace(agent, call, err);
	/* What the daemon signalled before it replied reaches the client first too. */
	if (daemon_call(&agent->daemon, call, &reply, err) < 0 || send_signals(agent, err) < 0)
		return error_result(err);
	return send_values(agent, MESSAGE_REPLY, NULL, reply, err);
}

static int handle_call(struct agent *agent, const struct message *message, struct error *err)
{
	if (!agent->root.pid) {
		const int result = call_daemon(agent, message, err);

		if (result == 0 || !agent->is_remote || !agent->daemon.needs_root)
			return result;
		daemon_disconnect(&agent->daemon);
		if (root_agent_start(&agent->root, err) < 0)
			return error_result(err);
	}
	return link_send(&agent->root.link, message, err);
}

static int handle_spawn(struct agent *agent, const struct message *message, struct error *err)
{
	CLEANUP(json_object_putp) json_object *json = message_json(message, json_type_object);
	CLEANUP(string_list_clear) struct string_list words = { 0 };
	const struct spawn_request request = spawn_request_parse(json, &words);

	if (process_spawn(&agent->processes, message->slot, &request, err) < 0)
		return error_result(err);
	return send_values(agent, MESSAGE_REPLY,
			   json_object_new_int(agent->processes.slots[message->slot].pid), NULL,
			   err);
}

static int handle_kept(struct agent *agent, const struct message *message, struct error *err)
{
	CLEANUP(json_object_putp) json_object *json = message_json(message, json_type_object);
	CLEANUP(string_list_clear) struct string_list words = { 0 };
	CLEANUP(kept_close) struct kept kept = KEPT_INIT;
	const struct keep_request request = keep_request_parse(json, &words);

	if (message->type == MESSAGE_KEEP && processes_keep(&agent->processes, &request, err) < 0)
		return error_result(err);

	const struct kept_status status = kept_find(&kept, request.name);

	if (message->type == MESSAGE_RELEASE_KEPT && status.kind)
		kept_remove(&kept);
	if (message->type == MESSAGE_FETCH_KEPT && !status.kind)
		return error_set(err, ENOENT, "there is no capture '%s'", request.name);
	if (send_values(agent, MESSAGE_REPLY, kept_status_json(&status), NULL, err) < 0)
		return error_result(err);
	return message->type == MESSAGE_FETCH_KEPT ? transfer_file(kept.file, &agent->link, err)
						   : 0;
}

static int handle_message(struct agent *agent, const struct message *message, struct error *err)
{
	struct process *process = &agent->processes.slots[message->slot];

	switch (message->type) {
	case MESSAGE_CALL:
		return handle_call(agent, message, err);
	case MESSAGE_SPAWN:
		return handle_spawn(agent, message, err);
	case MESSAGE_KEEP:
	case MESSAGE_FIND_KEPT:
	case MESSAGE_FETCH_KEPT:
	case MESSAGE_RELEASE_KEPT:
		return handle_kept(agent, message, err);
	case MESSAGE_BEAT:
		if (agent->link.pulse)
			agent->link.pulse->listens = true;
		return 0;
	case MESSAGE_RESUME:
		process_resume(process);
		return 0;
	case MESSAGE_KILL:
		process_kill(process, message->size ? *(const uint8_t *)message->data : 0);
		return 0;
	default:
		return error_set(err, EIO,
				 "ringtap " RINGTAP_VERSION " on the device is too old for that");
	}
}

static int handle_requests(struct agent *agent, struct error *err)
{
	struct message message;
	int found;

	if (link_read(&agent->link, err) < 0)
		return error_result(err);
	while ((found = message_decoder_next(&agent->link.decoder, &message, err)) > 0)
		if (handle_message(agent, &message, err) < 0 && send_error(agent, err) < 0)
			return error_result(err);
	return found;
}

static int greet(struct agent *agent, struct error *err)
{
	struct link *link = &agent->link;
	char hello[64];
	/* A NUL cannot stand in a format. */
	int size = snprintf(hello, sizeof(hello), "%c%s%d %s\n", 0, &HELLO_MAGIC[1], LINK_PROTOCOL,
			    RINGTAP_VERSION);

	if (link_write(link, hello, size, err) < 0)
		return error_result(err);
	if (!agent->is_remote)
		return 0;
	if (link_enable_compression(link, err) < 0 ||
	    pulse_start(link->in, link->out, &link->pulse, err) < 0)
		return error_result(err);
	link->pulse->beats = true;
	pulse_beat(link->pulse);
	return 0;
}

static int serve(struct agent *agent, struct error *err)
{
	struct pollfd fds[POLL_PROCESSES + PROCESSES_POLL_COUNT];

	for (;;) {
		if (send_signals(agent, err) < 0)
			return error_result(err);
		fds[POLL_CLIENT] = (struct pollfd){ agent->link.in, POLLIN, 0 };
		fds[POLL_SILENCE] = (struct pollfd){ link_silence_fd(&agent->link), POLLIN, 0 };
		fds[POLL_DAEMON] = (struct pollfd){ daemon_fd(&agent->daemon), POLLIN, 0 };
		fds[POLL_ROOT] =
			(struct pollfd){ agent->root.pid ? agent->root.link.in : -1, POLLIN, 0 };
		processes_prepare_poll(&agent->processes, fds + POLL_PROCESSES);
		if (TEMP_FAILURE_RETRY(poll(fds, ARRAY_SIZE(fds), -1)) < 0)
			return error_errno(err, "poll");
		if (processes_report(&agent->processes, fds + POLL_PROCESSES, &agent->link, err) <
			    0 ||
		    (fds[POLL_ROOT].revents &&
		     root_agent_forward(&agent->root, &agent->link, err) < 0) ||
		    ((fds[POLL_CLIENT].revents || fds[POLL_SILENCE].revents) &&
		     handle_requests(agent, err) < 0))
			return error_result(err);
	}
}

int agent_serve(int in, int out, bool is_remote)
{
	struct agent agent = { is_remote, .link = { .in = in, .out = out } };
	struct error err;

	if (processes_init(&agent.processes, &err) == 0 && greet(&agent, &err) == 0)
		serve(&agent, &err);
	link_deinit(&agent.link);
	/* First, so that a capture that stops with its caller does so now. */
	daemon_disconnect(&agent.daemon);
	root_agent_stop(&agent.root);
	processes_deinit(&agent.processes);
	expiry_watch_all();
	return err.code == ECONNRESET || err.code == EPIPE ? EXIT_SUCCESS : cli_fail(&err);
}
