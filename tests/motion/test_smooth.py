import math
from collections import namedtuple

import numpy as np
import pytest

from evenframe.motion import Smooth, lerp, lerp_angle, predict

ALPHAS = [0, 0.1, 0.3, 0.5, 0.7, 0.999, 1]
NOT_NUMBERS = [math.nan, math.inf, True, "0.5", None]


def test_prediction_adds_velocity_times_time():
    assert predict(500, 100, 0.3) == 530
    assert predict((500, 0), (100, -10), 0.5) == (550, -5)


def test_interpolation_is_exact_at_both_ends_and_at_rest():
    assert lerp(1e16, 0.1, 1) == 0.1
    assert lerp(0.1, 1e16, 0) == 0.1
    assert [lerp(0.1, 0.1, alpha) for alpha in ALPHAS] == [0.1] * len(ALPHAS)
    assert [lerp(0, 8, alpha) for alpha in (-0.5, 0.25, 0.75, 1.5)] == [-4, 2, 6, 12]


def test_a_spawned_object_is_drawn_where_it_spawned():
    assert {Smooth(500).at(alpha) for alpha in ALPHAS} == {500}


def test_a_teleport_draws_nothing_on_the_way():
    x = Smooth(0)
    x.teleport(1000)
    assert {x.at(alpha) for alpha in ALPHAS} == {1000}
    x.move_to(1010)
    assert x.at(0.5) == 1005


def test_a_shift_of_the_origin_keeps_the_motion():
    x = Smooth(98)
    x.move_to(100)
    x.shift(-100)
    assert (x.previous, x.at(0.5), x.current) == (-2, -1, 0)


@pytest.mark.parametrize(
    ("start", "end", "alpha", "drawn"),
    [(358, 2, 0.5, 0), (2, 358, 0.75, 359), (-10, 730, 0.25, 355), (0, -1e-13, 0.01, 0)],
)
def test_angles_turn_the_shorter_way(start, end, alpha, drawn):
    assert lerp_angle(start, end, alpha) == drawn
    assert lerp_angle(np.array([start]), np.array([end]), alpha).tolist() == [drawn]


def test_angles_may_be_radians():
    heading = Smooth(math.pi - 0.1, angle="radians")
    heading.move_to(-math.pi + 0.1)
    assert heading.at(0.5) == pytest.approx(math.pi)


@pytest.mark.parametrize("make", [tuple, list, namedtuple("Point", "x y")._make])
def test_sequences_keep_their_type(make):
    place = Smooth(make([0, 10]))
    place.move_to(make([4, 20]))
    assert place.at(0.5) == make([2, 15])
    assert type(place.at(0.5)) is type(make([0, 0]))


@pytest.fixture(params=["pygame:Vector3", "pyglet.math:Vec3", "panda3d.core:LPoint3f", "numpy:"])
def vector(request):
    module, name = request.param.split(":")
    module = pytest.importorskip(module)
    return getattr(module, name) if name else lambda *parts: np.array(parts, float)


def test_a_vector_changed_in_place_does_not_change_the_past(vector):
    position = vector(0, 0, 0)
    place = Smooth(position)
    for _ in range(2):
        position += vector(8, 4, 0)
        place.move_to(position)
    for seen in (position, place.at(0), place.at(1), place.previous, place.current):
        seen += vector(100, 100, 100)
    assert tuple(place.at(0.25)) == (10, 5, 0)
    assert type(place.at(0.25)) is type(place.at(0.75)) is type(position)


def test_vectors_mix_with_tuples(vector):
    place = Smooth(vector(0, 0, 0))
    place.move_to((4, 4, 4))
    place.shift((1, 2, 3))
    assert tuple(place.at(0.5)) == (3, 4, 5)
    assert tuple(predict(vector(1, 1, 1), (2, 4, 6), 0.5)) == (2, 3, 4)


@pytest.mark.parametrize("method", ["move_to", "teleport", "shift"])
def test_what_is_drawn_stays_the_kind_of_the_first_value(vector, method):
    for first, then in [(vector(0, 0, 0), (4, 4, 4)), ((0, 0, 0), vector(4, 4, 4))]:
        place = Smooth(first)
        getattr(place, method)(then)
        assert {type(place.at(0.5)), type(place.previous), type(place.current)} == {type(first)}
        assert tuple(place.current) == (4, 4, 4)


def test_a_vector_of_angles_turns_each_the_shorter_way(vector):
    assert tuple(lerp_angle(vector(358, 0, 10), vector(2, 90, 330), 0.5)) == (0, 45, 350)


@pytest.mark.parametrize("rows", [[1], 1, slice(1, 2), np.array([False, True, False])])
def test_some_rows_teleport_while_the_others_move_on(rows):
    places = Smooth(np.zeros((3, 2)))
    places.move_to(np.full((3, 2), 10.0))
    places.teleport((70, 80), rows=rows)
    places.teleport(np.zeros((0, 2)), rows=[])
    assert places.at(0.5).tolist() == [[5, 5], [70, 80], [5, 5]]
    assert places.at(0.5, rows=rows).ravel().tolist() == [70, 80]


