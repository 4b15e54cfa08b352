/* What the static programs have in place of the libraries that cannot be linked statically. */
#include <nss.h>
#include <systemd/sd-daemon.h>

#include "common/util/macros.h"

/* glibc would load the device's own name service modules, which may be of another version. */
__attribute__((constructor)) static void use_account_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}

/*
 * libsystemd has no static form. These give its answers for a program that systemd did not start,
 * so a static ringtapd cannot be a unit of Type=notify.
 */
int sd_notify(UNUSED int unset_environment, UNUSED const char *state)
{
	return 0;
}

int sd_watchdog_enabled(UNUSED int unset_environment, UNUSED uint64_t *usec)
{
	return 0;
}

int sd_listen_fds(UNUSED int unset_environment)
{
	return 0;
}

int sd_is_socket(UNUSED int fd, UNUSED int family, UNUSED int type, UNUSED int listening)
{
	return 0;
}
