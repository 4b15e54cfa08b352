/* The states of a capture, and the manifest that keeps them. */
#include <assert.h>

#include "daemon/capture/capture.h"
#include "daemon/capture/folder.h"
#include "daemon/sources/ring_drain.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

#define TO(state) (1U << CAPTURE_##state)

/* A new capture is starting, and a save is made saved. Any may be found to be damaged. */
static const unsigned int successors[CAPTURE_DAMAGED + 1] = {
	[CAPTURE_STARTING] = TO(STARTING) | TO(RUNNING) | TO(STOPPED),
	/* A later daemon adopts these two, or finds their instances gone. */
	[CAPTURE_RUNNING] = TO(STOPPING) | TO(RUNNING) | TO(STOPPED),
	[CAPTURE_STOPPING] = TO(STOPPED) | TO(RUNNING),
	[CAPTURE_STOPPED] = TO(STARTING),
};

struct writing {
	const char *text;
	int dir;
};

static int store_text(void *context, struct error *err)
{
	const struct writing *writing = context;

	return manifest_store(writing->text, writing->dir, err);
}

int capture_write_manifest(const struct capture *capture, struct error *err)
{
	CLEANUP(closep) int dir = directory_open(capture_parent_dir(capture), capture->name);
	CLEANUP(freep) char *text = NULL;

	if (capture->manifest.state == CAPTURE_DAMAGED)
		return 0;
	if (dir < 0)
		return error_errno(err, "opening the capture's directory");
	text = manifest_format(&capture->manifest, err);
	if (!text)
		return error_result(err);
	if (!capture->is_on_disk)
		return manifest_store(text, dir, err);
	return ring_drains_serve_while(store_text, &(struct writing){ text, dir }, err);
}

void capture_try_writing_manifest(const struct capture *capture)
{
	struct error err;

	if (capture_write_manifest(capture, &err) < 0)
		log_warning("capture %s: %s", capture->name, err.message);
}

int capture_enter(struct capture *capture, enum capture_state state, struct error *err)
{
	const enum capture_state before = TAKE_VALUE(capture->manifest.state, state);

	assert(state == CAPTURE_DAMAGED || successors[before] & 1U << state);
	if (!err) {
		capture_try_writing_manifest(capture);
	} else if (capture_write_manifest(capture, err) < 0) {
		capture->manifest.state = before;
		return error_result(err);
	}
	return 0;
}

void capture_give_up(struct capture *capture, const struct error *cause)
{
	CLEANUP(closep) int dir = directory_open(capture_parent_dir(capture), capture->name);
	struct contents *contents = &capture->manifest.contents;

	log_warning("capture %s is damaged: %s", capture->name, cause->message);
	capture_enter(capture, CAPTURE_DAMAGED, NULL);
	reason_set(capture->manifest.reason, "", cause->message);
	string_list_clear(&contents->gaps);
	contents->tally = (struct tally){ 0 };
	contents->held_ms = 0;
	contents->held_bytes = folder_bytes(dir);
	registry_retire_store(capture->registry, capture);
	capture_apply_limits(capture);
}
