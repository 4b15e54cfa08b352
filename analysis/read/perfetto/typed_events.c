#include "analysis/read/perfetto/typed_events.h"

#include "analysis/read/event.h"
#include "analysis/read/perfetto/schema.h"

#define TIMECODE                                                                                   \
	"#timecode_flags #timecode_frames #timecode_hours #timecode_minutes #timecode_seconds "    \
	"#timecode_type #timecode_userbits0 #timecode_userbits1 #timecode_userbits2 "              \
	"#timecode_userbits3"
#define V4L2 "#bytesused #field #flags #index minor #sequence " TIMECODE " ~timestamp #type"
#define VB2 "#field #flags minor #sequence " TIMECODE " ~timestamp"
#define FENCE "#context $driver #seqno $timeline"
#define WAKEUP "$comm pid prio success target_cpu"
#define CLOCK "$name +state +cpu_id"
#define REQUEST "+dev +sector #nr_sector #bytes $rwbs $comm $cmd"
#define BLOCK_IO "+dev +sector #nr_sector #bytes #ioprio $rwbs $comm $cmd"
#define JOB "+entity +fence hw_job_count +id #job_count $name"
#define NEW_JOB "$name #job_count hw_job_count $dev +fence_context +fence_seqno +client_id"
#define VIRTIO "#ctx_id dev +fence_id #flags $name #num_free #seqno #type #vq"

/*
 * In order of kind. Markers and switches build tracks too, but the export has its own way with
 * those. Its tracks of GPU jobs cover every driver, and Perfetto's would repeat them.
 */
