#include "daemon/fetch/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "common/util/units.h"
#include "daemon/fetch/budget.h"
#include "daemon/util/files.h"
#include "daemon/util/job.h"
#include "daemon/util/log.h"

enum {
	PIPE_BYTES = 1 << 20,
	CANCEL_CHECK_MS = 200,
};

struct fetch {
	struct event_base *loop;
	struct snapshot *snapshot;
	struct subject_facts facts;
	struct fetch_request request;
	struct fetch_observer observer;
	struct job *job;
	bool aborted;

	/* The job's, while one runs. */
	struct redaction_policy policy;
	struct subject subject;
	struct plan plan;
	int pipe;
	const atomic_bool *cancelled;
};

static void fetch_free(struct fetch *fetch)
{
	plan_deinit(&fetch->plan);
	subject_deinit(&fetch->subject);
	redaction_policy_deinit(&fetch->policy);
	snapshot_free(fetch->snapshot);
	closep(&fetch->pipe);
	free(fetch);
}

static void end(struct fetch *fetch)
{
	const struct fetch_observer observer = fetch->observer;

	fetch_free(fetch);
	observer.ended(observer.context);
}

static int write_to_pipe(void *context, const void *data, size_t size, struct error *err)
{
	struct fetch *fetch = context;
	uint64_t stalled_ms = 0;

	for (size_t done = 0; done < size;) {
		const ssize_t written = write(fetch->pipe, (const char *)data + done, size - done);

		if (written < 0 && errno != EAGAIN && errno != EINTR)
			return error_errno(err, "its reader has gone");
		if (*fetch->cancelled)
			return error_set(err, ECANCELED, "the daemon is stopping");
		if (written > 0) {
			done += written;
			stalled_ms = 0;
		} else if (stalled_ms >= fetch->request.reader_timeout_ms) {
			return error_set(err, ETIMEDOUT, "its reader took nothing for %s",
					 format_time_ns(stalled_ms * NS_PER_MS).text);
		} else if (poll(&(struct pollfd){ fetch->pipe, POLLOUT, 0 }, 1, CANCEL_CHECK_MS) ==
			   0) {
			stalled_ms += CANCEL_CHECK_MS;
		}
	}
	return 0;
}

static int send_trace(void *context, const atomic_bool *cancelled, struct error *err)
{
	struct fetch *fetch = context;

	fetch->cancelled = cancelled;
	return plan_write(&fetch->plan, &fetch->subject, fetch->request.compress, write_to_pipe,
			  fetch, err);
}

static void on_sent(void *context, const struct error *failure)
{
	struct fetch *fetch = context;
	struct error err;

	if (failure)
		log_info("a fetch ended early: %s", snapshot_check_kept(fetch->snapshot, &err) < 0
							    ? err.message
							    : failure->message);
	end(fetch);
}

static int make_plan(void *context, const atomic_bool *cancelled, struct error *err)
{
	struct fetch *fetch = context;
	const struct fetch_request *request = &fetch->request;
	const struct budget budget = { request->max_bytes, request->compress, cancelled };
	const struct interval all = fetch->facts.interval;
	const bool is_part =
		request->last_ms && request->last_ms <= (all.end_ns - all.start_ns) / NS_PER_MS;
	const struct interval wanted = { is_part ? all.end_ns - request->last_ms * NS_PER_MS
						 : all.start_ns,
					 all.end_ns };

	fetch->facts.redaction = request->redaction;
	fetch->facts.policy = &fetch->policy;
	if (request->redaction &&
	    redaction_policy_load(&fetch->policy,
				  request->redaction == REDACT_ALL ? request->policy_dir : NULL,
				  err) < 0) {
		err->code = EIO; /* the caller's request is not at fault */
		return error_prefix(err, "the device's policy for redaction");
	}
	if (subject_load(&fetch->subject, fetch->snapshot, &fetch->facts, wanted, err) < 0 ||
	    plan_make(&fetch->plan, &fetch->subject, wanted.start_ns, err) < 0)
		return error_result(err);
	return request->max_bytes ? budget_fit(&budget, &fetch->subject, &fetch->plan, err) : 0;
}

/*
 * SELinux lets the bus carry a service's socket but not its pipe, and dbus-broker disconnects a
 * sender who tries. Elsewhere it is a pipe, from which readers can splice into a file.
 */
static int open_channel(int ends[2])
{
	if (!file_exists(AT_FDCWD, "/sys/fs/selinux/enforce"))
		return pipe2(ends, O_CLOEXEC);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	/* Else a reader could leave descriptors of its own with us. */
	shutdown(ends[1], SHUT_RD);
	return 0;
}

static int answer_and_send(struct fetch *fetch, struct error *err)
{
	const struct excerpt *excerpt = &fetch->plan.excerpt;
	struct fetch_report report = { -1,
				       excerpt->interval,
				       excerpt->tally,
				       fetch->plan.size,
				       fetch->request.compress,
				       fetch->request.redaction == REDACT_ALL,
				       { 0 } };
	int ends[2], result;

	if (fetch->aborted)
		return error_set(err, EAGAIN, "the daemon is stopping");
	if (open_channel(ends) < 0)
		return error_errno(err, "making a pipe");
	report.pipe = ends[0];
	fetch->pipe = ends[1];
	fcntl(fetch->pipe, F_SETFL, O_NONBLOCK);
	fcntl(fetch->pipe, F_SETPIPE_SZ, PIPE_BYTES); /* fewer switches, where it is allowed */
	ledger_describe_gaps(&fetch->subject.ledger, report.interval.start_ns,
			     report.interval.end_ns, !report.is_redacted, &report.gaps);
	result = job_start(fetch->loop, send_trace, on_sent, fetch, &fetch->job, err);
	if (result == 0)
		fetch->observer.answer(fetch->observer.context, &report, NULL);
	string_list_clear(&report.gaps);
	close(report.pipe);
	return result;
}

static void on_planned(void *context, const struct error *failure)
{
	struct fetch *fetch = context;
	struct error err;

	if (snapshot_check_kept(fetch->snapshot, &err) < 0)
		failure = &err;
	if (!failure && answer_and_send(fetch, &err) == 0)
		return;
	fetch->observer.answer(fetch->observer.context, NULL, failure ?: &err);
	end(fetch);
}

int fetch_start(struct event_base *loop, struct snapshot *snapshot,
		const struct subject_facts *facts, const struct fetch_request *request,
		const struct fetch_observer *observer, struct fetch **out, struct error *err)
{
	struct fetch *fetch = calloc(1, sizeof(*fetch));

	if (!fetch) {
		snapshot_free(snapshot);
		return error_set(err, ENOMEM, "out of memory for a fetch");
	}
	*fetch = (struct fetch){ loop, snapshot, *facts, *request, *observer, .pipe = -1 };
	if (job_start(loop, make_plan, on_planned, fetch, &fetch->job, err) < 0) {
		fetch_free(fetch);
		return error_result(err);
	}
	*out = fetch;
	return 0;
}

void fetch_abort(struct fetch *fetch)
{
	fetch->aborted = true;
	job_finish(fetch->job, true);
}
