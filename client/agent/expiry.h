/* Deletes each kept trace when its capture goes, or after KEPT_ALONE_MS if it has none. */
#pragma once

/* Leaves a process to do so for each that has none: a new one, or one from before a reboot. */
void expiry_watch_all(void);
