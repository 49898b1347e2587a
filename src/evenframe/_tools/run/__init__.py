"""`evenframe run`: pacing, recording, playing and profiling a pygame game that is not edited.

`launch` starts a fresh interpreter, in which `session` puts the parts together and runs the game.

Whatever the game can learn from outside is a *question*, such as `"mouse.get_pos"`. The modules of
`outside` replace the functions that ask them, and send each one to a tape. A `Tape` notes the real
answers, and a `PlayingTape` gives the noted ones. At the end of a frame the notes become the inputs
of one tick, in an ordinary recording of `evenframe.replay`.
"""
