/* Makes a call that has been allowed, on the folders that its walks have found, and notes what it has made. */
#pragma once

#include "gate/files/guard.h"

/* Returns what the call comes to. An open leaves its file in the inquiry. */
int perform(struct inquiry *inquiry);

/* Ends an open, by giving that file to the caller. */
void perform_hand_over(struct inquiry *inquiry);
