#include "daemon/helper/helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>

#include "common/util/units.h"
#include "daemon/helper/process.h"
#include "daemon/sandbox/privileges.h"
#include "daemon/util/log.h"

enum {
	START_LIMIT_MS = 10000,
	MAX_ERRNO = 4095,
};

static int control = -1; /* to the helper; in the helper and its workers, to the opener */
static atomic_bool has_ended;

static bool is_readable_within(int socket, unsigned int ms)
{
	struct pollfd watch = { .fd = socket, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&watch, 1, (int)ms)) > 0;
}

static bool receive_greeting(int socket)
{
	struct parcel greeting = { .fd = -1 };
	int32_t ignored;
	const ssize_t size = parcel_receive(socket, &ignored, &greeting);

	closep(&greeting.fd);
	return size == 0;
}

/* The new process keeps the `control` that we had. */
static int start(enum helper_role role, const struct helper_settings *settings, struct error *err)
{
	int ends[2];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (child = fork()) < 0)
		return error_errno(err, "starting the helper process");
	close(ends[child ? 1 : 0]);
	if (child == 0)
		helper_run(ends[1], role, settings);
	closep(&control);
	control = ends[0];
	/* It has both capabilities until it greets us, so nobody is served before that. */
	if (!is_readable_within(control, START_LIMIT_MS) || !receive_greeting(control))
		log_warning("the helper process did not start");
	return 0;
}

int helper_start(const struct helper_settings *settings, struct error *err)
{
	/* The kernel then reaps the helpers, and their workers. */
	signal(SIGCHLD, SIG_IGN);
	if (start(ROLE_OPENER, settings, err) < 0 || start(ROLE_HELPER, settings, err) < 0)
		return error_result(err);
	return privileges_drop_ptrace(err);
}

void worker_close(struct worker *worker)
{
	closep(&worker->socket);
	worker->has_greeted = false;
}

static void order_process(struct worker *worker)
{
	int ends[2];

	if (has_ended || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return;
	worker->socket = ends[0];
	if (parcel_send(control, 0, &(struct parcel){ .fd = ends[1] }) < 0) {
		if ((errno == EPIPE || errno == ECONNRESET) && !atomic_exchange(&has_ended, true))
			log_warning(
				"the helper process has ended; restart ringtapd to get another");
		worker_close(worker);
	}
	close(ends[1]);
}

static bool is_ready(struct worker *worker, unsigned int limit_ms)
{
	/* A process has nothing to say unasked, so this is its end. */
	if (worker->has_greeted && is_readable_within(worker->socket, 0))
		worker_close(worker);
	if (worker->socket < 0)
		order_process(worker);
	if (worker->socket < 0 || worker->has_greeted)
		return worker->has_greeted;
	worker->is_suspect = !is_readable_within(worker->socket, worker->is_suspect ? 0 : limit_ms);
	if (!worker->is_suspect && !(worker->has_greeted = receive_greeting(worker->socket)))
		worker_close(worker);
	return worker->has_greeted;
}

static unsigned int patience_ms(const struct worker *worker, enum operation_id id)
{
	return worker->patience_ms ?: operations[id].limit_s * (NS_PER_S / NS_PER_MS);
}

bool worker_send(struct worker *worker, enum operation_id id, const struct parcel *request)
{
	if (!is_ready(worker, patience_ms(worker, id)))
		return false;
	if (parcel_send(worker->socket, id, request) == 0)
		return true;
	worker_close(worker);
	return false;
}

bool worker_has_answered(const struct worker *worker, unsigned int within_ms)
{
	return is_readable_within(worker->socket, within_ms);
}

static int give_up(struct worker *worker, struct error *err)
{
	worker_close(worker);
	return error_set(err, EAGAIN, "ringtapd's helper process did not answer");
}

int worker_receive(struct worker *worker, enum operation_id id, struct parcel *answer,
		   struct error *err)
{
	int32_t result = 0;

	answer->fd = -1;

	const bool is_sound = parcel_receive(worker->socket, &result, answer) ==
				      (ssize_t)operations[id].answer_size &&
			      result <= 0 && result >= -MAX_ERRNO;

	if (is_sound && result == 0)
		return 0;
	closep(&answer->fd);
	return is_sound ? error_set(err, -result, "%s", strerror(-result)) : give_up(worker, err);
}

int worker_ask(struct worker *worker, enum operation_id id, const struct parcel *request,
	       struct parcel *answer, struct error *err)
{
	answer->fd = -1;
	if (!worker_send(worker, id, request))
		return error_set(err, EAGAIN, "ringtapd's helper process %s",
				 has_ended ? "has ended; restart ringtapd" : "does not answer");
	worker->is_suspect = !worker_has_answered(worker, patience_ms(worker, id));
	return worker->is_suspect ? give_up(worker, err) : worker_receive(worker, id, answer, err);
}
