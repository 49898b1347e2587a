"""Menus of pygame_gui, for the mouse or the arrows and Enter, and the slots for saved games."""

import io
from collections.abc import Callable
from pathlib import Path

import art
import pygame
import pygame_gui
from pygame import Rect, Surface
from view import HEIGHT, SIZE, WIDTH, View
from world import World

from evenframe import Frame, saving
from evenframe.hosts.pygame import PygameLoop

SLOTS = "Autosave", "Slot 1", "Slot 2", "Slot 3"
THUMBNAIL = 192, 120
STEPS = {pygame.K_UP: -1, pygame.K_LEFT: -1, pygame.K_DOWN: 1, pygame.K_RIGHT: 1}
THEME = {
    "button": {
        "colours": {
            "normal_bg": "#161a30", "normal_border": "#39406a", "normal_text": art.PAPER,
            "hovered_bg": "#262c4e", "hovered_border": art.GOLD, "hovered_text": art.PAPER,
            "selected_bg": art.GOLD, "selected_border": art.GOLD, "selected_text": art.INK,
        },
        "font": {"name": "noto_sans", "size": "19"},
        "misc": {"shape": "rounded_rectangle", "shape_corner_radius": "10", "shadow_width": "0"},
    }
}  # fmt: skip

Backdrop = Callable[[Frame], None]


def events() -> list[pygame.Event]:
    """Return this frame's events. The close button ends the program from any scene."""
    found = pygame.event.get()
    if any(event.type == pygame.QUIT for event in found):
        raise SystemExit
    return found


def pressed(found: list[pygame.Event], key: int) -> bool:
    return any(event.type == pygame.KEYDOWN and event.key == key for event in found)


def run_menu(view: View, backdrop: Backdrop, title: str, places: dict[str, Rect]) -> str | None:
    """Return the label of the button that the player chooses, or None for Esc."""
    gui, labels, chosen = pygame_gui.UIManager(SIZE, THEME), list(places), 0
    buttons = [pygame_gui.elements.UIButton(places[label], label, gui) for label in labels]
    buttons[chosen].select()
    pygame.display.set_caption(f"Lantern: {title}")
    for frame in PygameLoop():
        for event in events():
            gui.process_events(event)
            key = event.key if event.type == pygame.KEYDOWN else None
            if event.type == pygame_gui.UI_BUTTON_PRESSED:
                return event.ui_element.text
            if key in (pygame.K_RETURN, pygame.K_ESCAPE):
                return labels[chosen] if key == pygame.K_RETURN else None
            if key in STEPS:
                buttons[chosen].unselect()
                chosen = (chosen + STEPS[key]) % len(buttons)
                buttons[chosen].select()
        gui.update(frame.dt)
        backdrop(frame)
        view.put(art.text(" ".join(title.upper()), 58, art.GOLD, "Bold"), (WIDTH / 2, 130))
        gui.draw_ui(view.screen)
        view.label("Enter chooses.  Esc goes back.", HEIGHT - 34)
    return None


def blurred(view: View) -> Backdrop:
    """A still backdrop, from what the screen shows."""
    picture = pygame.transform.box_blur(view.screen, 7)
    picture.fill("gray50", special_flags=pygame.BLEND_RGB_MULT)
    return lambda frame: view.screen.blit(picture)


def choose(view: View, behind: Backdrop, title: str, note: str, *labels: str) -> str | None:
    def backdrop(frame: Frame) -> None:
        behind(frame)
        words = art.text(note, 19, style="Italic")
        view.screen.blit(words, words.get_rect(midtop=(WIDTH / 2, 178)))

    places = {label: Rect(360, 290 + 58 * row, 240, 48) for row, label in enumerate(labels)}
    return run_menu(view, backdrop, title, places)


def slot_path(folder: Path, slot: str) -> Path:
    return folder / f"{slot.lower().replace(' ', '')}.save"


def describe(world: World, screen: Surface) -> dict[str, object]:
    """Return the metadata of a save: what its card in the menu shows."""
    picture = io.BytesIO()
    pygame.image.save(pygame.transform.smoothscale(screen, THUMBNAIL), picture, "jpg")
    return {"score": world.score(), "picture": picture.getvalue()}


def clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60))


def card(path: Path) -> Surface:
    """Show what a slot holds, without loading it."""
    picture = Surface((208, 196), pygame.SRCALPHA)
    pygame.draw.rect(picture, "#161a30", picture.get_rect(), border_radius=10)
    picture.fill(art.INK, ((8, 8), THUMBNAIL))
    try:
        slot = saving.info(path)
        picture.blit(pygame.image.load(io.BytesIO(slot.metadata["picture"])), (8, 8))
        lines = [slot.metadata["score"], f"{clock(slot.seconds)} played"]
    except FileNotFoundError:
        lines = ["Empty"]
    except (OSError, saving.SaveError, pygame.error, KeyError, TypeError):
        lines = ["Damaged"]
    for row, line in enumerate(lines):
        words = art.text(line, 15, "#8890b0" if row else art.PAPER)
        picture.blit(words, words.get_rect(center=(104, 149 + 24 * row)))
    return picture


def choose_slot(view: View, behind: Backdrop, title: str, folder: Path) -> Path | None:
    slots = SLOTS if title == "Load" else SLOTS[1:]
    left = WIDTH / 2 - 112 * len(slots) + 8
    places = {slot: Rect(left + 224 * n, 424, 208, 48) for n, slot in enumerate(slots)}
    cards = [(card(slot_path(folder, slot)), place.move(0, -208)) for slot, place in places.items()]

    def backdrop(frame: Frame) -> None:
        behind(frame)
        view.screen.blits(cards)

    slot = run_menu(view, backdrop, title, places)
    return slot_path(folder, slot) if slot else None
