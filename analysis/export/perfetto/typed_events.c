#include "analysis/export/perfetto/typed_events.h"

#include <string.h>

#include "common/util/macros.h"

#define FENCE "context $driver seqno $timeline"
#define TIMECODE                                                                                   \
	"timecode_flags timecode_frames timecode_hours timecode_minutes timecode_seconds "         \
	"timecode_type timecode_userbits0 timecode_userbits1 timecode_userbits2 "                  \
	"timecode_userbits3"
#define V4L2 "bytesused field flags index minor sequence " TIMECODE " timestamp type"
#define VB2 "field flags minor sequence " TIMECODE " timestamp"

/*
 * sched_switch is in switches.c. GPU jobs are left out: the model's tracks cover every driver, and
 * Perfetto's would repeat them.
 */
static const struct typed_event typed_events[] = {
	{ "cpu_frequency", 11, "state cpu_id" },
	{ "cpu_frequency_limits", 12, "min_freq max_freq cpu_id" },
	{ "cpu_idle", 13, "state cpu_id" },
	{ "clock_set_rate", 16, "$name state cpu_id" },
	{ "sched_blocked_reason", 18, "pid &caller io_wait" },
	{ "sched_waking", 20, "$comm pid prio success target_cpu" },
	{ "softirq_entry", 24, "vec" },
	{ "softirq_exit", 25, "vec" },
	{ "irq_handler_entry", 36, "irq $name" },
	{ "irq_handler_exit", 37, "irq ret" },
	{ "workqueue_execute_end", 57, "work" },
	{ "workqueue_execute_start", 58, "work &function" },
	{ "suspend_resume", 113, "$action val start" },
	{ "task_newtask", 235, "pid $comm clone_flags oom_score_adj" },
	{ "task_rename", 236, "pid $oldcomm $newcomm oom_score_adj" },
	{ "sched_process_free", 240, "$comm pid prio" },
	{ "gpu_mem_total", 340, "gpu_id pid size" },
	{ "thermal_temperature", 341, "id temp temp_prev $thermal_zone" },
	{ "cdev_update", 342, "target $type" },
	{ "drm_vblank_event", 409, "crtc high_prec seq time" },
	{ "drm_vblank_event_delivered", 410, "crtc file seq" },
	{ "dma_fence_init", 414, FENCE },
	{ "dma_fence_emit", 415, FENCE },
	{ "dma_fence_signaled", 416, FENCE },
	{ "dma_fence_wait_start", 417, FENCE },
	{ "dma_fence_wait_end", 418, FENCE },
	{ "v4l2_qbuf", 422, V4L2 },
	{ "v4l2_dqbuf", 423, V4L2 },
	{ "vb2_v4l2_buf_queue", 424, VB2 },
	{ "vb2_v4l2_buf_done", 425, VB2 },
	{ "vb2_v4l2_qbuf", 426, VB2 },
	{ "vb2_v4l2_dqbuf", 427, VB2 },
};

const struct typed_event *typed_event_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(typed_events); i++)
		if (strcmp(typed_events[i].name, name) == 0)
			return &typed_events[i];
	return NULL;
}