static const struct typed_event typed_events[] = {
	{ 3, "ftrace", "print", "_ $buf" },
	{ 4, "sched", "sched_switch",
	  "$prev_comm prev_pid prev_prio ~prev_state $next_comm next_pid next_prio" },
	{ 11, "power", "cpu_frequency", "#state #cpu_id", true },
	{ 12, "power", "cpu_frequency_limits", "#min_freq #max_freq #cpu_id", true },
	{ 13, "power", "cpu_idle", "#state #cpu_id", true },
	{ 14, "power", "clock_enable", CLOCK, true },
	{ 15, "power", "clock_disable", CLOCK, true },
	{ 16, "power", "clock_set_rate", CLOCK, true },
	{ 17, "sched", "sched_wakeup", WAKEUP },
	{ 18, "sched", "sched_blocked_reason", "pid &caller #io_wait", true },
	{ 19, "sched", "sched_cpu_hotplug", "affected_cpu error status" },
	{ 20, "sched", "sched_waking", WAKEUP, true },
	{ 21, "ipi", "ipi_entry", "$reason" },
	{ 22, "ipi", "ipi_exit", "$reason" },
	{ 23, "ipi", "ipi_raise", "#target_cpus $reason" },
	{ 24, "irq", "softirq_entry", "#vec", true },
	{ 25, "irq", "softirq_exit", "#vec", true },
	{ 26, "irq", "softirq_raise", "#vec" },
	{ 35, "lowmemorykiller", "lowmemory_kill",
	  "$comm pid ~pagecache_size ~pagecache_limit ~free" },
	{ 36, "irq", "irq_handler_entry", "irq $name", true },
	{ 37, "irq", "irq_handler_exit", "irq ret", true },
	{ 38, "sync", "sync_pt", "$timeline $value" },
	{ 39, "sync", "sync_timeline", "$name $value" },
	{ 40, "sync", "sync_wait", "$name status #begin" },
	{ 41, "ext4", "ext4_da_write_begin", "+dev +ino ~pos #len #flags" },
	{ 42, "ext4", "ext4_da_write_end", "+dev +ino ~pos #len #copied" },
	{ 43, "ext4", "ext4_sync_file_enter", "+dev +ino +parent datasync" },
	{ 44, "ext4", "ext4_sync_file_exit", "+dev +ino ret" },
	{ 45, "block", "block_rq_issue", REQUEST },
	{ 46, "vmscan", "mm_vmscan_direct_reclaim_begin", "order may_writepage #gfp_flags" },
	{ 47, "vmscan", "mm_vmscan_direct_reclaim_end", "+nr_reclaimed" },
	{ 48, "vmscan", "mm_vmscan_kswapd_wake", "nid order zid" },
	{ 49, "vmscan", "mm_vmscan_kswapd_sleep", "nid" },
	{ 50, "binder", "binder_transaction",
	  "debug_id target_node to_proc to_thread reply #code #flags", true },
	{ 51, "binder", "binder_transaction_received", "debug_id", true },
	{ 52, "binder", "binder_set_priority", "proc thread #old_prio #new_prio #desired_prio" },
	{ 53, "binder", "binder_lock", "$tag", true },
	{ 54, "binder", "binder_locked", "$tag", true },
	{ 55, "binder", "binder_unlock", "$tag", true },
	{ 56, "workqueue", "workqueue_activate_work", "+work &function" },
	{ 57, "workqueue", "workqueue_execute_end", "+work &function", true },
	{ 58, "workqueue", "workqueue_execute_start", "+work &function", true },
	{ 59, "workqueue", "workqueue_queue_work", "+work &function _ req_cpu cpu $workqueue" },
	{ 80, "mdss", "tracing_mark_write", "pid $trace_name #trace_begin" },
	{ 97, "filemap", "mm_filemap_add_to_page_cache", "+pfn +i_ino +index +s_dev +page" },
	{ 98, "filemap", "mm_filemap_delete_from_page_cache", "+pfn +i_ino +index +s_dev +page" },
	{ 99, "compaction", "mm_compaction_begin",
	  "+zone_start +migrate_pfn +free_pfn +zone_end #sync" },
	{ 103, "compaction", "mm_compaction_end",
	  "+zone_start +migrate_pfn +free_pfn +zone_end #sync status" },
	{ 113, "power", "suspend_resume", "$action val #start", true },
	{ 114, "sched", "sched_wakeup_new", WAKEUP },
	{ 125, "block", "block_rq_complete", "+dev +sector #nr_sector errors $rwbs $cmd error" },
	{ 126, "block", "block_rq_insert", REQUEST },
	{ 235, "task", "task_newtask", "pid $comm +clone_flags oom_score_adj", true },
	{ 236, "task", "task_rename", "pid $oldcomm $newcomm oom_score_adj", true },
	{ 237, "sched", "sched_process_exec", "$filename pid old_pid" },
	{ 238, "sched", "sched_process_exit", "$comm pid tgid prio" },
	{ 239, "sched", "sched_process_fork", "$parent_comm parent_pid $child_comm child_pid" },
	{ 240, "sched", "sched_process_free", "$comm pid prio", true },
	{ 241, "sched", "sched_process_hang", "$comm pid" },
	{ 242, "sched", "sched_process_wait", "$comm pid prio" },
	{ 255, "f2fs", "f2fs_sync_file_enter",
	  "+dev +ino +pino #mode ~size #nlink +blocks #advise" },
	{ 256, "f2fs", "f2fs_sync_file_exit", "+dev +ino #need_cp datasync ret cp_reason" },
	{ 271, "f2fs", "f2fs_write_begin", "+dev +ino ~pos #len #flags" },
	{ 273, "f2fs", "f2fs_write_end", "+dev +ino ~pos #len #copied" },
	{ 313, "kmem", "rss_stat", "member ~size #curr #mm_id", true },
	{ 314, "kmem", "ion_heap_shrink", "$heap_name +len ~total_allocated" },
	{ 315, "kmem", "ion_heap_grow", "$heap_name +len ~total_allocated" },
	{ 316, "fence", "fence_init", FENCE },
	{ 317, "fence", "fence_destroy", FENCE },
	{ 318, "fence", "fence_enable_signal", FENCE },
	{ 319, "fence", "fence_signaled", FENCE },
	{ 320, "clk", "clk_enable", "$name" },
	{ 321, "clk", "clk_disable", "$name" },
	{ 322, "clk", "clk_set_rate", "$name +rate" },
	{ 323, "binder", "binder_transaction_alloc_buf",
	  "+data_size debug_id +offsets_size +extra_buffers_size", true },
	{ 324, "signal", "signal_deliver", "code +sa_flags sig" },
	{ 325, "signal", "signal_generate", "code $comm group pid result sig" },
	{ 326, "oom", "oom_score_adj_update", "$comm oom_score_adj pid" },
	{ 328, "mm_event", "mm_event_record", "#avg_lat #count #max_lat #type" },
	{ 329, "raw_syscalls", "sys_enter", "~id" },
	{ 330, "raw_syscalls", "sys_exit", "~id ~ret" },
	{ 332, "power", "gpu_frequency", "#gpu_id #state" },
	{ 333, "sde", "tracing_mark_write", "pid $trace_name #trace_type value #trace_begin" },
	{ 334, "oom", "mark_victim", "pid" },
	{ 335, "ion", "ion_stat", "#buffer_id ~len +total_allocated" },
	{ 340, "gpu_mem", "gpu_mem_total", "#gpu_id #pid +size", true },
	{ 341, "thermal", "thermal_temperature", "id temp temp_prev $thermal_zone", true },
	{ 342, "thermal", "cdev_update", "+target $type", true },
	{ 343, "cpuhp", "cpuhp_exit", "#cpu idx ret state" },
	{ 344, "cpuhp", "cpuhp_multi_enter", "#cpu &fun idx target" },
	{ 345, "cpuhp", "cpuhp_enter", "#cpu &fun idx target" },
	{ 348, "dpu", "tracing_mark_write", "pid $trace_name #trace_begin $name #type value" },
	{ 349, "g2d", "tracing_mark_write", "pid _ _ $name #type value" },
	{ 350, "mali", "tracing_mark_write", "$name pid #type value" },
	{ 351, "dmabuf_heap", "dma_heap_stat", "+inode ~len +total_allocated" },
	{ 353, "sched", "sched_pi_setprio", "$comm newprio oldprio pid" },
	{ 359, "synthetic", "rss_stat_throttled", "#curr member #mm_id ~size" },
	{ 360, "net", "netif_receive_skb", "#len $name +skbaddr" },
	{ 361, "net", "net_dev_xmit", "#len $name rc +skbaddr" },
	{ 404, "power", "wakeup_source_activate", "$name +state" },
	{ 405, "power", "wakeup_source_deactivate", "$name +state" },
	{ 408, "printk", "console", "$msg" },
	{ 409, "drm", "drm_vblank_event", "crtc #high_prec #seq ~time", true },
	{ 410, "drm", "drm_vblank_event_delivered", "crtc +file #seq", true },
	{ 411, "gpu_scheduler", "drm_sched_job", JOB },
	{ 412, "gpu_scheduler", "drm_run_job", JOB },
	{ 413, "gpu_scheduler", "drm_sched_process_job", "+fence" },
	{ 414, "dma_fence", "dma_fence_init", FENCE, true },
	{ 415, "dma_fence", "dma_fence_emit", FENCE, true },
	{ 416, "dma_fence", "dma_fence_signaled", FENCE, true },
	{ 417, "dma_fence", "dma_fence_wait_start", FENCE, true },
	{ 418, "dma_fence", "dma_fence_wait_end", FENCE, true },
	{ 422, "v4l2", "v4l2_qbuf", V4L2, true },
	{ 423, "v4l2", "v4l2_dqbuf", V4L2, true },
	{ 424, "v4l2", "vb2_v4l2_buf_queue", VB2, true },
	{ 425, "v4l2", "vb2_v4l2_buf_done", VB2, true },
	{ 426, "v4l2", "vb2_v4l2_qbuf", VB2, true },
	{ 427, "v4l2", "vb2_v4l2_dqbuf", VB2, true },
	{ 443, "vmscan", "mm_shrink_slab_start",
	  "+cache_items +delta #gfp_flags +lru_pgs ~nr_objects_to_shrink +pgs_scanned +shr &shrink "
	  "+total_scan nid priority" },
	{ 444, "vmscan", "mm_shrink_slab_end",
	  "~new_scan retval +shr &shrink ~total_scan ~unused_scan nid" },
	{ 468, "virtio_gpu", "virtio_gpu_cmd_queue", VIRTIO },
	{ 469, "virtio_gpu", "virtio_gpu_cmd_response", VIRTIO },
	{ 484, "samsung", "tracing_mark_write", "pid $trace_name #trace_begin #trace_type value" },
	{ 485, "binder", "binder_command", "#cmd", true },
	{ 486, "binder", "binder_return", "#cmd", true },
	{ 488, "power", "gpu_work_period",
	  "#gpu_id #uid +start_time_ns +end_time_ns +total_active_duration_ns" },
	{ 491, "sched", "sched_migrate_task", "$comm pid prio orig_cpu dest_cpu running #load" },
	{ 504, "power", "device_pm_callback_start", "$device $driver $parent $pm_ops event" },
	{ 505, "power", "device_pm_callback_end", "$device $driver error" },
	{ 509, "kgsl", "gpu_frequency", "#gpu_freq #gpu_id" },
	{ 534, "kgsl", "adreno_cmdbatch_queued", "#id #timestamp #queued #flags #prio" },
	{ 535, "kgsl", "adreno_cmdbatch_submitted",
	  "#id #timestamp ~inflight #flags +ticks +secs +usecs prio rb_id #rptr #wptr q_inflight "
	  "dispatch_queue" },
	{ 536, "kgsl", "adreno_cmdbatch_sync", "#id #timestamp +ticks prio" },
	{ 537, "kgsl", "adreno_cmdbatch_retired",
	  "#id #timestamp ~inflight #recovery #flags +start +retire prio rb_id #rptr #wptr "
	  "q_inflight +fault_recovery #dispatch_queue +submitted_to_rb +retired_on_gmu +active" },
	{ 541, "devfreq", "devfreq_frequency",
	  "$dev_name +freq +prev_freq +busy_time +total_time" },
	{ 546, "block", "block_io_start", BLOCK_IO },
	{ 547, "block", "block_io_done", BLOCK_IO },
	{ 549, "dpu", "disp_dpu_underrun", "id frames_pending vsync_count" },
	{ 550, "dpu", "disp_vblank_irq_enable", "id output_id enable" },
	{ 551, "timer", "hrtimer_start", "+hrtimer &function ~expires ~softexpires #mode" },
	{ 552, "timer", "hrtimer_cancel", "+hrtimer" },
	{ 553, "timer", "hrtimer_expire_entry", "+hrtimer ~now &function" },
	{ 554, "timer", "hrtimer_expire_exit", "+hrtimer" },
	{ 555, "timer", "timer_start",
	  "+timer &function +expires +now #deferrable #flags +bucket_expiry" },
	{ 556, "timer", "timer_cancel", "+timer" },
	{ 557, "timer", "timer_expire_entry", "+timer +now &function +baseclk" },
	{ 558, "timer", "timer_expire_exit", "+timer" },
	{ 591, "gpu_scheduler", "drm_sched_job_add_dep",
	  "+fence_context +fence_seqno +ctx +seqno" },
	{ 592, "gpu_scheduler", "drm_sched_job_done", "+fence_context +fence_seqno" },
	{ 593, "gpu_scheduler", "drm_sched_job_queue", NEW_JOB },
	{ 594, "gpu_scheduler", "drm_sched_job_run", NEW_JOB },
	{ 595, "gpu_scheduler", "drm_sched_job_unschedulable",
	  "+fence_context +fence_seqno +ctx +seqno" },
	{ 601, "power", "gpu_power_state", "old_state new_state" },
	{ 607, "vmscan", "mm_vmscan_memcg_reclaim_begin", "order may_writepage +gfp_flags" },
	{ 608, "vmscan", "mm_vmscan_memcg_reclaim_end", "+nr_reclaimed" },
};

