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
