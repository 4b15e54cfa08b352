"""Packets in protobuf's text form, for pftrace.encode()."""
S = 1_000_000_000

TRACK_EVENTS = f"""
packet {{ trusted_packet_sequence_id: 1 clock_snapshot {{
    primary_trace_clock: BUILTIN_CLOCK_BOOTTIME
    clocks {{ clock_id: 6 timestamp: {9 * S} }} clocks {{ clock_id: 3 timestamp: {S} }} }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 1
    trace_packet_defaults {{ timestamp_clock_id: 64 track_event_defaults {{ track_uuid: 1 }} }}
    clock_snapshot {{ clocks {{ clock_id: 3 timestamp: {2 * S} }}
        clocks {{ clock_id: 64 timestamp: 5 is_incremental: true unit_multiplier_ns: 1000 }} }} }}
packet {{ trusted_packet_sequence_id: 2 track_descriptor {{ uuid: 1
    thread {{ pid: 10 tid: 11 thread_name: "render" }} }} }}
packet {{ trusted_packet_sequence_id: 2 track_descriptor {{ uuid: 2 process {{ pid: 10 }} }} }}
packet {{ trusted_packet_sequence_id: 2 track_descriptor {{ uuid: 3 parent_uuid: 2 name: "row" }} }}
packet {{ trusted_packet_sequence_id: 2 track_descriptor {{ uuid: 4 parent_uuid: 2 name: "bytes"
    counter {{ is_incremental: true unit_multiplier: 10 }} }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 2 timestamp: 7
    interned_data {{ event_names {{ iid: 1 name: "draw" }}
                    event_categories {{ iid: 1 name: "gl" }} }}
    track_event {{ type: TYPE_SLICE_BEGIN name_iid: 1 category_iids: 1
        debug_annotations {{ name: "layer" int_value: 4 }} }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 2 timestamp: 3
    track_event {{ type: TYPE_SLICE_BEGIN track_uuid: 3 name: "load" categories: "net" }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 2 timestamp: 20
    track_event {{ type: TYPE_SLICE_END }} }}
packet {{ trusted_packet_sequence_id: 2 sequence_flags: 2 timestamp: 1
    track_event {{ type: TYPE_SLICE_END track_uuid: 3 }} }}
""" + 2 * """packet { trusted_packet_sequence_id: 2 sequence_flags: 2 timestamp: 1
    track_event { type: TYPE_COUNTER track_uuid: 4 counter_value: 2 } }"""

GRAPHICS = f"""
packet {{ trusted_packet_sequence_id: 1 timestamp: {S} gpu_counter_event {{
    counter_descriptor {{ specs {{ counter_id: 7 name: "Busy" }} }}
    counters {{ counter_id: 7 double_value: 0.5 }} }} }}
packet {{ trusted_packet_sequence_id: 1 sequence_flags: 1 timestamp: {S}
    interned_data {{ gpu_specifications {{ iid: 1 name: "Queue" }}
                     gpu_specifications {{ iid: 2 name: "Binning" }} }}
    gpu_render_stage_event {{ event_id: 1 duration: 900 hw_queue_iid: 1 stage_iid: 2 }} }}
packet {{ timestamp: {S} frame_timeline_event {{
    actual_surface_frame_start {{ cookie: 1 token: 2 pid: 10 jank_type: 64 }} }} }}
packet {{ timestamp: {2 * S} frame_timeline_event {{ frame_end {{ cookie: 1 }} }} }}"""
