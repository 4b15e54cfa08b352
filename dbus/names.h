/* The names that daemon and client share. The XML beside this file is the contract. */
#pragma once

#define TRACER_NAME "org.ringtap.Tracer1"
#define TRACER_INTERFACE TRACER_NAME
#define TRACER_PATH "/org/ringtap/Tracer1"
#define TRACER_ERROR_PREFIX "org.ringtap.Error."

/* `ringtapd --private` listens here, or with --state-dir DIR on DIR/run/socket. */
#define PRIVATE_RUN_DIR "/run/ringtap-private"
#define PRIVATE_DISK_DIR "/var/lib/ringtap-private"
#define PRIVATE_SOCKET_NAME "socket"

/* The capture that the whole group may use. */
#define BACKGROUND_CAPTURE "background"
#define LAST_BOOT_CAPTURE "last-boot"