#define VERDICT "present_type on_time_finish gpu_composition jank_type prediction_type"

static const struct typed_event timeline_events[] = {
	{ 1, FRAME_TIMELINE, "expected_display_frame", "_ ~token pid" },
	{ 2, FRAME_TIMELINE, "actual_display_frame",
	  "_ ~token pid " VERDICT " jank_severity_type" },
	{ 3, FRAME_TIMELINE, "expected_surface_frame",
	  "_ ~token ~display_frame_token pid $layer_name" },
	{ 4, FRAME_TIMELINE, "actual_surface_frame",
	  "_ ~token ~display_frame_token pid $layer_name " VERDICT
	  " is_buffer jank_severity_type" },
};

const struct typed_event *typed_event_find(const char *system, const char *name)
{
	for (const struct typed_event *row = typed_events;
	     row < typed_events + ARRAY_SIZE(typed_events); row++)
		if (strcmp(row->name, name) == 0 &&
		    (system ? strcmp(row->system, system) == 0 : row->builds_tracks))
			return row;
	return NULL;
}

static int compare_kinds(const void *kind, const void *row)
{
	return COMPARE(*(const uint32_t *)kind, ((const struct typed_event *)row)->kind);
}

const struct typed_event *typed_event_of_kind(uint32_t kind)
{
	return bsearch(&kind, typed_events, ARRAY_SIZE(typed_events), sizeof(*typed_events),
		       compare_kinds);
}

