/*
 * trace.dat 6 for gpuvis. It draws a job from the old GPU scheduler's three events, whatever their
 * system, so each job that it would not find is restated as those three, in a buffer of their own.
 * amdgpu's events would not do: they get a row only if their ring has one of amdgpu's names.
 */
#include "analysis/export/dat/dat.h"
#include "analysis/export/export.h"
#include "analysis/model/model.h"
#include "common/trace/record.h"

#define SYSTEM "ringtap_gpuvis"

enum step {
	STEP_SUBMIT,
	STEP_RUN,
	STEP_END,
	STEP_COUNT,
};

static const char *const step_names[STEP_COUNT] = { "drm_sched_job", "drm_run_job",
						    "drm_sched_process_job" };

/* gpuvis joins a job's events by 32 bits of `fence` and of `id`. The kernel's ids count from 0. */
#define FIRST_JOB_ID UINT32_C(0x80000001)

enum {
	PID_AT = 4,
	TIMELINE_AT = 8,
	ID_AT = 12,
	CONTEXT_AT = 16,
	SEQNO_AT = 20,
	STRING_AT = 24,
	MAX_TIMELINE = 96,
};

struct mark {
	uint64_t ts_ns;
	const char *timeline;
	uint32_t id, context, seqno;
	int32_t tid;
	enum step step;
};

struct restater {
	GArray *marks;
	GStringChunk *timelines;
	bool scheduler_renamed;
};

static char *format_of(enum step step, uint16_t id)
{
	return g_strdup_printf(
		"name: %s\nID: %u\nformat:\n"
		"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		"\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		"\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		"\tfield:int common_pid;\toffset:%d;\tsize:4;\tsigned:1;\n\n"
		"\tfield:__data_loc char[] name;\toffset:%d;\tsize:4;\tsigned:0;\n"
		"\tfield:unsigned int id;\toffset:%d;\tsize:4;\tsigned:0;\n"
		"\tfield:unsigned int fence;\toffset:%d;\tsize:4;\tsigned:0;\n"
		"\tfield:unsigned int context;\toffset:%d;\tsize:4;\tsigned:0;\n"
		"\tfield:unsigned int job_seqno;\toffset:%d;\tsize:4;\tsigned:0;\n\n"
		"print fmt: \"name=%%s id=%%u context=%%u job_seqno=%%u\", __get_str(name), "
		"REC->id, REC->context, REC->job_seqno\n",
		step_names[step], id, PID_AT, TIMELINE_AT, ID_AT, ID_AT, CONTEXT_AT, SEQNO_AT);
}

/* Linux 6.17 renamed the scheduler's events, and changed amdgpu's along with them. */
static bool has_renamed_scheduler(const struct trace *trace)
{
	const struct event_type *amdgpu = trace_find_type(trace, "amdgpu", "amdgpu_sched_run_job");

	return trace_find_type(trace, NULL, "drm_sched_job_run") ||
	       (amdgpu && !event_type_field(amdgpu, "sched_job_id"));
}

static bool gpuvis_finds(const struct restater *restater, const struct gpu_job *job)
{
	if (strcmp(job->driver, "amdgpu") == 0 || strcmp(job->driver, "drm_sched") == 0)
		return !restater->scheduler_renamed;
	return strcmp(job->driver, "msm") == 0 || strcmp(job->driver, "i915") == 0;
}

static void restate(void *context, const struct gpu_job *job)
{
	struct restater *restater = context;
	/* gpuvis starts a job when it is run or when the one before it ends, whichever is later. */
	const uint64_t times[STEP_COUNT] = { job->submit_ns,
					     job->start_measured ? job->start_ns : job->handover_ns,
					     job->end_ns };
	/* Odd, as no fence's address is. */
	const uint32_t id = FIRST_JOB_ID + 2 * (restater->marks->len / STEP_COUNT);
	char timeline[MAX_TIMELINE];

	if (gpuvis_finds(restater, job))
		return;
	if (strcmp(job->driver, "drm_sched") == 0)
		snprintf(timeline, sizeof(timeline), "%s", job->queue);
	else
		snprintf(timeline, sizeof(timeline), "%s %s", job->driver, job->queue);
	for (enum step step = 0; step < STEP_COUNT; step++) {
		const struct mark mark = {
			times[step],
			g_string_chunk_insert_const(restater->timelines, timeline),
			id,
			job->context,
			job->seqno,
			step == STEP_SUBMIT && job->submitter ? job->submitter->tid : 0,
			step
		};

		g_array_append_val(restater->marks, mark);
	}
}

