#pragma once

/*
 * For bulk work on a device: taking a trace must not cause the next stutter. The calling thread,
 * and what it starts, give way to others from now on, but keep a tenth of a contested CPU.
 */
void priority_lower(void);
