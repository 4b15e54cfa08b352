#include "daemon/util/job.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "common/util/priority.h"

struct job {
	pthread_t thread;
	job_work *work;
	job_done *done;
	void *context;
	atomic_bool cancelled;
	int ended_fd;
	struct event *ended;
	int result;
	struct error err;
};

static void *run(void *argument)
{
	struct job *job = argument;

	priority_lower();
	job->result = job->work(job->context, &job->cancelled, &job->err);
	eventfd_write(job->ended_fd, 1);
	return NULL;
}

static void release(struct job *job)
{
	if (job->ended)
		event_free(job->ended);
	closep(&job->ended_fd);
	free(job);
}

void job_finish(struct job *job, bool cancel)
{
	job_done *done = job->done;
	void *context = job->context;
	struct error err;
	bool failed;

	job->cancelled = cancel;
	pthread_join(job->thread, NULL);
	failed = job->result < 0;
	err = job->err;
	release(job);
	done(context, failed ? &err : NULL);
}

static void on_ended(int fd UNUSED, short what UNUSED, void *job)
{
	job_finish(job, false);
}

int job_start(struct event_base *loop, job_work *work, job_done *done, void *context,
	      struct job **out, struct error *err)
{
	struct job *job = calloc(1, sizeof(*job));

	if (!job)
		return error_set(err, ENOMEM, "out of memory for a thread");
	job->work = work;
	job->done = done;
	job->context = context;
	job->ended_fd = eventfd(0, EFD_CLOEXEC);
	if (job->ended_fd >= 0)
		job->ended = event_new(loop, job->ended_fd, EV_READ, on_ended, job);
	if (!job->ended || event_add(job->ended, NULL) < 0 ||
	    (errno = pthread_create(&job->thread, NULL, run, job)) != 0) {
		error_format_errno(err, "cannot start a thread");
		release(job);
		return error_result(err);
	}
	*out = job;
	return 0;
}
