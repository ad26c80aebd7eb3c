/*
 * The messages between jaild's processes. Each type has fields of its own, in the member of the union that is named
 * beside it. Which process accepts which, and when, is a table in that process's main file.
 */
#pragma once

#include "common/bytes.h"
#include "common/event.h"
#include "common/jail_addresses.h"
#include "common/port_list.h"
#include "ipc/protocols_messages.h"

#include <limits.h>

enum message_type {
	/* From several processes. */
	MSG_READY,  /* the sender's set-up is over */
	MSG_FAULT,  /* fault: the sender cannot go on */
	MSG_NOTICE, /* notice: a line for the user */

	/* Between the launcher and the gate. */
	MSG_UNSHARED, /* the user namespace waits for its ids */
	MSG_MAPPED,
	MSG_STOPPED,       /* stopped: the command has; from a monitor with its pidfd, in place of the pid */
	MSG_EXITED,        /* exited: the command has */
	MSG_PASS_SIGNAL,   /* pass_signal: to the command; from `jaild exec` to its monitor too */
	MSG_NO_DATAGRAMS,  /* refused: someone was refused a unix datagram socket */
	MSG_NO_SSH_AGENT,  /* refused: someone has tried JAIL_NO_SSH_AGENT */
	MSG_INSIDE_STATUS, /* with a socket on which `jaild status` inside waits for the rules */
	MSG_FILE_RULE,     /* file_rule: one more or one less, from the next MSG_CHECK_FILES on */
	MSG_CHECK_FILES,   /* check_files: cover what the host has made, and then send this back */
	MSG_RULING,        /* ruling: part of the answer to a MSG_INQUIRE_PATH, which then comes back too */

	/* Between the gate and the command's process. */
	MSG_MOUNT,    /* with one: to the gate the jail's /proc, and from it the jail's root */
	MSG_CONFINED, /* confined: its filter is loaded; with its pidfd */
	MSG_WAITED,   /* waited, from jaild-init: the command has stopped, gone on or ended */

	/* Between the launcher and the bridge. */
	MSG_EVENT,           /* event; from the gate too */
	MSG_PRINTED,         /* printed: a denial has had its line; to the gate too */
	MSG_ABANDON,         /* if the command has ended, do not wait to deliver what it has sent */
	MSG_LOOKUP,          /* lookup: of a record other than an address, for a name that no rule allows */
	MSG_NEW_HOSTS,       /* with a copy of /etc/hosts, which has changed */
	MSG_NEW_RESOLV_CONF, /* likewise */
	MSG_START_PROTOCOLS, /* with that process's end of its channel to the bridge */
	MSG_AUTHORITY,       /* with a file that protocols/opened/authority.h describes; to the protocols process too */
	MSG_FINISHED,        /* finished: the sender has no more events; from the gate too */

	/* From the bridge to the gate. */
	MSG_ADDRESSES,      /* addresses: those that the jail's network needs, and the cores to poll on */
	MSG_NAMESERVERS,    /* nameservers: resolv.conf has changed */
	MSG_UDP_PORTS,      /* udp_ports: a change of the rules may have added some */
	MSG_DIALLING,       /* dialling: a connect is allowed, and the far end is slow */
	MSG_ANSWER,         /* answer: the result of a connect; with --direct, and the host's socket */
	MSG_WHOSE_SOCKET,   /* whose_socket: the answer depends on whether a unix socket is the jail's own */
	MSG_DIAL_INSIDE,    /* dial_inside: for a client of the proxy */
	MSG_DIAL_PUBLISHED, /* dial_published: for a client of a published port */
	MSG_KILL,           /* --on-deny kill */

	/* From the gate to the bridge. */
	MSG_DNS_SOCKET,   /* with a nameserver's UDP socket */
	MSG_DIAG_SOCKET,  /* with a sock_diag socket of the jail's namespace */
	MSG_ENDS_SOCKET,  /* with another such, on which the kernel can tell of sockets that end */
	MSG_UDP_SOCKET,   /* with a socket that gets the datagrams for one port */
	MSG_LISTENING,    /* listening: a server has begun to; its call waits for a MSG_ANSWER */
	MSG_CONNECT,      /* connect */
	MSG_CONNECT_UNIX, /* connect_unix */
	MSG_STREAM,       /* stream: with the jail's end of an allowed connection */
	MSG_CANCEL,       /* cancel: that connection will not come about */
	MSG_CLIENT,       /* client: with a connection to the proxy or to a nameserver */
	MSG_DIALLED,      /* dialled: with a socket that is connecting to a server inside, unless there is an error */
	MSG_DRAIN,        /* the command has ended */
	MSG_HOLDING,      /* holding, from the bridge: the verdict waits for the user, or for a lookup */

	/* From the bridge to the protocols process, which also gets the gate's sockets, MSG_DRAIN and MSG_SYNC. */
	MSG_NEW_CLIENT,    /* new_client: with its socket */
	MSG_CLIENT_CLOSED, /* of_client: no process in the jail holds its socket any more */
	MSG_CLIENT_CUT,    /* of_client: the bridge has reset it, and forgotten it */
	MSG_REACHED,       /* reached: with the far end, for ROUTE_HTTP or if it is opened */
	MSG_OPEN,          /* open */
	MSG_JUDGED,        /* judged */
	MSG_RESOLVED,      /* resolved */
	MSG_SCAN,          /* scan */

