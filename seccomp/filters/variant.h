/* The command's filter is compiled once for each set of these flags. */
#pragma once

enum {
	FILTER_UNIX_DATAGRAMS = 1 << 0, /* such sockets are allowed */
	FILTER_FILE_RULES = 1 << 1,
	FILTER_SERVERS = 1 << 2, /* the gate must know of servers inside, for published ports or for UDP rules */
	FILTER_VARIANTS = 1 << 3,
};
