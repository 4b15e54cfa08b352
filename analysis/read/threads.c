/* The trace's table of threads. The holders of one tid form a list, in order of birth. */
#include "analysis/read/cursor.h"

static struct listed_thread *append(struct trace *trace, int32_t tid)
{
	struct listed_thread *thread;

	if (trace->threads->len >= LIMIT_THREADS)
		return NULL;
	thread = g_new(struct listed_thread, 1);
	*thread = (struct listed_thread){
		.tid = tid, .comm = "", .cmdline = "", .index = trace->threads->len
	};
	g_ptr_array_add(trace->threads, thread);
	return thread;
}

static struct listed_thread *append_holder(struct trace *trace, int32_t tid)
{
	struct listed_thread *thread = append(trace, tid);

	if (thread)
		g_hash_table_insert(trace->threads_by_tid, GINT_TO_POINTER(tid), thread);
	return thread;
}

/* Searches from the holder that was found last, so a walk in order of time takes few steps. */
static struct listed_thread *find(const struct trace *trace, int32_t tid, uint64_t ts_ns)
{
	struct listed_thread *const last =
		g_hash_table_lookup(trace->threads_by_tid, GINT_TO_POINTER(tid));
	struct listed_thread *thread = last;

	while (thread && thread->earlier && ts_ns < thread->born_ns)
		thread = thread->earlier;
	while (thread && thread->later && ts_ns >= thread->later->born_ns)
		thread = thread->later;
	if (thread != last)
		g_hash_table_insert(trace->threads_by_tid, GINT_TO_POINTER(tid), thread);
	return thread;
}

const struct listed_thread *trace_find_thread(const struct trace *trace, int32_t tid,
					      uint64_t ts_ns)
{
	return find(trace, tid, ts_ns);
}

struct listed_thread *trace_add_thread(struct trace *trace, int32_t tid, uint64_t ts_ns)
{
	return find(trace, tid, ts_ns) ?: append_holder(trace, tid);
}

static struct listed_thread *insert(struct trace *trace, int32_t tid, uint64_t born_ns,
				    struct listed_thread *earlier, struct listed_thread *later)
{
	struct listed_thread *thread = append(trace, tid);

	if (!thread)
		return earlier ?: later;
	thread->born_ns = born_ns;
	thread->earlier = earlier;
	thread->later = later;
	if (earlier)
		earlier->later = thread;
	if (later)
		later->earlier = thread;
	return thread;
}

struct listed_thread *trace_add_successor(struct trace *trace, struct listed_thread *holder,
					  uint64_t born_ns)
{
	if (born_ns <= holder->born_ns || (holder->later && born_ns >= holder->later->born_ns))
		return holder;
	return insert(trace, holder->tid, born_ns, holder, holder->later);
}

struct listed_thread *trace_add_predecessor(struct trace *trace, struct listed_thread *first)
{
	return insert(trace, first->tid, 0, NULL, first);
}

static guint hash_ids(const void *pointer)
{
	const struct listed_thread *thread = pointer;

	return (guint)thread->tid * 65599 + (guint)thread->tgid;
}

static gboolean has_same_ids(const void *a, const void *b)
{
	const struct listed_thread *left = a, *right = b;

	return left->tid == right->tid && left->tgid == right->tgid;
}

const struct listed_thread *trace_find_thread_in_process(const struct trace *trace, int32_t tid,
							 int32_t pid)
{
	const struct listed_thread *thread = find(trace, tid, 0), key = { tid, .tgid = pid };

	if (thread && thread->tgid == pid)
		return thread;
	return trace->namesakes ? g_hash_table_lookup(trace->namesakes, &key) : NULL;
}

struct listed_thread *trace_add_thread_in_process(struct trace *trace, int32_t tid, int32_t pid)
{
	struct listed_thread *thread = trace_add_thread(trace, tid, 0);

	if (thread && !thread->tgid && tid)
		thread->tgid = pid;
	thread = (struct listed_thread *)trace_find_thread_in_process(trace, tid, pid);
	if (thread || !(thread = append(trace, tid)))
		return thread;
	thread->tgid = pid;
	if (!trace->namesakes)
		trace->namesakes = g_hash_table_new(hash_ids, has_same_ids);
	g_hash_table_add(trace->namesakes, thread);
	return thread;
}

uint32_t trace_thread_count(const struct trace *trace)
{
	return trace->threads->len;
}

const struct listed_thread *trace_thread_at(const struct trace *trace, uint32_t index)
{
	return trace->threads->pdata[index];
}

static int64_t integer(const struct event *event, const char *name)
{
	return event_int(event, event_type_field(event->type, name));
}

static const char *string(struct trace *trace, const struct event *event, const char *name,
			  const char *otherwise)
{
	const struct span text = event_string(event, event_type_field(event->type, name));

	return text.length ? trace_intern(trace, text) : otherwise;
}

void trace_note_task_event(struct trace *trace, const struct event *event)
{
	const uint64_t start_ns = integer(event, "start_ns");
	const uint64_t born_ns = start_ns ? start_ns + trace->info.offset_ns : 0;
	struct listed_thread *thread =
		trace_add_thread(trace, (int32_t)integer(event, "tid"), born_ns);

	/* Without any birth it may be from a store that kept only each tid's last holder. */
	trace->lifetimes_stated |= born_ns > 0;
	if (!thread)
		return;
	if (thread->stated)
		thread = trace_add_successor(trace, thread, born_ns);
	else
		thread->born_ns = born_ns;
	thread->stated = true;
	thread->tgid = (int32_t)integer(event, "tgid") ?: thread->tgid;
	thread->ppid = (int32_t)integer(event, "ppid");
	/* The header's tables describe only a tid's last holder. */
	thread->comm = string(trace, event, "comm", start_ns ? "" : thread->comm);
	thread->cmdline = string(trace, event, "cmdline", "");
}
