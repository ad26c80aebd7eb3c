/*
 * Makes a call that has been allowed, on the folders that its walks have found.
 *
 * Each writable folder is a mount of its own, and the kernel renames and links only within one. So between two the gate
 * makes the call in the host's tree instead.
 */
#pragma once

#include "gate/files/guard.h"

/* Returns what the call comes to. An open leaves its file in the inquiry. */
int perform(struct inquiry *inquiry);

/* Ends an open, by giving that file to the caller. */
void perform_hand_over(struct inquiry *inquiry);
