#include "analysis/model/args.h"

struct json_object *gpu_job_args(const struct gpu_job *job)
{
	struct json_object *args = json_object_new_object();

	json_set_uint(args, "context", job->context);
	json_set_uint(args, "seqno", job->seqno);
	json_set_uint(args, "queued_ns", job->start_ns - job->submit_ns);
	if (job->run_known)
		json_set_uint(args, "run_ns", job->run_ns);
	else
		json_set_text(args, "run_ns", NULL);
	json_set_text(args, "driver", job->driver);
	json_set_bool(args, "measured", job->start_measured);
	return args;
}

struct json_object *loss_args(const struct loss *loss)
{
	struct json_object *args = json_object_new_object();

	if (loss->cpu != LOSS_ALL_CPUS)
		json_set_int(args, "cpu", loss->cpu);
	if (loss->events)
		json_set_uint(args, "events", loss->events);
	json_set_text(args, "reason", loss->reason);
	return args;
}
