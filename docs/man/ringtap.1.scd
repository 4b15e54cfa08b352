ringtap(1)

# NAME

ringtap - trace scheduling, displays and GPUs, here or through ssh

# SYNOPSIS

*ringtap* [*--ssh* [_USER_@]_HOST_] _COMMAND_ [_OPTION_...]

# DESCRIPTION

*ringtap* asks *ringtapd*(8) for kernel traces, saves them, and reads them. Root and members of the
group *ringtap* may record. Where no daemon is on the bus, root gets a private one.

A _TIME_ has a unit, as in *500ms* or *2min*; a bare number is seconds. A _SIZE_ is bytes, or takes
*K*, *M* or *G*.

*-h*, *--help*
	Lists the commands, or the options of one.

*--version*
	Prints the version.

*--json*
	Prints JSON. Every command that reports takes it.

# CAPTURE COMMANDS

*ringtap record* [_OPTION_...] [*--* _COMMAND_...]
	Records until the time is up, _COMMAND_ ends, a trigger fires, or SIGINT, SIGTERM, SIGHUP or
	SIGUSR1 comes; then saves the trace. _COMMAND_ runs on the device, once events flow.

*ringtap start* [_OPTION_...]
	Starts a capture that outlives the command, and prints its name.

*ringtap fetch* [_OPTION_...] _NAME_...
	Saves each capture to a file. A running one keeps running. A name may be a glob; for several,
	*-o* is a folder.

*ringtap stop* _NAME_
	Stops a capture. A stream stays until it is released; a ring or a fill expires.

*ringtap release* _NAME_...
	Stops each capture and deletes it. A name may be a glob.

*ringtap hitches* [*--since* _TIME_] [*-o* _FOLDER_] [*--csv*] [*--redact*] [_CAPTURE_]
	Explains every save, and ranks them by the time lost. _TIME_ is an age or a date. _FOLDER_ keeps
	the traces, with a page that links to the viewer of each. It needs ringtap-analysis.

*ringtap mark* _NAME_ _TEXT_
	Writes a marker into that capture alone.

*ringtap trigger* _NAME_ _REASON_
	Saves the surroundings of this moment as a capture of its own.

*ringtap status* [_NAME_...]
	Lists the captures: running, stopped, saved and damaged.

*ringtap list* [_SET_...]
	Lists the event sets, and what the device has of each.

*ringtap uninstall* *--ssh* _HOST_
	Removes the programs that *--ssh* brought to a device, and all their captures. An installed
	ringtap stays, and keeps its captures.

*ringtap compat* _TOOL_ [*--dry-run*] [_ARGUMENT_...]
	Takes the command line of *record_cros_trace*, *capture_trace.sh* or *systrace.py*.

## Another device

*--ssh* [_USER_@]_HOST_
	Works on that device, through your own *ssh*(1) and its configuration. A user who may not trace
	it is served through *sudo*(8), if that needs no password.

*--ssh-command* _COMMAND_
	Runs this in place of ssh, as in 'ssh -p 2222'.

*--remote-program* _PATH_
	Runs this ringtap on the device. By default it is the one on the device's PATH; where there is
	none, static programs are sent through the connection, once.

## The capture, for record and start

*ringtap-profile*(5) explains each of these, under the flag's name.

*-s*, *--set* _SET_; *-e*, *--event* _SYSTEM_:_EVENT_; *--pid* _PID_
	What to record. They repeat, and take lists with commas.

*--sample*[=_HZ_]; *--counter* _NAME_; *--memory-period* _TIME_; *--cpu-period* _TIME_
	Call stacks, performance counters and statistics.

*-t*, *--time* _TIME_; *--mode* _MODE_; *-b*, *--buffer* _SIZE_; *--cpu-buffer* _SIZE_; *--subbuffer* _SIZE_
	How long to record, and how much to keep.

*--name* _NAME_; *--replace*; *--clock* _CLOCK_; *--date*
	The capture's name and clock.

*--arguments*
	Records whole command lines, with any secrets in them. By default a trace has only each
	program and what tells its processes apart, such as an interpreter's script.

*--trigger* _SPEC_; *--before* _TIME_; *--after* _TIME_; *--saved-quota* _SIZE_
	What is saved when something happens.

*--min-history* _TIME_; *--cooldown* _TIME_; *--idle-gap* _TIME_
	Which hits are ignored.

*--profile* _FILE_
	Takes the options that no flag gives from this file.

## The file, for record and fetch

*-o*, *--output* _FILE_
	The file, or a folder for it; *-* is standard output. Its ending picks the format: .dat,
	.dat.zst, .pftrace, .txt, .json, .html or .zip.

*--format* _FORMAT_
	One of dat, dat.zst, dat7, gpuvis, zip, perfetto, text, json and html, whatever the ending.

*--slice* _NAME_
	In HTML and for Perfetto, takes each start of this slice as a frame.

*--with-text*
	In HTML, also holds the text that Perfetto and chrome://tracing open.

*--redact*
	Keeps what explains a stutter, and nothing about the person. _/etc/ringtap/redact.d/\*.conf_ adds
	to what may stay. For *convert*, *--policy-dir* _DIR_ names another folder of such files.

*-q*, *--quiet*
	Prints only warnings and errors.

