/* The table of threads, and the events that create and name them. */
#include "analysis/model/slices.h"
#include "common/util/units.h"

enum {
	RECENT_SLOTS = 4096
};

struct threads {
	GPtrArray *all;
	GHashTable *by_listing; /* by the trace's struct listed_thread */
	GHashTable *by_tid;     /* those that the trace does not list */
	GHashTable *namesakes;  /* by pid and tid: those whose tid is taken in another process */
	struct thread_record *recent[RECENT_SLOTS]; /* of those that model_thread() found */
};

static void record_free(void *data)
{
	struct thread_record *record = data;

	g_free((char *)record->thread.name);
	g_free((char *)record->thread.process_name);
	g_free(record->schedule);
	g_free(record->fence_wait);
	slice_stack_free(record->slices);
	g_free(record);
}

struct threads *threads_new(void)
{
	struct threads *threads = g_new0(struct threads, 1);

	threads->all = g_ptr_array_new_with_free_func(record_free);
	threads->by_listing = g_hash_table_new(NULL, NULL);
	threads->by_tid = g_hash_table_new(NULL, NULL);
	threads->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return threads;
}

void threads_free(struct threads *threads)
{
	g_hash_table_unref(threads->namesakes);
	g_hash_table_unref(threads->by_tid);
	g_hash_table_unref(threads->by_listing);
	g_ptr_array_unref(threads->all);
	g_free(threads);
}

static struct thread_record *record_new(struct model *model, const struct listed_thread *listed)
{
	struct thread_record *record = g_new0(struct thread_record, 1);

	record->thread = (struct thread){
		.tid = listed->tid,
		.pid = listed->tgid,
		.ppid = listed->ppid,
		.index = model->threads->all->len,
		.name = g_strdup(listed->comm),
		.process = &record->thread,
		.process_name = *listed->cmdline ? g_strdup(listed->cmdline) : NULL,
		.created_ns =
			listed->born_ns >= trace_window(model->trace).from_ns ? listed->born_ns : 0,
		.reuses_tid = listed->earlier,
		.filtered_out = listed->filtered_out,
	};
	record->until_ns = listed->later ? listed->later->born_ns : UINT64_MAX;
	g_ptr_array_add(model->threads->all, record);
	return record;
}

static const struct listed_thread *listing_at(const struct model *model, int32_t tid,
					      uint64_t ts_ns)
{
	return tid ? trace_find_thread(model->trace, tid, ts_ns) : NULL;
}

static struct thread_record *find_record(const struct model *model, int32_t tid, uint64_t ts_ns)
{
	const struct listed_thread *listed = listing_at(model, tid, ts_ns);

	return listed ? g_hash_table_lookup(model->threads->by_listing, listed)
		      : g_hash_table_lookup(model->threads->by_tid, GINT_TO_POINTER(tid));
}

static struct thread_record *add_record(struct model *model, int32_t tid, uint64_t ts_ns)
{
	const struct listed_thread *listed = listing_at(model, tid, ts_ns);
	const struct listed_thread unlisted = { tid, .comm = tid ? "" : "<idle>", .cmdline = "",
						.filtered_out = model->info->pid_filtered };
	struct thread_record *record = record_new(model, listed ?: &unlisted);

	if (listed)
		g_hash_table_insert(model->threads->by_listing, (void *)listed, record);
	else
		g_hash_table_insert(model->threads->by_tid, GINT_TO_POINTER(tid), record);
	return record;
}

/* Ties it to its process. No pid is reused while it has a thread, so any time in its life does. */
static void announce(struct model *model, struct thread_record *record, uint64_t ts_ns)
{
	const int32_t pid = record->thread.pid;
	struct thread_record *process =
		pid > 0 && pid != record->thread.tid ? find_record(model, pid, ts_ns) : record;

	if (!process) {
		process = add_record(model, pid, ts_ns);
		process->thread.pid = process->thread.pid ?: pid;
		EMIT(model, thread, &process->thread);
	}
	record->thread.process = &process->thread;
	EMIT(model, thread, &record->thread);
}

static __attribute__((noinline)) struct thread_record *record_at(struct model *model, int32_t tid,
								 uint64_t ts_ns)
{
	struct thread_record *record = find_record(model, tid, ts_ns);

	if (!record) {
		record = add_record(model, tid, ts_ns);
		announce(model, record, MAX(ts_ns, record->thread.created_ns));
	}
	return record;
}

struct thread_record *model_thread(struct model *model, int32_t tid)
{
	struct thread_record **recent = &model->threads->recent[(uint32_t)tid % RECENT_SLOTS];

	if (!*recent || (*recent)->thread.tid != tid || (*recent)->until_ns <= model->now_ns)
		*recent = record_at(model, tid, model->now_ns);
	return *recent;
}

