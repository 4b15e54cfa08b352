# Prints a policy that allows what any of the given ones does. minijail wants one line for a call.
/^[a-z_]/ {
	call = $1
	sub(/^[^ ]+ /, "")
	if (!(call in rules)) {
		order[count++] = call
		rules[call] = $0
	} else if ($0 == "1") {
		rules[call] = $0
	} else if (rules[call] != "1" && rules[call] != $0) {
		rules[call] = rules[call] " || " $0
	}
}

END {
	print "# The system calls of ringtapd and its helper process, for minijail0 -S."
	for (i = 0; i < count; i++)
		print order[i], rules[order[i]]
}