const struct typed_event *timeline_event_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(timeline_events); i++)
		if (strcmp(timeline_events[i].name, name) == 0)
			return &timeline_events[i];
	return NULL;
}

const struct typed_event *timeline_event_of_kind(uint32_t kind)
{
	return kind - 1 < ARRAY_SIZE(timeline_events) ? &timeline_events[kind - 1] : NULL;
}

unsigned int kernel_of_release(const char *release)
{
	char *dot;
	const unsigned long major = strtoul(release, &dot, 10);

	return *dot == '.' ? KERNEL(major, strtoul(dot + 1, NULL, 10)) : 0;
}

enum {
	COMMON_BITS = 0x3f,
	BLOCKED = 0x02,
	DEAD = 0x10,
	PARKED = 0x40,
	IDLE = 0x80,
	/* Before Linux 4.14. */
	OLD_DEAD = 0x40,
	OLD_PARKED = 0x200,
	OLD_NO_LOAD = 0x400,
};

uint64_t task_state_encode(unsigned int kernel, uint32_t state)
{
	if (kernel >= KERNEL(4, 14))
		return state & (2 * TASK_STATE_PREEMPTED - 1);
	if (state & TASK_STATE_PREEMPTED)
		return kernel >= KERNEL(4, 8) ? 0x1000 : 0x800;
	return (state & COMMON_BITS) | (state & PARKED ? OLD_PARKED : 0) |
	       (state & IDLE ? OLD_NO_LOAD | BLOCKED : 0);
}

uint32_t task_state_decode(unsigned int kernel, uint64_t raw)
{
	/* No old kernel reports the bit of a wake-up alone, so such a trace has lost its version.
	 */
	if (kernel >= KERNEL(4, 14) || (!kernel && (raw == TASK_STATE_PREEMPTED || raw == IDLE)))
		return raw & (2 * TASK_STATE_PREEMPTED - 1);
	if (raw >= OLD_NO_LOAD && !(raw & (OLD_NO_LOAD - 1)))
		return TASK_STATE_PREEMPTED;
	if (raw & OLD_NO_LOAD)
		return IDLE;
	return (raw & COMMON_BITS) | (raw & OLD_DEAD ? DEAD : 0) | (raw & OLD_PARKED ? PARKED : 0);
}
