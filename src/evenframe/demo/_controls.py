"""Keys and mouse. Whatever is to change the simulation goes through `loop.inputs`."""

from collections.abc import Iterable

import pygame

from evenframe import Loop
from evenframe.demo._camera import Camera
from evenframe.demo._colony import Look, Order, SwitchLoop

_SLOWEST, _FASTEST = 0.125, 8
_PAN_SPEED = 900  # pixels a second
_PAN_KEYS = {
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), -1 + 0j),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), 1 + 0j),
    **dict.fromkeys((pygame.K_UP, pygame.K_w), -1j),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), 1j),
}


class DemoControls:
    """Turns pygame's events into camera moves, loop settings and inputs."""

    def __init__(self, loop: Loop, camera: Camera, *, replaying: bool) -> None:
        self._loop = loop
        self._camera = camera
        self._follows_recording = replaying  # until the viewer takes the camera
        self._told: Look | None = None
        self._told_on_tick = -1

    def look_from(self, look: Look) -> None:
        """Put the camera where it was in a game that has been loaded."""
        if look != self._look():
            self._camera.drift_to(complex(look.x, look.y), look.height, 1)
        self._told, self._told_on_tick = None, -1

    def update(self, events: Iterable[pygame.Event], dt: float, look: Look) -> None:
        """Handle what has happened in the last `dt` real seconds. `look` is the colony's."""
        camera, before = self._camera, (self._camera.centre, self._camera.zoom)
        for event in events:
            self._handle(event)
        held = pygame.key.get_pressed()
        if direction := sum(way for key, way in _PAN_KEYS.items() if held[key]):
            camera.pan(direction * _PAN_SPEED * min(dt, 0.1))
        self._follows_recording &= before == (camera.centre, camera.zoom)
        if self._follows_recording:
            camera.drift_to(complex(look.x, look.y), look.height, min(10 * dt, 1))
        self._tell_of_camera()

    def _handle(self, event: pygame.Event) -> None:
        camera = self._camera
        if event.type == pygame.QUIT:
            self._loop.stop()
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)
        elif event.type == pygame.MOUSEWHEEL:
            camera.step_zoom(event.y, about=complex(*pygame.mouse.get_pos()))
        elif event.type == pygame.MOUSEMOTION and any(event.buttons[1:]):
            camera.pan(-complex(*event.rel))
        elif event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            point = camera.to_map(complex(*event.pos))
            self._loop.inputs.push(Order(round(point.real), round(point.imag)))

    def _press(self, key: int) -> None:
        loop = self._loop
        match key:
            case pygame.K_ESCAPE:
                loop.stop()
            case pygame.K_SPACE:
                loop.paused = not loop.paused
            case pygame.K_PERIOD:
                loop.paused = True
                loop.step()
            case pygame.K_PLUS | pygame.K_EQUALS | pygame.K_KP_PLUS:
                loop.speed = min(loop.speed * 2, _FASTEST)
            case pygame.K_MINUS | pygame.K_KP_MINUS:
                loop.speed = max(loop.speed / 2, _SLOWEST)
            case pygame.K_z:
                self._camera.step_zoom(1)
            case pygame.K_x:
                self._camera.step_zoom(-1)
            case pygame.K_n:
                loop.inputs.push(SwitchLoop())

    def _look(self) -> Look:
        centre = self._camera.centre
        return Look(round(centre.real), round(centre.imag), self._camera.height)

    def _tell_of_camera(self) -> None:
        """Only when it has moved, and once a tick at most, so that a pause piles nothing up."""
        look = self._look()
        if look != self._told and self._loop.tick_count != self._told_on_tick:
            self._loop.inputs.push(look)
            self._told, self._told_on_tick = look, self._loop.tick_count