static int by_time(const void *a, const void *b)
{
	const struct mark *left = a, *right = b;

	return COMPARE(left->ts_ns, right->ts_ns);
}

static int collect(struct trace *trace, GArray *marks, GStringChunk *timelines, struct error *err)
{
	struct restater restater = { marks, timelines, has_renamed_scheduler(trace) };
	const struct model_sink sink = { &restater, .gpu_job = restate };
	CLEANUP(model_freep) struct model *model = model_new(trace, &sink);

	trace_rewind(trace);
	if (model_run(model, err) < 0)
		return error_result(err);
	g_array_sort(marks, by_time);
	return 0;
}

/* The highest below 32768, which is KernelShark's limit, that the trace leaves free. */
static uint16_t choose_first_id(const struct trace *trace)
{
	g_autofree bool *used = g_new0(bool, UINT16_MAX + 1);
	uint16_t id = INT16_MAX + 1 - STEP_COUNT;

	for (uint32_t i = 0; i < trace_type_count(trace); i++)
		used[trace_type_at(trace, i)->id] |=
			strcmp(trace_type_at(trace, i)->system, SYSTEM) != 0;
	while (id > 1 && memchr(used + id, true, STEP_COUNT))
		id--;
	return id;
}

static int add_mark(struct dat_copy *copy, const struct mark *mark, uint16_t first_id,
		    struct error *err)
{
	const bool swapped = copy->header.layout.swapped;
	const size_t length = strlen(mark->timeline) + 1;
	uint8_t record[STRING_AT + MAX_TIMELINE] = { 0 };

	record_store(record, 2, swapped, first_id + mark->step);
	record_store(record + PID_AT, 4, swapped, mark->tid);
	record_store(record + TIMELINE_AT, 4, swapped, length << 16 | STRING_AT);
	record_store(record + ID_AT, 4, swapped, mark->id);
	record_store(record + CONTEXT_AT, 4, swapped, mark->context);
	record_store(record + SEQNO_AT, 4, swapped, mark->seqno);
	memcpy(record + STRING_AT, mark->timeline, length);
	return dat_copy_add(copy,
			    (struct event){ .ts_ns = mark->ts_ns,
					    .buffer = copy->buffer_names->len - 1,
					    .data = record,
					    .size = STRING_AT + length },
			    err);
}

static int add_marks(struct dat_copy *copy, const GArray *marks, struct error *err)
{
	const uint16_t first_id = choose_first_id(copy->trace);

	for (enum step step = 0; step < STEP_COUNT; step++) {
		char *text = format_of(step, first_id + step);

		g_ptr_array_add(copy->memory, text);
		g_array_append_vals(copy->formats,
				    &(struct tracedat_format){ SYSTEM, { text, strlen(text) } }, 1);
	}
	g_ptr_array_add(copy->buffer_names, "gpuvis");
	for (guint i = 0; i < marks->len; i++)
		if (add_mark(copy, &g_array_index(marks, struct mark, i), first_id, err) < 0)
			return error_result(err);
	return 0;
}

int export_gpuvis(struct trace *trace, UNUSED const struct export_options *options, FILE *out,
		  struct error *err)
{
	g_autoptr(GArray) marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
	g_autoptr(GStringChunk) timelines = g_string_chunk_new(MAX_TIMELINE);
	CLEANUP(dat_copy_deinit) struct dat_copy copy = { 0 };

	if (dat_copy_init(&copy, trace, SYSTEM, err) < 0 ||
	    collect(trace, marks, timelines, err) < 0 ||
	    (marks->len && add_marks(&copy, marks, err) < 0) || dat_copy_finish(&copy, err) < 0)
		return error_result(err);
	return dat_copy_write_version6(&copy, out, err);
}
