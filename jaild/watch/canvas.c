#include "jaild/watch/canvas.h"

#include "common/text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define CURSOR_UP "\033[%zuA"
#define CURSOR_DOWN "\033[%zuB"
#define ERASE_LINE_END "\033[K"
#define ERASE_BELOW "\033[J"

enum {
	TEXT_MAX = 8 * PATH_MAX
};

static struct winsize window(void)
{
	struct winsize size = { 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size.ws_col && size.ws_row ? size : (struct winsize){ .ws_row = 24, .ws_col = 80 };
}

/* A space follows each text, so that the erasing after it cannot take the last letter of a full row. */
static size_t height_of(const char *text)
{
	return strlen(text) / window().ws_col + 1;
}

static void put(const struct canvas *canvas, enum colour colour, const char *text)
{
	if (canvas->has_colour && colour)
		printf("\033[%dm%s\033[0m", colour, text);
	else
		fputs(text, stdout);
	if (canvas->is_terminal)
		fputs(" " ERASE_LINE_END, stdout);
}

void canvas_open(struct canvas *canvas)
{
	bool is_terminal = isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "", "dumb") != 0;
	*canvas = (struct canvas){ is_terminal, is_terminal && !(getenv("NO_COLOR") ?: "")[0] };
}

void canvas_prompt(struct canvas *canvas, const char *text)
{
	if (canvas->prompt_height > 1)
		printf(CURSOR_UP, canvas->prompt_height - 1);
	if (canvas->prompt_height)
		fputs("\r" ERASE_BELOW, stdout);
	canvas->prompt_height = 0;
	if (!text)
		return;
	char safe[TEXT_MAX];
	put(canvas, COLOUR_BOLD, text_escape(text, safe, sizeof(safe)));
	if (!canvas->is_terminal) {
		putchar('\n');
		return;
	}
	canvas->prompt_height = height_of(safe);
	size_t lowest = canvas->rows + canvas->prompt_height, visible = window().ws_row;
	if (lowest > canvas->first_known + visible)
		canvas->first_known = lowest - visible;
}

void canvas_draw(struct canvas *canvas, struct canvas_place *place, enum colour colour, const char *text)
{
	if (canvas->columns != window().ws_col) /* the terminal may have wrapped the lines anew */
		canvas_forget(canvas);
	canvas->columns = window().ws_col;
	char safe[TEXT_MAX];
	size_t height = height_of(text_escape(text, safe, sizeof(safe))), up = place ? canvas->rows - place->row : 0;
	bool is_in_reach = canvas->is_terminal && place && place->height == height &&
	                   place->row >= canvas->first_known && up < window().ws_row;
	canvas_prompt(canvas, NULL);
	if (is_in_reach)
		printf(CURSOR_UP, up);
	put(canvas, colour, safe);
	putchar('\n');
	if (is_in_reach && up > height)
		printf(CURSOR_DOWN, up - height);
	if (is_in_reach)
		return;
	if (place)
		*place = (struct canvas_place){ canvas->rows, height };
	canvas->rows += height;
}

void canvas_forget(struct canvas *canvas)
{
	canvas->first_known = canvas->rows;
}
