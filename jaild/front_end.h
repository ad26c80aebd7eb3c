/*
 * What a front end, such as jaild-shell or `jaild agent`, may ask of the launcher.
 *
 * A front end fills a `struct options`, from a command line or by hand, and starts a jail with it. It takes part in the
 * running jail only through the two hooks of hooks.h. So the launcher knows nothing of any front end, and a front end
 * nothing of the jail's processes and their messages.
 *
 * These headers complete the interface, and tests/check_includes.py keeps the front ends to them:
 *
 *   cli/options.h, cli/file_options.h   the options, and the steps that settle them
 *   hooks.h                             what the launcher calls while the jail runs
 *   control/address.h                   the names of jails
 *   report/say.h                        lines on stderr
 *   stand_in.h                          ending as a command has ended
 *   witness.h                           whether a signal was for the whole process group
 */
#pragma once

#include "common/event.h"
#include "jaild/cli/options.h"
#include "jaild/hooks.h"

/* The commands of these names. Each prints its own faults, returns the exit status, and can be called once a process.
 */
int run_main(struct options *options);
int start_main(struct options *options);
int exec_main(struct options *options);
int stop_main(struct options *options);

/* The last step of run_main(). It takes a listener from address_claim() if the options have a name. */
int run_in_new_jail(struct options *options, int listener);

/* The pid of a named jail's launcher, or a negative errno: -ENOENT if this user has no such jail. */
pid_t front_end_find_launcher(const char *name, struct fault *fault);

/* Replaces this process with a program. If it cannot, it says why, and returns the status that a shell would give. */
int front_end_execute(char **command);

/*
 * An agent's jail is a named jail with no command of its own. It lives as long as the process that started it, by whose
 * pid the agent's helpers find it.
 */
struct detached;

/* Takes a listener from address_claim(), and returns once the jail is ready. NULL on failure. */
struct detached *agent_jail_start(struct options *options, int *listener, struct agent_session *session,
                                  struct fault *fault);

/*
 * Runs the agent as a child, outside the jail, and ends the jail after it. Returns the exit status, unless it dies of
 * the agent's signal. It closes this process's descriptors, but for stderr and `keep_fd`, which may be -1.
 */
int agent_jail_supervise(struct detached *jail, char **command, int keep_fd);

/* Adds those of the denials and hidden variables that the jail lacks. Grants among the rules are passed over. */
int agent_jail_deny(const struct changes *jail, const struct ruleset *destinations, const struct file_rules *files,
                    struct fault *fault);

/* For the agent's helpers. The first two return NULL on failure, and the last a wait status, having said any fault. */
json_t *agent_jail_fetch_facts(pid_t starter, struct fault *fault);
json_t *agent_jail_fetch_status(pid_t starter, struct fault *fault);
int agent_jail_change(pid_t starter, enum change_verb verb, const char *rule, struct fault *fault);
int agent_jail_publish(pid_t starter, const char *text, struct fault *fault);
int agent_jail_note_skills(pid_t starter, const char *folder, struct fault *fault);
int agent_jail_exec(pid_t starter, char *const *command);

/*
 * Has the jail judge a subject by its present rules: "read:PATH" or "write:PATH", with an absolute path, "HOST:PORT",
 * or "METHOD HOST[:PORT][/TARGET]". There, `*` is a method that no rule names, and WEBSOCKET a GET that opens one.
 * Returns a new ruling on the subject, with links followed, or NULL. A ruling has:
 *
 *   "subject", "is_allowed", "is_protected", "reason" (of common/event.h), and "why" for a denial
 *   "cure"         the rule that a user could be offered, or null
 *   "is_private"   the jail has a copy of its own there
 *   "is_narrowed"  the host is allowed, but request rules apply there
 */
json_t *agent_jail_inquire(pid_t starter, const char *subject, struct fault *fault);

/* `ruling` may be NULL. */
bool ruling_has_reason(json_t *ruling, enum reason reason);

struct agent_tool_call {
	const char *caller; /* a subagent, or NULL */
	const char *id;     /* or NULL */
	bool is_refused;    /* the user has not approved it, so what the rules deny is to be reported */
};

/*
 * The same for one of the agent's own tools, but as a list. For a read, the subject's ruling is followed by those on
 * the hidden paths below it, up to RULINGS_MAX in all. If the call has an id, the jail can put no link on the real path
 * until the call is released. Releasing without an id releases all of that caller's.
 */
json_t *agent_jail_inquire_for(pid_t starter, const struct agent_tool_call *call, const char *subject,
                               struct fault *fault);
int agent_jail_release(pid_t starter, const struct agent_tool_call *call, struct fault *fault);

/*
 * One of the agent's helpers can attend the jail, to put questions to the user. While it does, a connect that no rule
 * covers is held for it, as under --on-deny ask. It goes on once a rule allows it, and is denied when it is let go.
 */
struct attention {
	void (*denied)(void *owner, const struct event *event);
	void (*held)(void *owner, uint32_t id, const struct event *event);
	void (*released)(void *owner, uint32_t id, bool is_answered); /* in `jaild watch` */
	void (*noticed)(void *owner, const char *text);
	void (*visited)(void *owner, json_t *request, int *visitor); /* the reply is to be written to that socket */
	void *owner;
};

struct attendance;

/* The loop is broken when the jail ends, or if it has an attendant already. NULL on failure. */
struct attendance *agent_jail_attend(pid_t starter, struct ev_loop *loop, const struct attention *attention,
                                     struct fault *fault);
void agent_jail_let_go(struct attendance *attendance, uint32_t id);

/* For another helper. The attendant has heard all that came before. NULL on failure, and if there is no attendant. */
json_t *agent_jail_visit(pid_t starter, json_t *request, struct fault *fault);
