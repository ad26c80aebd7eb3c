/*
 * Keeps a child's exit from failing a stopped call, in the programs where it would.
 *
 * Before Linux 7.4, a signal whose handler lacks SA_RESTART fails a call that the gate has yet to receive, with EINTR.
 * Ruby 3.1 and BusyBox's shell install such a handler for SIGCHLD unasked. Ruby then takes the connect for one that is
 * under way, and the shell gives up on a redirection. So the filter stops each change of that handler, and the gate
 * adds the flag to the caller's argument before it lets the call run. That argument is libc's own copy, on the stack.
 *
 * It does so only for a table of programs that wait for children in calls which the flag does not affect. Others rely
 * on the interruption: Python runs a handler only once the call has returned, so a wait on an Event that the handler
 * sets would never end.
 *
 * A filter cannot tell programs apart, so every program's change is stopped, and a handler without SA_RESTART can fail
 * that call as it can any other. The filter therefore stops no other signal's change and no query, and the call is
 * served without a turn of the event loop. Programs mostly make it once at their start, or with signals blocked.
 */
#pragma once

#include "seccomp/notification.h"

/* For rt_sigaction(), on the receiving thread. */
void child_handlers_serve(const struct notification *call);
