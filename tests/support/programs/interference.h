/* How `saboteur` has a program that preloads libinterfere.so stall itself. */
#pragma once

#include <signal.h>

/* Both carry a length in milliseconds. */
#define SIGNAL_SPIN (SIGRTMIN + 5)
#define SIGNAL_BLOCK (SIGRTMIN + 6) /* uninterruptibly, on a child */
