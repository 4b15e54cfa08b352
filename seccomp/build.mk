PACKAGES += libseccomp

# The assembler includes the policy, so the compiler's list of dependencies lacks it.
$(call objects,daemon/sandbox/sandbox.c tests/daemon/sandbox/policy_test.c): $(wildcard seccomp/*.policy)

$(BUILD)/minijail-%.policy: seccomp/merge.awk seccomp/start.policy \
		seccomp/ringtapd-seccomp-%.policy seccomp/helper-seccomp-%.policy
	@mkdir -p $(@D)
	awk -f $^ >$@
