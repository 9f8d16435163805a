"""Renders the README's animation: python docs/render.py FOLDER, after `demo quadruped --run-dir
FOLDER`. With no display, set MUJOCO_GL to egl or osmesa."""

import sys
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image, ImageDraw

from sim2real_inverse.benchmarks.walk import walk
from sim2real_inverse.resources import built_in_robot
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession

SPEED, SECONDS, TICKS_A_FRAME = 0.8, 4.0, 25
WIDTH, HEIGHT = 380, 230


def film(robot: Robot, label: str, model: Path | None) -> list[Image.Image]:
    plant, session = Plant(robot, load_gap("demo/quadruped")), StandInSession(robot)
    if model is not None:
        session.use_stored(model)
    camera, frames = mujoco.MjvCamera(), []
    camera.azimuth, camera.elevation, camera.distance = 100, -24, 1.05
    with mujoco.Renderer(plant.model, HEIGHT, WIDTH) as renderer:
        for tick, time in enumerate(walk(robot, plant, session, SPEED, SECONDS), start=1):
            if tick % TICKS_A_FRAME == 0:
                camera.lookat[:] = *plant.data.qpos[:2], 0.19
                renderer.update_scene(plant.data, camera)
                frames.append(Image.fromarray(renderer.render()))
                text = f"{label}: {plant.data.qpos[0]:.1f} m of {SPEED * time:.1f} m"
                ImageDraw.Draw(frames[-1]).text((10, 6), text, "white", font_size=16)
    if missing := round(SECONDS / robot.dt) // TICKS_A_FRAME - len(frames):
        ImageDraw.Draw(frames[-1]).text((10, 26), "It fell.", "white", font_size=16)
    return frames + frames[-1:] * missing


if __name__ == "__main__":
    quadruped = load_robot(built_in_robot("quadruped"))
    sides = film(quadruped, "Before", None), film(quadruped, "After", Path(sys.argv[1]))
    pairs = [Image.fromarray(np.hstack(pair)) for pair in zip(*sides, strict=True)]
    palette = pairs[-1].quantize(24, Image.Quantize.MAXCOVERAGE)
    first, *rest = (pair.quantize(palette=palette, dither=Image.Dither.NONE) for pair in pairs)
    duration = 1000 * TICKS_A_FRAME * quadruped.dt
    target = Path(__file__).with_name("quadruped.gif")
    first.save(target, save_all=True, append_images=rest, duration=duration, loop=0)
