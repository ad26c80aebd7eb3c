/*
 * listen(), in a jail whose ports may be published.
 *
 * A published port of the host is open only while a server inside listens. Such a server says "ready" as soon as its
 * listen() returns, and clients then connect at once. So the gate makes the call, and holds back its result until the
 * bridge has opened the host's port. Nothing is judged here.
 */
#pragma once

#include "gate/questions.h"
#include "seccomp/notification.h"

/* *fd is the gate's copy of a TCP socket of the jail's. It is closed before the caller can close its own. */
void listens_serve(struct questions *questions, const struct notification *call, int *fd);

/* For a caller whose socket the gate cannot take: the kernel runs the call, and the bridge looks a little later. */
void listens_serve_unseen(struct questions *questions, const struct notification *call);
