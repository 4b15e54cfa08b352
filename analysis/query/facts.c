/* The rest of the model as nodes, so that a selector which names its category can reach it. */
#include <math.h>

#include "analysis/model/args.h"
#include "analysis/query/forest.h"

static struct node span_node(const char *category, const char *name, const struct thread *thread,
			     uint64_t start_ns, uint64_t end_ns)
{
	return (struct node){ start_ns, end_ns, thread, category, .name = name };
}

static struct node instant_node(const char *category, const char *name, const struct thread *thread,
				uint64_t ts_ns)
{
	return span_node(category, name, thread, ts_ns, ts_ns);
}

static struct json_object *args_with(const char *key, uint64_t value)
{
	struct json_object *args = json_object_new_object();

	json_set_uint(args, key, value);
	return args;
}

static void set_waker(struct json_object *args, const struct thread *waker, bool by_interrupt)
{
	if (by_interrupt)
		json_set_bool(args, "interrupt", true);
	else if (waker)
		json_set_int(args, "waker", waker->tid);
}

static void on_state(void *forest, const struct state_span *span)
{
	if (!forest_takes(forest, span->start_ns, span->end_ns))
		return;

	struct json_object *args = args_with("cpu", span->cpu);

	set_waker(args, span->waker, span->woken_by_interrupt);
	if (span->preemptor)
		json_set_int(args, "preemptor", span->preemptor->tid);
	forest_add(forest,
		   span_node("state", thread_state_name(span->state), span->thread, span->start_ns,
			     span->end_ns),
		   args);
}

static void on_cpu_span(void *forest, const struct cpu_span *span)
{
	if (!forest_takes(forest, span->start_ns, span->end_ns))
		return;

	struct json_object *args = args_with("cpu", span->cpu);
	struct node node = span_node("cpu", "run", span->thread, span->start_ns, span->end_ns);

	json_set_int(args, "priority", span->priority);
	node.unfinished = span->end_state == THREAD_RUNNING;
	if (!node.unfinished)
		json_set_text(args, "end_state", thread_state_name(span->end_state));
	forest_add(forest, node, args);
}

static void on_filtered_span(void *forest, const struct filtered_span *span)
{
	forest_add(forest, span_node("cpu", "unknown", NULL, span->start_ns, span->end_ns),
		   args_with("cpu", span->cpu));
}

static void on_wakeup(void *forest, const struct wakeup *wakeup)
{
	if (!forest_takes(forest, wakeup->ts_ns, wakeup->ts_ns))
		return;

	struct json_object *args = args_with("cpu", wakeup->target_cpu);

	set_waker(args, wakeup->waker, wakeup->by_interrupt);
	forest_add(forest, instant_node("cpu", "wakeup", wakeup->thread, wakeup->ts_ns), args);
}

static void on_idle(void *forest, const struct cpu_idle *idle)
{
	if (!forest_takes(forest, idle->ts_ns, idle->ts_ns))
		return;

	const bool enters = idle->state != CPU_IDLE_EXIT;
	struct json_object *args = args_with("cpu", idle->cpu);

	if (enters)
		json_set_int(args, "state", idle->state);
	forest_add(forest, instant_node("cpu", enters ? "idle_in" : "idle_out", NULL, idle->ts_ns),
		   args);
}

static void add_frequency(struct forest *forest, const char *unit,
			  const struct frequency *frequency)
{
	struct json_object *args = args_with(unit, frequency->unit);

	json_set_uint(args, "khz", frequency->khz);
	forest_add(forest, instant_node("frequency", unit, NULL, frequency->ts_ns), args);
}

static void on_cpu_frequency(void *forest, const struct frequency *frequency)
{
	add_frequency(forest, "cpu", frequency);
}

static void on_gpu_frequency(void *forest, const struct frequency *frequency)
{
	add_frequency(forest, "gpu", frequency);
}

static void on_counter(void *forest, const struct counter *counter)
{
	if (!forest_takes(forest, counter->ts_ns, counter->ts_ns))
		return;

	struct json_object *args = json_object_new_object();

	if (fabs(counter->value) < 0x1p63 && counter->value == trunc(counter->value))
		json_set_int(args, "value", (int64_t)counter->value);
	else
		json_set(args, "value", json_number(counter->value, 9));
	if (*counter->unit)
		json_set_text(args, "unit", counter->unit);
	forest_add(forest, instant_node("counter", counter->name, counter->thread, counter->ts_ns),
		   args);
}

static void on_vblank(void *forest, const struct vblank *vblank)
{
	struct json_object *args = args_with("crtc", vblank->crtc);

	json_set_uint(args, "seq", vblank->sequence);
	json_set_bool(args, "precise", vblank->precise);
	forest_add(forest, instant_node("display", "vblank", NULL, vblank->ts_ns), args);
}

static void on_flip(void *forest, const struct flip *flip)
{
	struct json_object *args = args_with("crtc", flip->crtc);

	json_set_uint(args, "seq", flip->sequence);
	json_set_text(args, "event", flip->event);
	forest_add(forest, instant_node("display", "flip", NULL, flip->ts_ns), args);
}

static struct json_object *fence_args(const struct fence *fence)
{
	struct json_object *args = args_with("context", fence->context);

	json_set_uint(args, "seqno", fence->seqno);
	json_set_text(args, "driver", fence->driver);
	json_set_text(args, "timeline", fence->timeline);
	return args;
}

static void on_fence_signal(void *forest, const struct fence_signal *signal)
{
	forest_add(forest, instant_node("fence", "signal", signal->thread, signal->ts_ns),
		   fence_args(&signal->fence));
}

static void on_fence_wait(void *forest, const struct fence_wait *wait)
{
	struct node node = span_node("fence", "wait", wait->thread, wait->start_ns, wait->end_ns);

	node.unfinished = wait->unfinished;
	forest_add(forest, node, fence_args(&wait->fence));
}

static void on_loss(void *forest, const struct loss *loss)
{
	forest_add(forest, span_node("loss", loss->source, NULL, loss->start_ns, loss->end_ns),
		   loss_args(loss));
}

static const struct {
	const char *category;
	struct model_sink sink;
} facts[] = {
	{ "state", { .state_span = on_state } },
	{ "cpu",
	  { .cpu_span = on_cpu_span,
	    .filtered_span = on_filtered_span,
	    .wakeup = on_wakeup,
	    .cpu_idle = on_idle } },
	{ "frequency", { .cpu_frequency = on_cpu_frequency, .gpu_frequency = on_gpu_frequency } },
	{ "counter", { .counter = on_counter } },
	{ "display", { .vblank = on_vblank, .flip = on_flip } },
	{ "fence", { .fence_signal = on_fence_signal, .fence_wait = on_fence_wait } },
	{ "loss", { .loss = on_loss } },
};

struct model_sink facts_sink(struct forest *forest, const char *category)
{
	struct model_sink sink = {};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (strcmp(facts[i].category, category) == 0)
			sink = facts[i].sink;
	sink.context = forest;
	return sink;
}
