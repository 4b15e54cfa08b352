# shellcheck shell=sh
# What the shell of a device without ringtap reads from the connection. It must suit busybox.
# device_shell.c hears what it says, and appends a line that calls `serve` or `uninstall`.

say() {
	printf '\000ringtap-link shell %s\n' "$*"
}

as_root() {
	[ "$user" = 0 ] || set -- sudo -n "$@"
	"$@" </dev/null
}

# each_place COMMAND: runs it with each place for our folder, until it succeeds.
each_place() {
	for place in "$TMPDIR" /var/tmp "$HOME" /usr/local /tmp "$XDG_RUNTIME_DIR" /run /dev/shm; do
		[ -d "$place" ] && "$1" "$place" && return
	done
	return 1
}

# Whether $folder is ours alone, with no folder above it that another user could change.
is_private() {
	[ -O "$folder" ] && [ ! -L "$folder" ] || return
	folder=$(cd -P "$folder" && pwd -P) || return
	set --
	above=$folder
	while [ "$above" ]; do
		above=${above%/*}
		set -- "$@" "${above:-/}"
	done
	case $(ls -ldn "$folder") in drwx--[-S]---*) ;; *) return 1 ;; esac
	{ ls -ldn "$@" || echo unknown; } | while read -r mode _ owner _; do
		case $owner in 0 | "$user") ;; *) exit 1 ;; esac
		case $mode in d????-??-?* | d????????[tT]*) ;; *) exit 1 ;; esac
	done
}

each_folder_in() {
	for folder in "$1"/.ringtap-programs.*; do
		is_private && "$action" && return
	done
	return 1
}

# each_folder COMMAND: runs it with $folder as each of ours, until it succeeds.
each_folder() {
	action=$1
	each_place each_folder_in
}

has_size() {
	[ -x "$1" ] && [ "$(($(wc -c <"$1")))" = "$2" ]
}

holds_programs() {
	has_size "$1/ringtap" "$client_size" && has_size "$1/ringtapd" "$daemon_size"
}

has_this_version() {
	holds_programs "$folder/$version"
}

# receive NAME SIZE. Each piece is asked for, so that no tool reads ahead and the host sees progress.
receive() {
	received=0
	while [ "$received" -lt "$2" ]; do
		piece=$(($2 - received < 262144 ? $2 - received : 262144))
		say send "$1" "$received" "$piece"
		# What a full disk has no room for must still be read.
		head -c "$piece" | { cat >>"$part/$1" || cat >/dev/null; }
		received=$((received + piece))
		chmod 700 "$part/$1" && has_size "$part/$1" "$received" || return
	done
}

# Several hosts may bring different versions.
keep_three_versions() {
	# shellcheck disable=SC2012 # the names are ours, and find cannot sort
	ls -td "$folder"/v* | {
		read -r _ && read -r _ && read -r _
		while read -r old; do rm -rf "$old"; done
	}
}

fill() {
	part=$folder/part.$$
	trap 'rm -rf "$part"; rmdir "$folder"; exit 1' HUP PIPE
	# An empty file runs wherever the mount lets anything run.
	mkdir -p "$part" && true >"$part/empty" && chmod 700 "$part/empty" && "$part/empty" &&
		rm "$part/empty" && receive ringtap "$client_size" && receive ringtapd "$daemon_size" &&
		! has_this_version && rm -rf "${folder:?}/$version" && mv "$part" "$folder/$version"
	rm -rf "$part"
	has_this_version && keep_three_versions
}

make_folder() {
	folder=$1/.ringtap-programs.$$
	mkdir -m 700 "$folder"
}

delete_folder() {
	rm -rf "$folder" || { as_root umount -l "$folder" && rmdir "$folder"; }
}

fill_new_folder() {
	make_folder "$1" || return
	is_private && fill && return
	delete_folder
	return 1
}

# For a device on which all that is writable is noexec.
fill_new_mount() {
	make_folder "$1" || return
	is_private && as_root mount -t tmpfs -o "mode=700,uid=$user,nosuid,nodev" ringtap "$folder" &&
		fill && return
	delete_folder
	return 1
}

find_tools() {
	PATH=$PATH:/usr/sbin:/sbin
	for tool in cat chmod head id ls mkdir mount mv rm rmdir umount uname wc; do
		command -v $tool >/dev/null && continue
		command -v busybox >/dev/null || { say lacks $tool && exit 1; }
		eval "$tool() { busybox $tool \"\$@\"; }"
	done
	user=$(id -u)
}

# Sets $program.
bring_programs() {
	say machine "$(uname -m)"
	read -r version client_size daemon_size || exit
	{
		each_folder has_this_version || each_folder fill || each_place fill_new_folder ||
			each_place fill_new_mount
	} 2>/dev/null || { say no-place && exit 1; }
	program=$folder/$version/ringtap
}

serve() {
	login_path=$PATH
	find_tools
	bring_programs
	PATH=$login_path
	exec "$program" serve
}

delete_and_go_on() {
	delete_folder 2>/dev/null || left=$folder
	return 1
}

uninstall() {
	find_tools
	# With a ringtap of its own, the device's captures are not ours to delete.
	if ! command -v ringtap >/dev/null; then
		bring_programs
		"$program" forget </dev/null >&2 || { say kept && exit 1; }
	fi
	left=
	each_folder delete_and_go_on
	say uninstalled "$left"
}
