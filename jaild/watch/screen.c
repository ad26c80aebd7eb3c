/*
 * jaild watch for people: one line for each destination, and one key for each answer.
 *
 * On a terminal a destination's line is kept up to date, and the oldest open question stands below the lines. Elsewhere
 * a destination gets a line whenever its verdict changes.
 */
#include "jaild/report/say.h"
#include "jaild/watch/canvas.h"
#include "jaild/watch/view.h"
#include "nsbridge/asking.h"
#include "policy/explain.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

static const double REDRAW_SECONDS = 0.1; /* for a line in which only the count has changed */
/* The jail can take a question back and put another in its place, just as the user reaches for a key. */
static const double DEAF_SECONDS = 1;
static const double SPELLING_SECONDS = 2; /* between two letters of an answer that is typed as a word */

enum {
	DESTINATIONS_MAX = 1024, /* beyond them the oldest is forgotten, and gets a new line if it comes again */
	LINE_MAX_SIZE = RULE_TEXT_MAX + 128,
};

struct destination_line {
	char *subject;
	enum outcome outcome;
	struct identity caller;
	size_t count; /* since the outcome last changed */
	time_t time;
	struct canvas_place place;
	bool is_stale;
};

static struct {
	struct ev_loop *loop;
	struct channel *jail;
	struct canvas canvas;
	struct destination_line lines[DESTINATIONS_MAX];
	size_t lines_made;
	ev_timer redraw;
	struct open_question {
		uint32_t id;
		char *text;
	} questions[ASKS_MAX];
	size_t question_count;
	double deaf_until;
	const char *rest_of_answer; /* the letters that would follow the last key, if the user spells the answer out */
	double spelling_until;
	struct termios modes;
	bool has_modes;
} screen;

static void show_prompt(void)
{
	canvas_prompt(&screen.canvas, screen.question_count ? screen.questions[0].text : NULL);
}

static void restore_prompt(void)
{
	if (screen.canvas.is_terminal)
		show_prompt();
}

static void draw_line(struct destination_line *line)
{
	static const char *const words[OUTCOMES] = { "allowed", "down", "denied" };
	static const enum colour colours[OUTCOMES] = { COLOUR_GREEN, COLOUR_YELLOW, COLOUR_RED };
	char clock[16], count[32] = "", text[LINE_MAX_SIZE];
	strftime(clock, sizeof(clock), "%T", localtime_r(&line->time, &(struct tm){ 0 }));
	if (line->count > 1)
		snprintf(count, sizeof(count), ", %zu times", line->count);
	snprintf(text, sizeof(text), "%s  %-7s  %-32s  %s%s", clock, words[line->outcome], line->subject,
	         line->caller.program, count);
	canvas_draw(&screen.canvas, &line->place, colours[line->outcome], text);
	line->is_stale = false;
}

static void redraw_stale(void)
{
	for (size_t i = 0; i < DESTINATIONS_MAX; i++)
		if (screen.lines[i].is_stale)
			draw_line(&screen.lines[i]);
}

static void on_redraw(struct ev_loop *loop, ev_timer *timer, int events)
{
	ev_timer_stop(loop, timer);
	redraw_stale();
	restore_prompt();
}

static struct destination_line *line_for(const char *subject)
{
	for (size_t i = 0; i < DESTINATIONS_MAX && screen.lines[i].subject; i++)
		if (strcmp(screen.lines[i].subject, subject) == 0)
			return &screen.lines[i];
	char *copy = strdup(subject);
	if (!copy)
		return NULL;
	struct destination_line *line = &screen.lines[screen.lines_made++ % DESTINATIONS_MAX];
	free(line->subject);
	*line = (struct destination_line){ copy };
	return line;
}

