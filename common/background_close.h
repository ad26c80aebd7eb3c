/*
 * Closes a descriptor without waiting for the kernel to release what is behind it.
 *
 * The last close of an inotify descriptor waits for a grace period of up to 15 ms, and an exit waits for its closes. So
 * the descriptor is sent to a unix socket, along with that socket itself, and all of this process's copies are closed.
 * Nobody can reach the two any more, which is what the kernel's collector of unix sockets looks for. From Linux 6.9
 * that runs on a thread of the kernel's. Before, it runs at once, and this takes as long as close().
 *
 * So for a moment after the exit, the inotify instance still counts against its user's limit.
 */
#pragma once

/* Like fd_close(). */
void background_close(int *fd);
