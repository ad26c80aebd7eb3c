"""The user's side of jaild's questions in Claude Code's screen."""
import contextlib
import re

QUESTION = re.compile(r"“jaild” requests your input\n+((?:.*\n)+?).*Answer \(o(?:, a)?(?:, d)? or n\).*not set")
LABELS = {"once": "Once", "always": "Always", "downloads": "Downloads", "no": "No"}
TRIES, TRY_SECONDS = 30, 1


def question_on(screen):
    """The text of the question that waits for an answer, in one line, or None."""
    match = QUESTION.search(screen)
    return match and " ".join(match[1].split())


def press_until(tmux, key, condition):
    """Claude Code ignores a key that comes just after a dialog has opened, and shows no sign of when it listens."""
    for _ in range(TRIES):
        tmux.press(key)
        with contextlib.suppress(AssertionError):
            return tmux.until(condition, TRY_SECONDS)
    raise AssertionError(f"{key} has no effect on:\n{tmux.screen()}")


def accept(tmux):
    """Sends the choice that is marked."""
    press_until(tmux, "Enter", re.compile("❯ Accept").search)
    press_until(tmux, "Enter", lambda screen: "❯ Accept" not in screen)


def answer(tmux, choice):
    """Waits for a question, gives that answer with the keys that a user would, and returns the question."""
    question = tmux.until(question_on)
    press_until(tmux, choice[0], re.compile(f"❯ . {LABELS[choice]}").search)
    accept(tmux)
    return question
