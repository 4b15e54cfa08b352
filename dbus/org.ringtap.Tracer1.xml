<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
 "http://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<node>
  <!--
    Kernel traces, at /org/ringtap/Tracer1 on the system bus.

    Every option is optional, and an unknown key is an error. Replies may gain keys.
    Errors are org.ringtap.Error. plus InvalidArgument, NotFound, Exists, Denied, Quota,
    Unavailable or Failed; the message gives the cause and the remedy.

    A status has:
      name s, mode s, uid u
      state s       "running", "stopped", "saved", or "damaged" for one that can only be released
      reason s      why it stopped, as in Stopped, was saved or is damaged; empty while it runs
      held_bytes t  packed data in the store
      held_ms t     the length of the interval that every CPU covers
      events t      events in that interval
      lost t        events missing from that interval
      evicted t     events that a ring dropped before it
      gaps as       what was not recorded for a part of that interval, and why
      missing as    what the options ask for and the device lacks now, or lacked at the end
      expires_ms t  until a stopped capture is deleted; 0 if it is not going to be
      sample_hz u   the rate of stack samples; 0 if there are none
      parent s      of a saved capture, the capture that it was cut from
      saving b      a hit is not yet saved. Stop hastens that, but does not wait for it
      save_error s  why its last hit was not saved; empty if it was
      saved_at_ms t    of a save, the wall-clock time at which it was made; else 0
      dropped_saves t  of its saves, to stay within saved_bytes
      skipped_hits t   that were not saved: too early, in a cool-down, or for a failure
  -->
  <interface name="org.ringtap.Tracer1">
    <!--
      Starts a capture, and returns once events flow.

      options:
        name s              letters, digits, "_", "." and "-"; made up if absent
        sets as             event sets; with neither this nor events, "default"
        events as           "system:event" globs; one that matches nothing is an error
        mode s              "ring" (default), "fill" or "stream"
        buffer_bytes t      the packed store: 64 MiB, or 1 GiB for a stream
        cpu_buffer_bytes t  each kernel ring: 4 MiB
        subbuffer_bytes t   the rings' page size, on kernels that can change it
        duration_ms t       stop after this long
        clock s             "mono" (default), "mono_raw", "boot", "tai", "local" or "global"
        date b              put the offset to wall-clock time in the file
        arguments b         record whole command lines. By default there is only each program, and
                            what tells its processes apart
        pids au             narrow scheduling and samples to these processes and their children
        memory_period_ms t  of the memory counters: 1000; 0 is off
        cpu_period_ms t     of the CPU times and the fork count: 2500; 0 is off
        sample_hz u         sample call stacks
        counters as         performance counters
        triggers as         "hitch[:TIME]", "flip:TIME", "slice:NAME:TIME", "gpu-fault",
                            "marker:PATTERN" or "SYSTEM:EVENT [if FILTER]"; after "optional:",
                            one is not refused for what the device lacks
        before_ms t         saved before a hit: 5000
        after_ms t          saved after a hit: 1000
        min_history_ms t    hits are ignored until this much is recorded: 0
        cooldown_ms t       hits are ignored for this long after a saved interval: 1000
        idle_gap_ms t       judge gaps between frames by length; a longer one is idle
        saved_bytes t       disk for this capture's saves; the mildest are dropped: 256 MiB
        replace b           if the name is in use, give that capture these options, resume it if
                            it has stopped, and keep its history
        stop_with_caller b  stop, keeping the data, when the caller leaves the bus
      report:
        enabled as          events, as "system:event"
        missing as          members of the sets that this device lacks
        warnings as
        kept_ms t           how long the capture is kept once it has stopped; 0 for until it is
                            released, as a stream is
    -->
    <method name="Start">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="name" type="s" direction="out"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>

    <!-- Stops recording. The data stays. Stopping twice is no error. -->
    <method name="Stop">
      <arg name="name" type="s" direction="in"/>
      <arg name="status" type="a{sv}" direction="out"/>
    </method>

    <!--
      Returns a pipe from which to read a trace.dat, version 6. The capture is neither stopped nor
      consumed. A reader that takes nothing for a minute is cut off, so check the size, or that
      the zstd frame is whole.

      options:
        last_ms t        only the newest part
        compression s    "none" (default) or "zstd", of the whole stream
        max_bytes t      deliver at most this much, keeping the newest events
        redact b         keep what explains a stutter, and nothing about the person. The group
                         ringtap-feedback always gets this. Only root gets kernel addresses
      report:
        start_ns t, end_ns t  the interval that every CPU covers, on the capture's clock
        events t, lost t      events in that interval, and missing from it
        evicted t             events before it
        gaps as, missing as   as in a status; ringtap-feedback gets no missing
        redacted b            the trace is redacted, and gaps have no reasons
        size t                the exact number of bytes to come; absent when compressed
        raw_size t            the size of the trace.dat before any compression
    -->
    <method name="Fetch">
      <arg name="name" type="s" direction="in"/>
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="trace" type="h" direction="out"/>
      <arg name="report" type="a{sv}" direction="out"/>
    </method>

    <!-- Stops and deletes a capture. Fetches that have begun still finish. -->
    <method name="Release">
      <arg name="name" type="s" direction="in"/>
    </method>

    <!-- Writes a marker, of at most 1000 bytes, into this running capture alone. -->
    <method name="Mark">
      <arg name="name" type="s" direction="in"/>
      <arg name="text" type="s" direction="in"/>
    </method>

    <!--
      Saves the surroundings of this moment; Saved follows. During an earlier hit's interval it
      joins that save. Before the minimum history, and in a cool-down, it fails as Unavailable.
    -->
    <method name="Trigger">
      <arg name="name" type="s" direction="in"/>
      <arg name="reason" type="s" direction="in"/>
    </method>

    <method name="ListCaptures">
      <arg name="statuses" type="aa{sv}" direction="out"/>
    </method>

    <!-- Each has name s, description s, available as and missing as. -->
    <method name="ListEventSets">
      <arg name="sets" type="aa{sv}" direction="out"/>
    </method>

    <!--
      Whether the background capture outlasts a panic or a reset, as the save "last-boot":
        ready b           it does on this device
        boot_arguments s  that this needs; empty if the kernel cannot do it
    -->
    <method name="GetLastBootSupport">
      <arg name="support" type="a{sv}" direction="out"/>
    </method>

    <!--
      The reason is "requested", "released", "duration", "full", "disk full", "caller gone",
      "shutdown", "interrupted" (by a reboot) or "failed: " and a cause.
    -->
    <signal name="Stopped">
      <arg name="name" type="s"/>
      <arg name="reason" type="s"/>
    </signal>

    <!-- saved_name is a capture like any other, which survives a reboot and does not expire. -->
    <signal name="Saved">
      <arg name="name" type="s"/>
      <arg name="saved_name" type="s"/>
      <arg name="reason" type="s"/>
    </signal>

    <property name="Version" type="s" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="const"/>
    </property>

    <!-- The keys that Start and Fetch accept. -->
    <property name="Features" type="as" access="read">
      <annotation name="org.freedesktop.DBus.Property.EmitsChangedSignal" value="const"/>
    </property>
  </interface>

  <interface name="org.freedesktop.DBus.Properties">
    <method name="Get">
      <arg name="interface" type="s" direction="in"/>
      <arg name="property" type="s" direction="in"/>
      <arg name="value" type="v" direction="out"/>
    </method>
    <method name="GetAll">
      <arg name="interface" type="s" direction="in"/>
      <arg name="values" type="a{sv}" direction="out"/>
    </method>
    <method name="Set">
      <arg name="interface" type="s" direction="in"/>
      <arg name="property" type="s" direction="in"/>
      <arg name="value" type="v" direction="in"/>
    </method>
  </interface>

  <interface name="org.freedesktop.DBus.Introspectable">
    <method name="Introspect">
      <arg name="xml" type="s" direction="out"/>
    </method>
  </interface>

  <interface name="org.freedesktop.DBus.Peer">
    <method name="Ping"/>
    <method name="GetMachineId">
      <arg name="id" type="s" direction="out"/>
    </method>
  </interface>
</node>
