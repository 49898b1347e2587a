"""An innkeeper who answers through a small language model, while the game goes on.

    python talking_character.py record talk.replay    needs torch and transformers
    python talking_character.py play talk.replay      needs neither

The first run downloads the model, of 270 MB, from Hugging Face.
"""

import sys
from typing import Any

from evenframe import Loop, replay
from evenframe.workers import Processes

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROLE = "You are an innkeeper in a mountain village. Answer in one short sentence."


class Voice:
    """It is shared, so the worker keeps its copy, and loads the model only once."""

    def __init__(self) -> None:
        self.chat: Any = None

    def answer(self, question: str) -> str:
        if self.chat is None:
            import torch
            from transformers import pipeline

            torch.set_num_threads(1)  # leave a core for the game
            self.chat = pipeline("text-generation", MODEL, dtype=torch.float32)
        talk = [{"role": "system", "content": ROLE}, {"role": "user", "content": question}]
        [reply] = self.chat(talk, max_new_tokens=24, do_sample=True, temperature=0.8)
        return reply["generated_text"][-1]["content"]


async def visit(loop: Loop, voice: Voice, pool: Processes) -> None:
    for question in ("Do you have a room?", "What is for supper?"):
        words = await loop.jobs.spawn(voice.answer, question, executor=pool)
        print(f"tick {loop.tick_count}: {question} {words!a}")
    loop.stop()


def main(what: str, path: str) -> None:
    voice = Voice()
    loop = Loop(mode="unpaced" if what == "play" else "interpolated")
    session = replay.play if what == "play" else replay.record
    with Processes(1, shared=[voice]) as pool, session(loop, path):
        loop.schedule.start(visit, loop, voice, pool)
        frames = [0.0]
        loop.run(draw=lambda frame: frames.append(frame.dt))
    print(f"{len(frames)} frames, of which the longest took {max(frames):.3f} s", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("record", "play"):
        sys.exit(__doc__)
    main(*sys.argv[1:])
