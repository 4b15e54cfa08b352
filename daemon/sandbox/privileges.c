#include "daemon/sandbox/privileges.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define PTRACE_BIT (UINT64_C(1) << CAP_SYS_PTRACE)

enum {
	NOBODY = 65534
};

/* This takes CAP_SETPCAP. Without it the set stays, and means nothing where there is no exec. */
static void narrow_bounding_set(uint64_t kept)
{
	for (unsigned long capability = 0; capability < 64; capability++)
		if (!(kept >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability, 0, 0, 0);
}

/* The kernel takes from the ambient set what leaves these. */
static int keep(uint64_t kept, struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets) < 0)
		return error_errno(err, "reading capabilities");
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].effective = sets[i].permitted &= (uint32_t)(kept >> 32 * i);
		sets[i].inheritable &= sets[i].permitted;
	}
	if (syscall(SYS_capset, &header, sets) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return error_errno(err, "giving up capabilities");
	return 0;
}

int privileges_drop_ptrace(struct error *err)
{
	narrow_bounding_set(~PTRACE_BIT);
	return keep(~PTRACE_BIT, err);
}

int privileges_keep_only(unsigned int capability, struct error *err)
{
	narrow_bounding_set(UINT64_C(1) << capability);
	if (geteuid() == 0 &&
	    (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setgroups(0, NULL) < 0 ||
	     setresgid(NOBODY, NOBODY, NOBODY) < 0 || setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return error_errno(err, "becoming the user %d", NOBODY);
	return keep(UINT64_C(1) << capability, err);
}
