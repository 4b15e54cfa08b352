ringtap-profile(5)

# NAME

ringtap-profile - the options of a capture, in a file

# SYNOPSIS

_/etc/ringtap/background.conf_

*ringtap record*|*start* *--profile* _FILE_

# DESCRIPTION

A profile is an INI file with one section, *[capture]*. Each key is also a flag of *ringtap record*
and *ringtap start*, and a flag wins over the file. The keys of the Start call are accepted too.

Lines that start with *#* or *;* are comments. Letter case in keys does not matter, and *\_* may
stand for *-*. A list may be given over several lines, each with its key; any other key may appear
once. A mistake is refused with its file and line.

A _TIME_ has a unit, as in *500ms*, *10s*, *2min* or *1h*; a bare number is seconds. A _SIZE_ is
bytes, or takes *K*, *M* or *G*, which are powers of 1024.

# WHAT TO RECORD

*set* = _SET_...
	Event sets, which *ringtap list* shows. With neither this nor *event*: *default*.

*event* = _SYSTEM_:_EVENT_...
	Single events; *\** and *?* match. One that matches nothing is an error.

*pid* = _PID_...
	Narrows scheduling and samples to these processes and their children. Vblanks, fences and
	GPU events stay in.

*memory-period* = _TIME_|off
	How often memory and vmstat are read. Default 1s.

*cpu-period* = _TIME_|off
	How often CPU times and the fork count are read. Default 2500ms.

*sample* = _HZ_|yes|no
	Samples call stacks; *yes* is 997 times a second.

*counter* = _NAME_...
	Performance counters, recorded for each CPU.

# HOW TO KEEP IT

*name* = _NAME_
	Up to 48 letters, digits, *\_*, *.* and *-*. Made up if absent.

*replace* = yes|no
	If the name is in use, gives that capture these options and keeps its history.

*mode* = ring|fill|stream
	A ring, the default, keeps the newest data. A fill stops when it is full. Both live in
	memory; a stream goes to disk.

*buffer* = _SIZE_
	How much packed data is held. Default 64M, or 1G for a stream.

*cpu-buffer* = _SIZE_
	Each CPU's ring in the kernel, which bridges the time that the daemon is busy or down.
	Default 4M.

*subbuffer* = _SIZE_
	The page size of those rings, on kernels that can change it.

*time* = _TIME_|off
	Stops after this long.

*clock* = mono|mono_raw|boot|tai|local|global
	The clock of the timestamps. Precise vblank times need *mono*, the default.

*date* = yes|no
	Has viewers show wall-clock times.

*arguments* = yes|no
	Records whole command lines, with any secrets in them. By default a trace has only each
	program and what tells its processes apart, such as an interpreter's script.

# TRIGGERS

*trigger* = _SPEC_
	Saves the surroundings of each hit as a capture of its own, and keeps recording. _SPEC_ is
	*hitch* for a freeze of any display or application; *hitch:*_TIME_ for any late frame that
	is longer; *flip:*_TIME_ for one of a display; *slice:*_NAME_:_TIME_ for one between starts
	of that slice; *gpu-fault*; *marker:*_PATTERN_; or _SYSTEM_:_EVENT_ [*if* _FILTER_]. One
	that can never fire on this device is refused, unless *optional:* comes before it.

*before* = _TIME_, *after* = _TIME_
	How much is saved around a hit. Defaults 5s and 1s. At least half of *before* lies ahead
	of a late frame's start.

*min-history* = _TIME_
	Hits are ignored until this much is recorded. Default 0.

*cooldown* = _TIME_
	Hits are ignored for this long after a saved interval. Default 1s.

*idle-gap* = _TIME_
	Judges gaps between frames by their length: a longer one is idle, not late. By default,
	what the threads did during a gap decides.

*saved-quota* = _SIZE_
	Disk for the saves; the mildest are dropped first. Default 256M.

# EXAMPLE

```
[capture]
set = default workqueue
buffer = 32M
trigger = flip:50ms
```

# SEE ALSO

*ringtap*(1), *ringtapd*(8)