struct thread_record *model_thread_in_process(struct model *model, int32_t tid, int32_t pid)
{
	struct thread_record *record = tid ? model_thread(model, tid) : NULL;
	const struct listed_thread unlisted = { tid, pid, .comm = "", .cmdline = "" }, *listed;
	struct name key;

	if (record) {
		thread_suggest_pid(model, record, pid);
		if (record->thread.pid == pid || pid <= 0)
			return record;
	}
	key = name_format("%d/%d", pid, tid);
	record = g_hash_table_lookup(model->threads->namesakes, key.text);
	if (record)
		return record;

	listed = trace_find_thread_in_process(model->trace, tid, pid);
	record = record_new(model, listed ?: &unlisted);
	g_hash_table_insert(model->threads->namesakes, g_strdup(key.text), record);
	announce(model, record, model->now_ns);
	return record;
}

struct thread_record *model_interrupts(struct model *model, uint32_t cpu)
{
	const struct name name = name_format("<interrupts on CPU %u>", cpu);
	const struct listed_thread unlisted = { .comm = name.text, .cmdline = "" };
	struct thread_record *record = g_hash_table_lookup(model->threads->namesakes, name.text);

	if (record)
		return record;
	record = record_new(model, &unlisted);
	record->thread.process = &model_thread(model, 0)->thread;
	g_hash_table_insert(model->threads->namesakes, g_strdup(name.text), record);
	EMIT(model, thread, &record->thread);
	return record;
}

bool thread_is_superseded(const struct model *model, const struct thread *thread)
{
	return model_record_at(model, thread->index)->until_ns <= model->now_ns;
}

void thread_set_name(struct model *model, struct thread_record *record, struct span name)
{
	if (record->thread.tid == 0 || name.length == 0 || span_is(name, record->thread.name))
		return;
	g_free((char *)record->thread.name);
	record->thread.name = g_strndup(name.data, name.length);
	EMIT(model, thread, &record->thread);
}

void thread_suggest_pid(struct model *model, struct thread_record *record, int32_t pid)
{
	if (record->thread.pid || record->thread.tid == 0 || pid <= 0)
		return;
	record->thread.pid = pid;
	announce(model, record, model->now_ns);
}

size_t model_thread_count(const struct model *model)
{
	return model->threads->all->len;
}

struct thread_record *model_record_at(const struct model *model, size_t index)
{
	return model->threads->all->pdata[index];
}

const struct thread *model_thread_at(const struct model *model, size_t index)
{
	return &model_record_at(model, index)->thread;
}

const struct thread *model_find_thread_at(const struct model *model, int32_t tid, uint64_t ts_ns)
{
	struct thread_record *record = find_record(model, tid, ts_ns);

	return record ? &record->thread : NULL;
}

const struct thread *model_find_thread(const struct model *model, int32_t tid)
{
	return model_find_thread_at(model, tid, model->now_ns);
}

const struct thread *model_add_thread_at(struct model *model, int32_t tid, uint64_t ts_ns)
{
	return &record_at(model, tid, ts_ns)->thread;
}

enum {
	TID,
	COMM,
	START,
	PID,
};

static void on_new_task(struct model *model, const struct input *in)
{
	/* The daemon times a birth apart from this event, and text rounds to microseconds. */
	struct thread_record *child =
		record_at(model, input_int(in, TID), model->now_ns + NS_PER_US);

	if (!child->thread.tid)
		return;
	child->thread.created_ns = model->now_ns;
	child->thread.has_birth_event = true;
}

static void on_rename(struct model *model, const struct input *in)
{
	const int32_t tid = input_has(in, TID) ? input_int(in, TID) : in->event->tid;

	thread_set_name(model, model_thread(model, tid), input_string(in, COMM));
}

/* The reader has the details. This only brings in a thread that no other event mentions. */
static void on_listed_thread(struct model *model, const struct input *in)
{
	const uint64_t born_ns = input_uint(in, START) + model->info->offset_ns;
	const uint64_t ts_ns = input_uint(in, START) ? MAX(born_ns, model->now_ns) : model->now_ns;

	if (ts_ns < trace_window(model->trace).to_ns)
		record_at(model, input_int(in, TID), ts_ns);
}

static void on_sample(struct model *model, const struct input *in)
{
	thread_suggest_pid(model, model_thread(model, in->event->tid), input_int(in, PID));
}

const struct handler thread_handlers[] = {
	{ RINGTAP_FULL_NAME(RINGTAP_SAMPLE), on_sample, .fields = { [PID] = "tgid" } },
	{ RINGTAP_FULL_NAME(RINGTAP_TASK), on_listed_thread,
	  .fields = { [TID] = "tid", [START] = "start_ns" } },
	{ "task_newtask", on_new_task, .fields = { "pid" } },
	{ "task_rename", on_rename, .fields = { "pid", "newcomm" } },
	{},
};
