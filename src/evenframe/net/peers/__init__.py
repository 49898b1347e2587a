"""Every machine runs the game, and only inputs travel.

`session` is what the game sees. A player's ticks come from `timeline`, and a spectator's from
`follower`. Players exchange streams through `mesh`, and `players` keeps what those have said.
`admission` lets a player in late, and `parting` says when one may go.
"""
