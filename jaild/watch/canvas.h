/*
 * Lines on stdout that can be written again while they are still on the screen, and one line below them for a prompt.
 *
 * It moves the cursor and never clears the screen, so what scrolls away stays in the terminal's history. Where stdout
 * is no terminal, every line is simply printed. All text is escaped here.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum colour {
	COLOUR_NONE = 0,
	COLOUR_BOLD = 1,
	COLOUR_RED = 31,
	COLOUR_GREEN = 32,
	COLOUR_YELLOW = 33,
};

/* Where a line is. Zeroed for one that has not been drawn. */
struct canvas_place {
	size_t row, height;
};

struct canvas {
	bool is_terminal, has_colour;
	size_t rows;        /* drawn so far */
	size_t first_known; /* the rows before it cannot be found any more */
	size_t prompt_height;
	unsigned short columns; /* when the last line was drawn */
};

void canvas_open(struct canvas *canvas);

/* Writes over the line's old text if it can, and else adds it. `place` may be NULL. It removes the prompt. */
void canvas_draw(struct canvas *canvas, struct canvas_place *place, enum colour colour, const char *text);

/* NULL removes it. */
void canvas_prompt(struct canvas *canvas, const char *text);

/* After something else has moved the lines, as a line on stderr does. */
void canvas_forget(struct canvas *canvas);
