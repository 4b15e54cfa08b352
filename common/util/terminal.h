/*
 * Traces hold other people's text, which must not steer the terminal that shows it. Here a byte
 * that is not UTF-8, and an ASCII control other than tab and newline, becomes \xNN. DEL and the C1
 * controls become \u00NN, so JSON stays valid and keeps its meaning.
 */
#pragma once

#include <stdio.h>

/* The length of the character that starts `text`, or 0 for a control or an invalid byte. */
size_t terminal_plain_length(const char *text, size_t size);

void terminal_print(FILE *out, const char *text);

/* An unbuffered stream that does the same to `fd`, and leaves it open. NULL with errno set. */
FILE *terminal_stream_open(int fd);
