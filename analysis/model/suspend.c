/* The time from freezing every program for a suspend until they are thawed. */
#include "analysis/model/internal.h"

void suspend_end(struct model *model)
{
	struct slice *slice = &model->suspend;

	if (!slice->thread)
		return;
	EMIT(model, suspend, slice);
	EMIT(model, slice, slice);
	slice->thread = NULL;
}

static void on_step(struct model *model, const struct input *in)
{
	const struct name action = input_name(in, 0);
	struct slice *slice = &model->suspend;

	/* Programs still run during these, and a suspend that fails there has no end. */
	if (strcmp(action.text, "suspend_enter") == 0 ||
	    strcmp(action.text, "sync_filesystems") == 0)
		return;
	if (!slice->thread)
		*slice = (struct slice){ .start_ns = model->now_ns,
					 .kind = SLICE_ASYNC,
					 .thread = &model_thread(model, in->event->tid)->thread,
					 .category = "power",
					 .name = "suspend",
					 .id = "0",
					 .track = "Suspend",
					 .origin = ORIGIN_EVENT };
	slice->end_ns = model->now_ns;
	slice->unfinished = strcmp(action.text, "thaw_processes") != 0 || input_uint(in, 1);
	if (!slice->unfinished)
		suspend_end(model);
}

const struct handler suspend_handlers[] = {
	{ "suspend_resume", on_step, .fields = { "action", "start" } },
	{},
};
