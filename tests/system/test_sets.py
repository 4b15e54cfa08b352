"""The shipped sets, resolved by the daemon against the events of devices that we do not have."""
import json
import re
import subprocess

import pytest

from support.device_trace import TRACING
from support.paths import shared

pytestmark = pytest.mark.device

# What record_cros_trace, capture_trace.sh and systrace.py enable.
REPLACED = """
    power:{cpu_frequency,cpu_idle,suspend_resume} thermal:{thermal_temperature,cdev_update}
    sched:sched_{switch,wakeup,wakeup_new,waking,process_{exec,exit,fork,free,hang,wait}}
    task:task_{newtask,rename} drm:drm_vblank_event{,_queued,_delivered}
    amdgpu:amdgpu_{vm_flush,cs_ioctl,sched_run_job,ttm_bo_move}
    fence:fence_signaled dma_fence:dma_fence_signaled
    kgsl:adreno_cmdbatch_{queued,submitted,retired,sync,fault,recovery}
    kgsl:adreno_{drawctxt_{wait_start,wait_done,switch},gpu_fault,sp_tp,ifpc_count}
    kgsl:kgsl_a{3,4,5}xx_irq_status kgsl:adreno_hw_preempt_{comp_to_clear,token_submit}
    kgsl:adreno_preempt_{trigger,done}
    sde:sde_perf_{set_qos_luts,set_danger_luts,set_ot,update_bus,crtc_update,calc_crtc}
    sde:{sde_cmd_release_bw,sde_encoder_underrun,tracing_mark_write,sde_evtlog}
    drm_msm_atomic:msm_atomic_{{async_commit,commit_tail,wait_flush}_{start,finish},flush_commit}
    drm_msm_gpu:msm_{gmu_freq_change,gpu_{devfreq_status,freq_change,preemption_{irq,trigger}}}
    drm_msm_gpu:msm_gpu_submit{,_flush,_retired}
    drm_msm_gpu2:msm_gpu2_{preempt_debug,reset,submit_{flush,retired},update_{debug,rptr}}
    v4l2:{vb2_v4l2_{qbuf,dqbuf,buf_queue,buf_done},v4l2_{qbuf,dqbuf}}
    qcom_iris:iris_{vdec_streamon_input,hfi_response_{dequeue,output,input},hfi_queue_buffer}
    batt_iadc:batt_iadc_{power_avg_now,current_voltage_power_now}
    qcom_qspi:qspi_prepare_message qcom_qspi:qcom_qspi_irq_{start,pre_complete}
    qcom_qspi:qcom_qspi_{dma_sync_single_for_device,completion_timeout_done}
    qcom_qdsp6:qcom_qdsp6_irq qcom_camss:{vfe_isr,csid_isr{,_wm_done,_sof}}
    gpuvis:gpuvis_print{,_begin_dtime} dpu2:dpu2_underflow dpu:dpu_crtc_{complete_commit,vblank}
    workqueue:workqueue_{execute_start,execute_end} i915:intel_gpu_freq_change
    cpufreq_interactive:cpufreq_interactive_{target,setspeed} any_driver:tracing_mark_write
"""


def sets_on(device, events):
    """`ringtap list` on a device whose events/ is the host's folder `events`."""
    names = [f"{path.parts[-3]}:{path.parts[-2]}\n" for path in events.glob("*/*/format")]
    subprocess.run(["tar", "-C", events.parent, "-cf", device.shared / "events.tar", "events"],
                   check=True)
    device.run("""rm -rf other; mkdir other; tar -C other -xf /host/events.tar
        cat >other/available_events""", input="".join(names))
    listing = device.out(f"""unshare -m bash -ec 'mount -t tmpfs none /run
        cp -n {TRACING}/events/header_* other/events
        mount --bind other/events {TRACING}/events
        mount --bind other/available_events {TRACING}/available_events
        ringtap list --json'""")
    return {entry["name"]: entry for entry in json.loads(listing)}


def android_events(name, folder):
    subprocess.run(["tar", "-C", folder, "-xf", shared("formats/android-devices.tar.zst")],
                   check=True)
    (events,) = folder.glob(f"*{name}*/events")
    return events


def test_they_cover_the_events_of_the_replaced_tools(old_device, tmp_path):
    wanted = subprocess.check_output(["bash", "-c", f"echo {' '.join(REPLACED.split())}"],
                                     text=True).split()
    for number, event in enumerate(wanted):
        system, name = event.split(":")
        folder = tmp_path / "events" / system / name
        folder.mkdir(parents=True)
        (folder / "format").write_text(f"name: {name}\nID: {number + 100}\nformat:\n")
        (folder / "id").write_text(f"{number + 100}\n")
        (folder / "enable").write_text("0\n")
        (folder.parent / "enable").write_text("0\n")
    sets = sets_on(old_device, tmp_path / "events")
    assert set(wanted) - {event for entry in sets.values() for event in entry["available"]} == set()


def test_kgsl_on_a_pixel_2(old_device, tmp_path):
    sets = sets_on(old_device, android_events("walleye", tmp_path))
    assert sets["kgsl"]["missing"] == []
    assert {"kgsl:adreno_cmdbatch_retired", "kgsl:kgsl_a5xx_irq_status", "kgsl:kgsl_pwrlevel",
            "fence:fence_signaled"} <= set(sets["gpu"]["available"])
    assert set(sets["kgsl"]["available"]) <= set(sets["default"]["available"])
    assert not any(re.match("amdgpu|i915", event)
                   for event in sets["gpu"]["available"] + sets["gpu"]["missing"])


def test_newer_kgsl_and_sde(old_device, tmp_path):
    sets = sets_on(old_device, android_events("synthetic", tmp_path))
    assert set(sets["kgsl"]["available"]) == {"kgsl:gpu_frequency", *(
        f"kgsl:adreno_cmdbatch_{step}" for step in ("queued", "submitted", "sync", "retired"))}
    assert "kgsl:adreno_gpu_fault" in sets["kgsl"]["missing"]
    assert "sde:tracing_mark_write" in sets["markers"]["available"]


def test_real_drivers_have_every_required_event(each_device):
    """These drivers load without their hardware, and stay loaded."""
    each_device.run("modprobe -a gpu-sched videobuf2-v4l2 virtio-gpu")
    sets = {entry["name"]: entry for entry in json.loads(each_device.out("ringtap list --json"))}
    for name in ("sched", "vblank", "fence", "gpu-scheduler", "virtio-gpu", "workqueue", "irq",
                 "thermal", "idle", "freq", "stats", "io"):
        assert sets[name]["available"] and sets[name]["missing"] == [], name