	/* From the protocols process to the bridge. */
	MSG_REACH,       /* reach */
	MSG_RELEASE,     /* release */
	MSG_TUNNEL,      /* of_client: relay it to its far end from now on */
	MSG_CLIENT_DONE, /* of_client */
	MSG_TROUBLE,     /* trouble */
	MSG_GREETED,     /* greeted */
	MSG_JUDGE,       /* judge */
	MSG_RESOLVE,     /* resolve */
	MSG_SCANNED,     /* scanned */

	/* For named jails: from a client of the control socket to the launcher, which passes some on. */
	MSG_CHANGE,        /* change: one rule of a change; to the bridge too */
	MSG_COMMIT,        /* the change is whole; to the bridge too */
	MSG_PUBLISH,       /* publish; to the bridge too, with a socket unless it is a range */
	MSG_STATUS,        /* status */
	MSG_AGENT_FACTS,   /* the agent's shell prefix or hook asks for them */
	MSG_NEW_SKILLS,    /* folder: the agent may load skills from it that jaild has not checked; from the gate too */
	MSG_INQUIRE_PATH,  /* inquire_path: what the rules say of it; to the gate too */
	MSG_INQUIRE_HOST,  /* inquire_host: likewise */
	MSG_RELEASE_PATHS, /* release_paths: that tool no longer needs them held; to the gate too */
	MSG_WATCH,         /* send me events and questions */
	MSG_ATTEND,        /* send me denials, questions and visits */
	MSG_VISIT,         /* with a socket for the attendant, to which it goes on */
	MSG_DECISION,      /* decision: on a question; to the bridge too, for each attempt */
	MSG_HEAR,          /* with the descriptor to which lines for this client go */
	MSG_SPAWN,         /* spawn: with a channel for the command's monitor; to the spawner too */
	MSG_COMMAND_ENDED, /* exited: the one that this client has spawned */
	MSG_STOP,          /* end the jail; to the gate too */

	/* To such a client. */
	MSG_DONE,     /* done */
	MSG_DOCUMENT, /* with a file of JSON */
	MSG_QUESTION, /* question: for --on-deny ask; from the bridge too */
	MSG_WITHDRAW, /* withdraw: that question is no longer open; from the bridge and the attendant too */

	/* For named jails, between their own processes. */
	MSG_SYNC, /* sync: goes from the launcher through bridge and gate, and back behind all that they had sent */
	MSG_CONNECTION, /* connection: an open one, for a SYNC_STATUS */
	MSG_SERVER,     /* listening: a port that has a server inside, for the same */
	MSG_UNRELAYED,  /* unrelayed: an allowed connection of which the bridge holds no end */
	MSG_SPAWNED,    /* spawned: from a monitor, with its pidfd */

	/* Between `jaild exec` and its monitor, which also sends MSG_STOPPED, MSG_EXITED and the first three. */
	MSG_DESCRIPTOR,   /* descriptor: with one for the command */
	MSG_NEW_TERMINAL, /* asks for a pseudo-terminal of the jail's, and answers with its master */
	MSG_FOLDER,       /* folder: with the working folder */
	MSG_LAUNCH,       /* launch: with a file that launch_pack() has made; first to the launcher */
	MSG_FOREGROUND,   /* foreground: whether the command may use its terminal */
	MSG_CONTINUED,    /* the command has */
	MSG_HANDED_OVER,  /* answers a launch or a foreground that gives the command its terminal */
	MSG_TYPES,
};

/* An `id` is chosen by whoever starts an exchange, and every later message of that exchange repeats it. */
struct connect_request {
	uint32_t id;
	struct endpoint to;
	struct identity caller;
	bool may_hand_over; /* the caller can take the host's socket in place of its own */
};

struct unix_request {
	uint32_t id;
	const char *path;
	struct identity caller;
	bool path_is_foreign; /* it means another file outside the caller's mount namespace */
	bool is_datagram;
	bool is_hosts;  /* the gate has made sure that the socket is not the jail's own */
	uint64_t inode; /* of the caller's socket */
};

/* One call of an agent's own tool, for which a path is held: see gate/files/holds.h. */
struct tool_use {
	uint64_t caller, call; /* `call` is 0 for none */
};

struct path_inquiry {
	uint32_t id;
	const char *path;                  /* real */
	bool is_write, exists, is_refused; /* see front_end.h */
	struct tool_use use;
};

struct host_inquiry {
	const char *destination;
	bool is_for_tool, is_refused;
};

struct path_ruling {
	uint32_t id;
	struct event event;
	bool is_private; /* the jail has a copy of its own there */
};

struct answer {
	uint32_t id;
	int32_t error; /* 0 or an errno */
};

struct jail_network {
	struct address_list nameservers;
	struct address_list hostname_addresses; /* which are the jail's own inside */
	struct port_list udp_ports;
	int32_t polling_cores; /* counted outside, since file rules can hide a CPU quota from the gate */
};