## For fetch

*--last* _TIME_
	Only the newest part.

*--max-size* _SIZE_
	Keeps the .dat or .dat.zst within this, dropping the oldest events.

## For record

*--follow*
	Narrows scheduling and samples to _COMMAND_ and its children.

*--dry-run*
	Checks the options, prints what Perfetto or atrace would get, and records nothing.

*--category* _NAME_; *--no-category* _NAME_
	Records, or leaves out, track events of programs that report to Perfetto's traced. *\**
	matches, and *chrome.*_NAME_ is Chrome's category.

*--default-categories*
	Also records the categories that each program has on by default.

*--gpu-counters*
	Records Mesa's GPU counters and render stages.

*--no-kernel*
	Records no kernel events.

*--perfetto* _PATH_
	Where perfetto is on the device.

*--clear-period* _TIME_
	Has programs restate their names this often, or never with 0. Default 1s.

*--adb*[=_SERIAL_]
	Records an Android device with its own perfetto, or else atrace.

*--atrace*
	Uses atrace even if the device has perfetto.

# READING COMMANDS

These need the program ringtap-analysis, which a device can do without. They read trace.dat, ftrace
text, systrace pages, Chrome JSON, Perfetto's traces and perf.data.

*ringtap info* _FILE_
	Says what a trace holds, what it lost and what it covers.

*ringtap frames* [_OPTION_...] _FILE_...
	Reports frame times, and why frames were late.

*ringtap compare* [_OPTION_...] [*--markdown*] [*-o* _PAGE_] _BEFORE_ _AFTER_
	Says whether pacing got worse, and what grew. Each side is a trace, or a folder of runs. It takes
	the options of *frames* that choose a series.

*ringtap convert* [_OPTION_...] _FILE_ *-o* _FILE_
	Writes a trace in another format; see *--output*, *--format*, *--slice*, *--with-text* and
	*--redact* above.

*ringtap query* [_OPTION_...] _FILE_ [_SELECTOR_]
	Lists the slices that a path such as 'android:frame/android:draw\*' finds, or every root.

*ringtap dump* [_OPTION_...] _FILE_ [_SELECTOR_]
	Prints each thread's trees of slices, or those below what _SELECTOR_ finds.

*ringtap flame* [_OPTION_...] _FILE_
	Shows where sampled threads spent their time. *-o* writes a flame graph (.svg) or folded
	stacks (.folded); *--format* is text, json, folded or svg.

## For several of them

*--from* _TIME_; *--to* _TIME_
	Only this interval, on the trace's clock. +_TIME_ counts from its start, -_TIME_ from its end.

*--symfs* _FOLDER_
	Looks here for the programs of samples that have no names.

## For frames

*--slice* _NAME_
	Takes each start of this slice as a frame.

*--pid* _PID_; *--app* _NAME_; *--crtc* _N_
	Takes the frames of one process, by its number or by its name or a glob; or of one display.

*--late* _TIME_
	A longer interval is late. Default: 1.5 times those around it.

*--idle* _TIME_
	A longer gap is idle, and no other. Default: what the threads did decides.

*--max-p99* _TIME_; *--max-late* _N_; *--min-fps* _N_
	Limits, which decide the exit status.

*--min-frames* _N_
	With fewer frames, a limit is inconclusive. Default 20.

*--all*
	Explains every late frame, not only the ten longest.

*--csv*
	Prints a row for each interval.

## For convert

*--merge* _FILE_
	Joins a Perfetto trace of the same boot, on one timeline.

## For query and dump

*--anywhere*
	Lets the path begin at any slice, not only at a root.

*--id* _ID_
	Keeps only the asynchronous slices of that id.

*--stats*
	Prints the count, total and percentiles of each name.

## For flame

*--pid* _PID_; *--tid* _TID_; *--process* _NAME_; *--thread* _NAME_
	Selects processes and threads. *\** and *?* match in names.

*--event* _NAME_
	Selects one of the events of perf.data.

*--per-thread*
	Keeps the stacks of a process's threads apart.

*--top* _N_
	Lists this many functions; 0 is all. Default 25, and all in JSON.

# EXIT STATUS

0 on success, 1 on failure, and 2 for a mistake in the command line. With a limit, *frames* gives 3
when it is exceeded and 4 when the trace cannot tell; *compare* gives 3 for worse and 4 for inconclusive.
*record* with a _COMMAND_ saves the trace, then returns the command's status.

# ENVIRONMENT

*DBUS_SYSTEM_BUS_ADDRESS*
	The bus on which the daemon is looked for.

*RINGTAP_STATE_DIR*
	Where a private daemon keeps its files.

*TMPDIR*
	Where a device keeps what perfetto or atrace recorded, until it is saved, and where a trace is
	unpacked or sorted.

*DEBUGINFOD_URLS*
	Servers that are asked for the names of samples when a trace is read.

# EXAMPLES

```
ringtap record -t 5 -o trace.html
ringtap --ssh root@device record --trigger flip:50ms -o stutter.dat
ringtap frames stutter.dat
ringtap fetch background --last 10s
```

# SEE ALSO

*ringtapd*(8), *ringtap-profile*(5), *org.ringtap.Tracer1*(5), *trace-cmd*(1)
