/* The table of threads, and the events that create and name them. */
#include <sched.h>

#include "analysis/model/slices.h"

enum {
	RECENT_SLOTS = 4096
};

struct threads {
	GPtrArray *all;
	GHashTable *by_tid;
	GHashTable *namesakes; /* by pid and tid: those whose tid is taken in another process */
	struct thread_record *recent[RECENT_SLOTS]; /* a cache of by_tid */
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
	threads->by_tid = g_hash_table_new(NULL, NULL);
	threads->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return threads;
}

void threads_free(struct threads *threads)
{
	g_hash_table_unref(threads->namesakes);
	g_hash_table_unref(threads->by_tid);
	g_ptr_array_unref(threads->all);
	g_free(threads);
}

static struct thread_record *record_new(struct threads *threads, const struct task *task)
{
	struct thread_record *record = g_new0(struct thread_record, 1);

	record->thread = (struct thread){
		.tid = task->tid,
		.pid = task->tgid,
		.ppid = task->ppid,
		.index = threads->all->len,
		.name = g_strdup(task->comm),
		.process_name = *task->cmdline ? g_strdup(task->cmdline) : NULL,
	};
	g_ptr_array_add(threads->all, record);
	return record;
}

/* Makes a record for the thread's process too, so that consumers can find its name. */
static void announce(struct model *model, struct thread_record *record)
{
	int32_t pid = record->thread.pid;

	EMIT(model, thread, &record->thread);
	if (pid > 0 && !model_find_thread(model, pid)) {
		const struct task *task = trace_find_task(model->trace, pid);
		struct thread_record *process =
			record_new(model->threads, task ?: &(struct task){ pid, pid, 0, "", "" });

		process->thread.pid = process->thread.pid ?: pid;
		g_hash_table_insert(model->threads->by_tid, GINT_TO_POINTER(pid), process);
		EMIT(model, thread, &process->thread);
	}
}

struct thread_record *model_thread(struct model *model, int32_t tid)
{
	struct threads *threads = model->threads;
	struct thread_record **recent = &threads->recent[(uint32_t)tid % RECENT_SLOTS];
	struct thread_record *record = *recent;

	if (record && record->thread.tid == tid)
		return record;
	record = g_hash_table_lookup(threads->by_tid, GINT_TO_POINTER(tid));
	if (!record) {
		const struct task *task = tid ? trace_find_task(model->trace, tid) : NULL;

		record = record_new(threads,
				    task ?: &(struct task){ tid, 0, 0, tid ? "" : "<idle>", "" });
		g_hash_table_insert(threads->by_tid, GINT_TO_POINTER(tid), record);
		announce(model, record);
	}
	return *recent = record;
}

struct thread_record *model_thread_in_process(struct model *model, int32_t tid, int32_t pid)
{
	struct thread_record *record = tid ? model_thread(model, tid) : NULL;
	const struct task *task;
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

	task = trace_find_task(model->trace, tid);
	if (!task || task->tgid != pid)
		task = NULL;
	record = record_new(model->threads, task ?: &(struct task){ tid, pid, 0, "", "" });
	g_hash_table_insert(model->threads->namesakes, g_strdup(key.text), record);
	announce(model, record);
	return record;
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
	announce(model, record);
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

const struct thread *model_find_thread(const struct model *model, int32_t tid)
{
	struct thread_record *record =
		g_hash_table_lookup(model->threads->by_tid, GINT_TO_POINTER(tid));

	return record ? &record->thread : NULL;
}

enum {
	TID,
	COMM,
	CLONE_FLAGS,
};

static void on_new_task(struct model *model, const struct input *in)
{
	struct thread_record *parent = model_thread(model, in->event->tid);
	struct thread_record *child = model_thread(model, input_int(in, TID));

	if (child->thread.tid == 0)
		return;
	if (child->exited)
		g_clear_pointer((char **)&child->thread.process_name, g_free);
	child->exited = false;
	child->thread.created_ns = in->event->ts_ns;
	if (input_uint(in, CLONE_FLAGS) & CLONE_THREAD) {
		child->thread.pid = parent->thread.pid ?: child->thread.pid;
	} else {
		child->thread.pid = child->thread.tid;
		child->thread.ppid = thread_pid(&parent->thread);
	}
	if (!*child->thread.name)
		thread_set_name(model, child, input_string(in, COMM));
	announce(model, child);
}

static void on_rename(struct model *model, const struct input *in)
{
	thread_set_name(model, model_thread(model, input_int(in, TID)), input_string(in, COMM));
}

/* Whoever has called execve() leads a process. */
static void on_exec(struct model *model, const struct input *in)
{
	struct thread_record *record = model_thread(model, input_int(in, TID));

	thread_suggest_pid(model, record, record->thread.tid);
}

/* The reader has the details. This only brings in a thread that no other event mentions. */
static void on_listed_task(struct model *model, const struct input *in)
{
	model_thread(model, input_int(in, TID));
}

const struct handler thread_handlers[] = {
	{ "ringtap:task", on_listed_task, .fields = { "tid" } },
	{ "task_newtask", on_new_task, .fields = { "pid", "comm", "clone_flags" } },
	{ "task_rename", on_rename, .fields = { "pid", "newcomm" } },
	{ "sched_process_exec", on_exec, .fields = { "pid" } },
	{},
};
