ringtapd(8)

# NAME

ringtapd - record kernel traces for callers on D-Bus

# SYNOPSIS

*ringtapd* [_OPTION_...]

# DESCRIPTION

*ringtapd* gives each capture a tracefs instance of its own, packs what it records, and hands it out
as a trace.dat. *ringtap*(1) is its client, and *org.ringtap.Tracer1*(5) its interface. The system
bus starts it at the first call.

Root and members of the group *ringtap* may call. A capture belongs to the user who started it, but
the group may fetch, mark and trigger root's capture *background*, and fetch what that saved. Traces
hold every process's markers and, if asked, its command line, so membership grants those. Only root gets
kernel addresses. The group *ringtap-feedback* has *background* and its saves alone, redacted. The signals
*Stopped* and *Saved* reach only those who may fetch the capture.

# OPTIONS

A _TIME_ has a unit, as in *500ms* or *2min*; a bare number is seconds. A _SIZE_ is bytes, or takes
*K*, *M* or *G*.

*--state-dir* _DIR_
	Keeps all files under _DIR_.

*--private*
	Serves root on a socket, with no bus. It goes to the background, and exits when idle.
	*ringtap* starts such a daemon where the bus has none.

*--exit-when-idle*
	Exits when there has been no call, and no capture running or in memory, for a while.

*--idle-time* _TIME_
	That while. Default 30s.

*--tracefs* _DIR_
	Where tracefs is mounted, if not in /sys/kernel/tracing or under debugfs.

*--sets-dir* _DIR_
	Where the device's own event sets are.

*--group* _NAME_
	Whose members may call. Default ringtap.

*--feedback-group* _NAME_
	Whose members may have the background capture, redacted. Default ringtap-feedback.

*--policy-dir* _DIR_
	Where the device's additions to the policy for redaction are.

*--no-sandbox*
	Does not filter system calls. With the filter, a dangerous one ends the daemon, and any other that
	it does not list fails with ENOSYS and is logged once.

*--version*
	Prints the version.

*--help*
	Lists the options.

*--usage*
	Lists them briefly.

## Limits

*--max-captures* _COUNT_
	For each user. Default 16; root has four times as many.

*--max-fetches* _COUNT_
	Open at once, for each user. Default 8; root has four times as many.

*--max-memory* _SIZE_
	For each user. Default 1G, or a quarter of memory if that is less; root has at least half
	of memory.

*--max-disk* _SIZE_
	For each user's streams and saves. Default 8G; root has no limit.

*--lifetime* _TIME_
	A stopped ring or fill is deleted after this long. Default 1h. Streams and saves, which are
	on disk, stay until they are released.

*--reader-timeout* _TIME_
	Ends a fetch whose reader takes nothing for this long. Default 60s.

# BACKGROUND CAPTURE

The unit *ringtap-background* keeps a ring named *background*, with the options of
_/etc/ringtap/background.conf_. Reloading the unit applies that file and keeps the history.

```
systemctl enable --now ringtap-background
ringtap fetch background --last 10s
```

# SIGNALS

SIGTERM and SIGINT stop the running captures, keep their data, and remove their instances. After a
crash or SIGKILL the kernel goes on recording, and the next daemon adopts the captures. What the
kernel could not hold meanwhile is counted as lost.

# PRIVILEGES

The service runs as the user *ringtap*, with these capabilities:

*CAP_DAC_OVERRIDE*
	Opens tracefs, whose files are root's.

*CAP_SYSLOG*
	Shows the addresses in /proc/kallsyms.

*CAP_PERFMON*
	Samples call stacks. Where kernel.perf_event_paranoid is 3, as on Debian, sampling also
	needs the drop-in that _/usr/share/ringtap/enable-sampling_ installs.

*CAP_SYS_PTRACE*
	Reads /proc/_PID_/maps, to name the samples. The daemon leaves it to a child,
	*ringtap-helper*, which has no other capability. Recording goes on if that child dies.

A system call that is not on the built-in allow-list ends the daemon, with a message that gives the
call's number.

# FILES

_/etc/ringtap/sets/NAME.set_
	The device's own event sets. They win over the built-in ones, and need no restart.

_/etc/ringtap/redact.d/NAME.conf_
	More names, markers and events that a redacted trace may keep.

_/run/ringtap_
	Rings and fills.

_/var/lib/ringtap_
	Streams, and what triggers saved.

A private daemon has folders of its own, named _ringtap-private_.

# ENVIRONMENT

*DBUS_SYSTEM_BUS_ADDRESS*
	The bus to join.

# EXIT STATUS

0 after SIGTERM, SIGINT or idleness, 1 on failure, and 2 for a mistake in the command line.

# SEE ALSO

*ringtap*(1), *ringtap-profile*(5), *org.ringtap.Tracer1*(5)