def test_rows_added_to_an_array_start_at_rest():
    places = Smooth(np.array([0.0, 0.0]))
    places.move_to(np.array([2.0, 4.0, 500.0]))
    assert places.at(0.5).tolist() == [1, 2, 500]
    places.move_to(np.array([4.0]))
    assert places.at(0.5).tolist() == [3]


def test_float32_stays_float32():
    places = Smooth(np.zeros((2, 2), np.float32))
    places.move_to(np.zeros((2, 2)))
    places.shift((1, 2))
    assert places.at(0.3).dtype == np.float32
    assert places.at(0.3).tolist() == [[1, 2], [1, 2]]


def test_unsigned_integers_do_not_wrap_round():
    assert lerp(np.array([200], np.uint8), np.array([100], np.uint8), 0.25).tolist() == [175]
    assert lerp((np.uint8(200),), (np.uint8(100),), 0.25) == (175,)
    assert lerp_angle(np.uint16(350), np.uint16(10), 0.25) == 355


def test_an_array_of_no_dimensions_is_a_number():
    x = Smooth(np.array(0.0))
    x.move_to(np.array(2))
    x.move_to(4)
    assert x.at(0.5) == 3


def test_an_array_of_times_goes_by_row():
    ones, times = np.ones((2, 2)), np.array([0.5, 1.0])
    assert predict(ones, 2 * ones, times).tolist() == [[2, 2], [3, 3]]
    assert predict((1, 1), 2 * ones, times).tolist() == [[2, 2], [3, 3]]
    assert lerp(ones, 3 * ones, times).tolist() == [[2, 2], [3, 3]]


@pytest.mark.parametrize("function", [lerp, lerp_angle, predict])
@pytest.mark.parametrize("bad", NOT_NUMBERS)
def test_the_functions_refuse_what_is_not_a_finite_number(function, bad):
    with pytest.raises((TypeError, ValueError), match=r"alpha|ahead"):
        function(0.0, 1.0, bad)


@pytest.mark.parametrize("bad", [*NOT_NUMBERS, -0.1, 16])
def test_alpha_must_be_from_0_to_1(bad):
    with pytest.raises((TypeError, ValueError), match="alpha"):
        Smooth(0.0).at(bad)


@pytest.mark.parametrize("method", ["move_to", "teleport", "shift"])
@pytest.mark.parametrize("bad", [*NOT_NUMBERS, (1, 2, 3), (1, math.nan), np.zeros((2, 2))])
def test_a_bad_value_is_refused_and_changes_nothing(method, bad):
    place = Smooth((0, 0))
    place.move_to((2, 4))
    with pytest.raises((TypeError, ValueError), match="must be"):
        getattr(place, method)(bad)
    assert place.at(0.5) == (1, 2)


def test_a_shape_that_differs_further_in_is_refused_at_once():
    with pytest.raises(ValueError, match="shaped like"):
        Smooth([(0, 0), (1, 1)]).move_to([(0, 0), (1, 1, 1)])
    with pytest.raises(ValueError, match="offset"):
        Smooth(np.zeros((1, 2))).shift(np.ones((3, 2)))


def test_bad_rows_are_refused_and_change_nothing():
    places = Smooth(np.zeros((3, 2)))
    with pytest.raises(ValueError, match=r"positions\[rows\]"):
        places.teleport(np.ones((3, 2)), rows=[0, 1])
    with pytest.raises(IndexError):
        places.teleport((1, 1), rows=[0, 3])
    for bad in (True, "0", 0.5, np.nonzero([1, 0, 1])):
        with pytest.raises(TypeError, match="rows"):
            places.teleport((1, 1), rows=bad)
    with pytest.raises(TypeError, match="NumPy array"):
        Smooth(0.0).at(0.5, rows=[0])
    assert not places.at(0.5).any()


def test_an_unknown_unit_of_angle_is_refused():
    with pytest.raises(TypeError, match="'degrees', 'radians'"):
        Smooth(0, angle=True)
    with pytest.raises(ValueError, match="'degrees', 'radians'"):
        lerp_angle(0, 1, 0.5, unit="deg")


def test_a_rect_is_refused_with_the_fix():
    pygame = pytest.importorskip("pygame")
    with pytest.raises(TypeError, match=r"rect\.center"):
        Smooth(pygame.Rect(0, 0, 1, 1))


def test_a_correction_is_spread_evenly_over_the_next_moves():
    x = Smooth(30)
    x.move_to(35)
    for wrong_tick in (5, 0):
        x.correct(wrong_tick, ticks=5)
    assert x.at(0.5) == 32.5
    drawn = []
    for tick in range(1, 8):
        x.move_to(5 * tick)
        drawn.append(x.at(1))
    assert drawn == pytest.approx([33, 31, 29, 27, 25, 30, 35])


def test_a_correction_follows_shifts_and_ends_with_a_teleport():
    places = Smooth(np.array([8.0, 8.0]))
    places.correct(np.zeros(3), ticks=2)
    places.shift(100)
    places.teleport(50, rows=[1])
    places.move_to(np.array([100, 50, 100]))
    assert places.at(1).tolist() == [104, 50, 100]


def test_a_corrected_angle_turns_the_shorter_way():
    heading = Smooth(350, angle="degrees")
    heading.correct(10, ticks=2)
    heading.move_to(10)
    assert heading.at(1) == 0
