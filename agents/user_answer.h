/* What the user can say to a question in an agent's screen, in the order in which it is offered. */
#pragma once

enum user_answer {
	ANSWER_ONCE,
	ANSWER_ALWAYS,
	ANSWER_DOWNLOADS, /* always, but only the requests of FETCH */
	ANSWER_NO,
	ANSWERS,
};