static void show_attempt(const struct event *event)
{
	struct destination_line *line = line_for(explain_subject(event, (char[RULE_TEXT_MAX]){ "" }));
	if (!line)
		return;
	line->count = line->outcome == event->outcome ? line->count + 1 : 1;
	line->outcome = event->outcome;
	line->caller = event->caller;
	line->time = time(NULL);
	if (line->count == 1) {
		draw_line(line);
		restore_prompt();
	} else if (screen.canvas.is_terminal) {
		line->is_stale = true;
		if (!ev_is_active(&screen.redraw))
			timer_restart(screen.loop, &screen.redraw, REDRAW_SECONDS);
	}
}

static void show_question(uint32_t id, const struct event *event)
{
	char *text;
	if (screen.question_count == ASKS_MAX ||
	    asprintf(&text, "let %s reach %s? [o]nce, [a]lways in this jail, [n]o:", event->caller.program,
	             explain_subject(event, (char[RULE_TEXT_MAX]){ "" })) < 0)
		return;
	screen.questions[screen.question_count++] = (struct open_question){ id, text };
	if (screen.question_count == 1)
		show_prompt();
}

static void remove_question(size_t index)
{
	struct open_question *question = &screen.questions[index];
	free(question->text);
	memmove(question, question + 1, (--screen.question_count - index) * sizeof(*question));
	if (index == 0)
		show_prompt();
}

static void withdraw_question(uint32_t id)
{
	for (size_t i = 0; i < screen.question_count; i++) {
		if (screen.questions[i].id != id)
			continue;
		if (i == 0 && screen.has_modes)
			screen.deaf_until = ev_now(screen.loop) + DEAF_SECONDS;
		remove_question(i);
	}
}

static void show_notice(const char *text)
{
	canvas_prompt(&screen.canvas, NULL);
	fflush(stdout);
	say("%s", text);
	canvas_forget(&screen.canvas);
	restore_prompt();
}

static void answer(enum choice choice)
{
	if (!screen.question_count || ev_now(screen.loop) < screen.deaf_until)
		return;
	channel_send(screen.jail, &(struct message){ MSG_DECISION, .decision = { screen.questions[0].id, choice } },
	             NULL);
	remove_question(0);
}

static void take_key(int key)
{
	if (key == 'q')
		ev_break(screen.loop, EVBREAK_ALL);
	for (enum choice choice = 0; choice < CHOICES; choice++) {
		if (key == choice_words[choice][0]) {
			screen.rest_of_answer = choice_words[choice] + 1;
			answer(choice);
		}
	}
}

/* The "n" of a typed "no" answers one question, and its "o" must not let the next one through once. */
static bool spells_out_answer(int key)
{
	const char *rest = screen.rest_of_answer;
	bool continues = rest && rest[0] && rest[0] == key && ev_now(screen.loop) < screen.spelling_until;
	screen.rest_of_answer = continues ? rest + 1 : NULL;
	screen.spelling_until = ev_now(screen.loop) + SPELLING_SECONDS;
	return continues;
}

/* Of keys that come together only the first counts, so that a paste cannot answer a question that nobody has seen. */
static void take_input(struct bytes input)
{
	bool is_first = true;
	for (uint8_t key; bytes_u8(&input, &key);) {
		if (!spells_out_answer(tolower(key)) && is_first)
			take_key(tolower(key));
		is_first = is_first && isspace(key);
	}
}

/* With no key to suspend it, nothing but an exit has to put the modes back. */
static void read_single_keys(void)
{
	screen.has_modes = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &screen.modes) == 0;
	struct termios modes = screen.modes;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	modes.c_cc[VSUSP] = _POSIX_VDISABLE;
	if (screen.has_modes)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &modes);
}

static void start(struct ev_loop *loop, struct channel *jail)
{
	screen.loop = loop;
	screen.jail = jail;
	canvas_open(&screen.canvas);
	ev_init(&screen.redraw, on_redraw);
	read_single_keys();
}

static void finish(void)
{
	redraw_stale();
	canvas_prompt(&screen.canvas, NULL);
	if (screen.has_modes)
		tcsetattr(STDIN_FILENO, TCSANOW, &screen.modes);
}

const struct watch_view screen_view = { start,       show_attempt, show_question, withdraw_question,
	                                show_notice, take_input,   finish };
