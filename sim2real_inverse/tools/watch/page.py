"""The page: the robot and its ghost, the state and what was learned, and two plots."""

import itertools
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import viser
from viser import uplot

from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.journal import PERIOD, Glimpse
from sim2real_inverse.tools.watch.figure import Figure, bounds
from sim2real_inverse.tools.watch.run_view import RunView

_ROBOT, _GHOST = (110, 120, 135), (255, 140, 0)
_PLOTTED = 600  # Glimpses, which is a minute.
_PLOT_EVERY = 5  # Turns.


class Page:
    """Call `turn` once for each glimpse's period."""

    def __init__(self, server: viser.ViserServer, robot: Robot, run: RunView) -> None:
        self._server, self._robot, self._run = server, robot, run
        self._cursor, self._turns = 0, itertools.count()
        self._shown: Glimpse | None = None
        source = files(__package__).joinpath("panel.html").read_text(encoding="utf-8")
        self._texts = jinja2.Environment(autoescape=True).from_string(source).module
        self._lay_out_scene(server.scene)
        gui = server.gui
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        # Only as HTML, which is escaped: viser's Markdown would run what a name holds.
        self._status = gui.add_html("")
        self._playing: Any = gui.add_checkbox("Play", True)
        self._place: Any = gui.add_slider("Place, %", 0.0, 100.0, 0.1, 0.0)
        self._place.on_update(self._on_drag)
        self._learned = gui.add_html("")
        unit = robot.drives.mode.unit
        self._plots = {
            "deviation": self._plot("From the simulator after 0.1 s, rad", "#d9480f"),
            "correction": self._plot(f"Correction, {unit}", "#1971c2"),
            "task_error": self._plot("From the goal", "#2f9e44"),
        }

    def turn(self) -> None:
        """Shows the newest glimpse of a live run, and plays a finished one."""
        run, is_live = self._run, self._run.is_live
        run.catch_up()
        last = max(0, len(run.glimpses) - 1)
        if self._playing.value:
            self._cursor = last if is_live else min(self._cursor + 1, last)
            self._place.value = round(100 * self._cursor / max(1, last), 1)
        if not self._server.get_clients():
            self._cursor *= is_live or not self._playing.value
            return
        glimpse = run.glimpses[self._cursor] if run.glimpses else Glimpse()
        texts: dict[str, jinja2.runtime.Macro] = vars(self._texts)
        with self._server.atomic():
            self._status.content = str(texts["status"](self._robot, glimpse, is_live))
            self._learned.content = str(texts["learned"](run.learned))
            if glimpse is not self._shown:
                self._pose(glimpse)
            if not next(self._turns) % _PLOT_EVERY:
                self._draw_plots()

    def _lay_out_scene(self, scene: viser.SceneApi) -> None:
        middle, size = bounds(self._robot)
        scene.add_grid("/floor", 4 * size, 4 * size, cell_size=0.25)
        camera, away = self._server.initial_camera, size * np.array([0.8, -0.8, 0.35])
        camera.position, camera.look_at = middle + away, middle

        @self._server.on_client_connect
        def make_room(client: viser.ClientHandle) -> None:
            """On a phone, the panel covers the lower half."""
            if client.camera.aspect < 1:
                below = middle - [0, 0, 0.9 * size]
                client.camera.position, client.camera.look_at = middle + 2 * away, below

        self._figure = Figure(scene, "robot", self._robot, _ROBOT)
        self._ghost = Figure(scene, "ghost", self._robot, _GHOST, opacity=0.3)

    def _plot(self, title: str, colour: str) -> viser.GuiUplotHandle:
        return self._server.gui.add_uplot(
            (np.zeros(1), np.zeros(1)),
            (uplot.Series(), uplot.Series(stroke=colour, spanGaps=True)),
            title=title,
            scales={"x": uplot.Scale(time=False)},
            legend=uplot.Legend(show=False),
            aspect=2.2,
            visible=False,
        )

    def _on_drag(self, event: viser.GuiEvent[viser.GuiSliderHandle[float]]) -> None:
        if event.client is not None:
            self._playing.value = False
            share = min(max(event.target.value / 100, 0.0), 1.0)
            self._cursor = round(share * max(0, len(self._run.glimpses) - 1))

    def _pose(self, glimpse: Glimpse) -> None:
        """A moving base is not located, so both stand in the middle."""
        robot, self._shown = self._robot, glimpse
        qpos = np.array(glimpse.qpos) if len(glimpse.qpos) == robot.model.nq else robot.home_qpos
        self._figure.show(qpos := robot.base.ground.place(qpos))
        ghost = np.array(glimpse.ghost or [])
        if (has_ghost := len(ghost) == len(qpos)) and robot.base.floats:
            ghost[:3] = qpos[:3]
        self._ghost.show(ghost if has_ghost else None)

    def _draw_plots(self) -> None:
        first = max(0, self._cursor + 1 - _PLOTTED)
        shown = list(itertools.islice(self._run.glimpses, first, self._cursor + 1))
        for key, plot in self._plots.items():
            values = np.array([getattr(glimpse, key) for glimpse in shown], float)
            known = np.flatnonzero(np.isfinite(values))
            plot.visible = bool(len(known) > 1 and values[known].any())
            if plot.visible:
                plot.data = PERIOD * (first + known).astype(float), values[known]