enum sync_purpose {
	SYNC_CHANGE,
	SYNC_STATUS,
	SYNC_COMMAND_ENDED,
	SYNC_PURPOSES,
};

/* A unix socket's connection, or one that --direct has handed over. */
struct unrelayed_connection {
	struct event event;
	uint64_t inode; /* of the socket that the jail holds */
	bool path_is_foreign, is_datagram, is_once;
};

struct control_reply {
	bool has_ended; /* the jail has */
	bool fails;     /* there was a denial, and --on-deny makes that status 123 */
	bool is_quiet, confines_files;
};

enum descriptor_role {
	DESCRIPTOR_INHERITED,
	DESCRIPTOR_KEPT,     /* by --keep-fd */
	DESCRIPTOR_SLAVE,    /* of the command's own terminal */
	DESCRIPTOR_MASTER,   /* of the same */
	DESCRIPTOR_TERMINAL, /* the user's */
	DESCRIPTOR_ROLES,
};

struct message {
	enum message_type type;
	union {
		struct {
			const char *cause, *remedy;
		} fault;
		struct {
			const char *text;
		} notice;
		struct {
			int32_t pid, signal;
		} stopped;
		struct {
			int32_t wait_status;
		} exited;
		struct {
			struct identity caller;
		} refused;
		struct {
			int32_t listener; /* its number in that process */
		} confined;
		struct {
			int32_t wait_status;
			bool is_last; /* the jail has no other process, so jaild-init ends too */
		} waited;
		struct {
			struct event event;
			uint32_t receipt; /* for MSG_PRINTED, or 0 if nobody waits */
		} event;
		struct {
			uint32_t receipt;
		} printed;
		struct {
			bool denied;
			uint32_t events_lost;
		} finished;
		struct record_lookup lookup;
		struct jail_network addresses;
		struct address_list nameservers;
		struct port_list udp_ports;
		struct {
			uint32_t id;
			uint16_t port; /* 0 if the gate cannot tell: then the call is yet to run, and does not wait */
		} listening;
		struct {
			uint32_t id;
		} dialling, holding, stream, cancel, spawn, spawned, check_files;
		struct {
			uint32_t id;
			bool is_answered;
		} withdraw;
		struct {
			uint8_t list, origin, layer; /* as in policy/files/rules.h */
			bool only_protects, is_forgotten;
			uint32_t fixed; /* 0 unless it is a pattern */
			const char *text;
		} file_rule;
		struct path_inquiry inquire_path;
		struct host_inquiry inquire_host;
		struct path_ruling ruling;
		struct tool_use release_paths;
		struct answer answer, dialled;
		struct {
			uint32_t id;
			bool is_allowed; /* so only the log depends on it */
		} whose_socket;
		struct {
			uint32_t id;
			struct endpoint to;
		} dial_inside;
		struct {
			uint32_t id;
			uint16_t port;
			struct address client;
		} dial_published;
		struct {
			int32_t number;
			bool went_to_group;
		} pass_signal;
		struct connect_request connect;
		struct unix_request connect_unix;
		struct {
			uint16_t port;
			struct identity caller;
		} client;
		struct new_client new_client;
		struct {
			uint64_t id;
		} of_client;
		struct reach_request reach;
		struct reach_result reached;
		struct far_end_release release;
		struct trouble_report trouble;
		struct greeting greeted;
		struct opening_plan open;
		struct request_question judge;
		struct request_answer judged;
		struct name_query resolve;
		struct name_answer resolved;
		struct scan_request scan;
		struct scan_result scanned;
		struct {
			enum change_verb verb;
			const char *rule; /* in its canonical spelling */
		} change;
		struct {
			const char *text;
		} publish;
		struct {
			bool is_brief;
		} status;
		struct {
			uint32_t id;
			enum choice choice;
		} decision;
		struct control_reply done;
		struct {
			uint32_t id;
			struct event event;
		} question, connection;
		struct {
			uint32_t id;
			enum sync_purpose purpose;
			uint32_t open_connections;
		} sync;
		struct unrelayed_connection unrelayed;
		struct {
			enum descriptor_role role;
			int32_t number;
		} descriptor;
		struct {
			const char *path;
		} folder;
		struct {
			bool is_foreground;
		} launch, foreground;
	};
	struct bytes payload; /* only MSG_SCAN and MSG_RESOLVED have one */
};

enum {
	MESSAGE_TEXT_MAX = PATH_MAX + 16,                                 /* with its NUL. A message has at most four */
	MESSAGE_SIZE_MAX = sizeof(struct message) + 4 * MESSAGE_TEXT_MAX, /* less its payload */
	MESSAGE_PAYLOAD_MAX = 64 * 1024,
};

/* Returns the length. A text that is too long is cut, and NULL is sent as "". The payload must follow these bytes. */
size_t message_encode(const struct message *message, uint8_t out[MESSAGE_SIZE_MAX]);

/* Checks every field. The texts and the payload point into the input. */
bool message_decode(struct bytes in, struct message *out);

/* A number that changes with the messages' layout. A client must not talk to a jail whose number is another. */
uint32_t message_layout_id(void);
