import mujoco
import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.rotations import tilt
from sim2real_inverse.simulation.stand_in.disturbances import DelayLine
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import write_walker


def settled(robot, x=0.0, **gap):
    plant = Plant(robot, Gap(**gap))
    plant.data.qpos[:3] += x, 0.0, plant.terrain.step
    for _ in range(50):
        plant.hold(robot.home, 10)
    return plant


@pytest.mark.parametrize(("x", "raised"), [(0, 0), (1, 1), (2, 0), (-301, 1)])
def test_every_other_strip_is_raised_and_has_its_own_friction(walker, x, raised):
    floor = {"friction": 0.6, "step": 0.05, "step_friction": 0.85}
    plant = settled(walker, x, floor=floor)
    assert plant.data.qpos[2] - settled(walker).data.qpos[2] == pytest.approx(
        0.05 * raised, abs=4e-3
    )
    assert set(plant.data.contact.friction[:, 0]) == {0.85 if raised else 0.6}
    assert plant.terrain.height(np.array([x])) == 0.05 * raised


def test_feet_that_collide_only_by_pairs_get_the_floor_too(tmp_path):
    file, model = write_walker(tmp_path), tmp_path / "walker.xml"
    text = model.read_text().replace('type="plane"', 'name="floor" type="plane"')
    for leg in "abcd":
        text = text.replace('conaffinity="1"', f'name="{leg}"', 1)
    pairs = "".join(f'<pair geom1="floor" geom2="{leg}"/>' for leg in "abcd")
    model.write_text(text.replace("</mujoco>", f"<contact>{pairs}</contact></mujoco>"))
    plant = settled(load_robot(file), 1, floor={"step": 0.05, "step_friction": 0.4})
    assert plant.data.contact.friction[:, 0].tolist() == [0.4] * 4


def test_a_slope_tilts_the_imu_and_a_slippery_one_lets_the_robot_slide_down(walker):
    gripping, slippery = (settled(walker, floor={"slope": 10, "friction": f}) for f in (1, 0.1))
    qpos = Plant(walker, Gap(floor={"slope": 10})).measure().qpos
    assert np.degrees(tilt(qpos[3:7])) == pytest.approx(10) and qpos[5] < 0
    assert slippery.data.qpos[0] < -0.25 < gripping.data.qpos[0]


def test_feet_sink_further_into_a_soft_floor(walker):
    hard, soft = (settled(walker, floor={"softness": time}) for time in (0.02, 0.08))
    assert soft.data.contact.dist.mean() < 2 * hard.data.contact.dist.mean() < 0


def test_a_push_gives_its_impulse(walker):
    plant = Plant(walker, Gap(gravity_scale=0, push={"force": 50, "interval": 0.4}))
    plant.data.qpos[2] += 1
    for _ in range(20):
        plant.hold(walker.home, 10)
    mujoco.mj_subtreeVel(plant.model, plant.data)
    speed = np.linalg.norm(plant.data.subtree_linvel[1])
    assert speed * plant.model.body_subtreemass[1] == pytest.approx(5, rel=0.02)


def test_jitter_spreads_the_delay_and_keeps_commands_in_order():
    line = DelayLine(Gap(delay=0.012, jitter=0.004), 0.002, np.random.default_rng(0))
    arrived = np.array([line(tick) for tick in range(5000)])
    ages = (np.arange(5000) - arrived)[10:]
    assert (ages.min(), ages.max()) == (4, 8) and ages.mean() == pytest.approx(6, abs=0.25)
    assert (np.diff(arrived) >= 0).all()


def test_the_gyro_drifts_slowly_by_its_size(walker):
    plant, readings = Plant(walker, Gap(sensors={"gyro_noise": 0, "gyro_drift": 0.02})), []
    for plant.data.time in range(3000):
        readings.append(plant.measure().qvel[3:6])
    assert np.std(readings) == pytest.approx(0.02, rel=0.2)
    assert np.diff(readings, axis=0).std() < 0.007


@pytest.mark.parametrize("gap", [{"delay": 0.026}, {"delay": 0.006, "lag": 0.004}])
def test_holding_a_command_is_the_same_as_repeating_it(walker, gap):
    held, stepped = Plant(walker, Gap(**gap)), Plant(walker, Gap(**gap))
    for command in walker.home + np.random.default_rng(0).normal(0, 0.1, (10, 8)):
        held.hold(command, 10)
        for _ in range(10):
            stepped.step(command)
    assert held.data.qpos == pytest.approx(stepped.data.qpos, abs=1e-9)


def test_links_can_be_heavier_and_off_centre(arm):
    model = Plant(arm, Gap(mass_scale={"forearm": 2}, center_shift={"wrist": [0, 0, 0.1]})).model
    assert model.body("forearm").mass == 2 * arm.model.body("forearm").mass
    assert model.body("wrist").ipos - arm.model.body("wrist").ipos == pytest.approx([0, 0, 0.1])
    assert Plant(arm, Gap(mass_scale=1.5)).model.body_mass == pytest.approx(
        1.5 * arm.model.body_mass
    )


@pytest.mark.parametrize("gap", [{"floor": {"slope": 3}}, {"push": {"force": 5}}])
def test_an_arm_has_no_floor_and_is_not_pushed(arm, gap):
    with pytest.raises(InputError, match="needs a floating base"):
        Plant(arm, Gap(**gap))
