#include "daemon/helper/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "daemon/sandbox/privileges.h"
#include "daemon/sandbox/sandbox.h"
#include "daemon/util/log.h"

enum {
	MAX_REQUEST_BYTES = 16384
};

static const struct parcel nothing = { .fd = -1 };

/* SIGALRM then ends the process. 0 takes the limit away. */
static void limit_time(unsigned int seconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

static bool answer_request(int socket, enum helper_role role)
{
	static max_align_t room[MAX_REQUEST_BYTES / sizeof(max_align_t)];
	struct parcel request = { room, sizeof(room), -1 }, answer = nothing;
	const struct operation *operation;
	int32_t id, result;
	const ssize_t size = parcel_receive(socket, &id, &request);

	if (size < 0 || id < 0 || id >= OPERATION_COUNT || operations[id].role != role ||
	    (size_t)size != operations[id].request_size)
		return false;
	operation = &operations[id];
	answer.size = operation->answer_size;
	answer.data = calloc(1, answer.size ?: 1);
	if (!answer.data)
		return false;
	limit_time(operation->limit_s);
	result = operation->run(&request, &answer);
	limit_time(0);
	result = parcel_send(socket, result, &answer);
	closep(&request.fd);
	closep(&answer.fd);
	free(answer.data);
	return result == 0;
}

static void __attribute__((noreturn)) work(int socket, enum helper_role role)
{
	if (parcel_send(socket, 0, &nothing) == 0)
		while (answer_request(socket, role))
			continue;
	_exit(EXIT_SUCCESS);
}

/* Whoever reads the daemon's output must not wait for us, nor a terminal's signals reach us. */
static void part_from_daemon(bool is_silent)
{
	const int null = open("/dev/null", O_RDWR);

	for (int fd = STDIN_FILENO; fd <= (is_silent ? STDERR_FILENO : STDOUT_FILENO); fd++)
		dup2(null, fd);
	close(null);
	setsid();
	signal(SIGALRM, SIG_DFL);
}

void helper_run(int control, enum helper_role role, const struct helper_settings *settings)
{
	struct parcel order = nothing;
	struct error err;
	int32_t ignored;

	part_from_daemon(settings->is_silent);
	prctl(PR_SET_NAME, role == ROLE_OPENER ? "ringtap-opener" : "ringtap-helper");
	/* If the kernel has no filters, the daemon says so. */
	if (privileges_keep_only(role == ROLE_OPENER ? CAP_DAC_OVERRIDE : CAP_SYS_PTRACE, &err) <
		    0 ||
	    (settings->has_sandbox && sandbox_enter(SANDBOX_OF_HELPER, &err) < 0 &&
	     err.code != ENOSYS)) {
		log_error("the helper process: %s", err.message);
		_exit(EXIT_FAILURE);
	}
	parcel_send(control, 0, &nothing);
	while (parcel_receive(control, &ignored, &order) == 0) {
		if (fork() == 0) {
			close(control);
			work(order.fd, role);
		}
		closep(&order.fd);
	}
	_exit(EXIT_SUCCESS);
}
