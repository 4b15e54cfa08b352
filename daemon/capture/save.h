/* Copies the surroundings of a hit into a capture of its own, on disk and off the event loop. */
#pragma once

#include "daemon/capture/capture.h"

/*
 * Saves what the capture has of `wanted`, for the hit in its trigger state. When that is done, or
 * has failed, the capture is armed again. It may be released meanwhile.
 */
void save_start(struct capture *capture, struct interval wanted);
/* Logs it, once for a run of failures, and keeps it for the capture's status. */
void save_report_failure(struct capture *capture, const struct error *err);
/* Waits for all saves. */
void saves_finish(struct registry *registry);

/* Makes an empty directory on the disk, named after `stem` and the time, and returns it open. */
int save_make_directory(struct registry *registry, const char *stem, uint32_t uid,
			char name[CAPTURE_NAME_SIZE], struct error *err);
/* Reads a save's store back, so that its status is what a fetch of it will say. For any thread. */
int save_measure(struct manifest *manifest, int dir, struct error *err);
/* Later than every other save, even after the wall clock was set back. */
uint64_t save_next_time_ms(const struct registry *registry);
