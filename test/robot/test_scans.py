import mujoco
import numpy as np
import pytest
import trimesh

from sim2real_inverse import make_env
from sim2real_inverse.benchmarks.scan import scan_figures
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.scan_files import scanned_points
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.schema.scans import ScanConfig
from sim2real_inverse.simulation.stand_in.gap import Floor, Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import QUADRUPED, changed_arm, edited

TABLE = trimesh.creation.box(bounds=[[0.3, -0.4, 0.3], [0.9, 0.4, 0.35]])


def top_at(model, x, y, data=None):
    mujoco.mj_kinematics(model, data := data or mujoco.MjData(model))
    ray = np.array([x, y, 0.45]), np.array([0, 0, -1.0])
    return 0.45 - mujoco.mj_ray(model, data, *ray, None, 1, -1, np.empty(1, np.int32))


def write_pcd(path, points):
    head = f"VERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {len(points)}\n"
    head += f"HEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(points)}\nDATA binary\n"
    path.write_bytes(head.encode() + points.astype("<f4").tobytes())


@pytest.mark.parametrize(
    "name", ["a.stl", "a.obj", "a.glb", "a.PLY", "cloud.ply", "a.xyz", "titled.xyz", "a.pcd"]
)
def test_a_table_is_where_it_was_scanned_in_any_format_unit_and_frame(tmp_path, name):
    # In millimetres, with y up.
    table = trimesh.Trimesh(
        1000 * (TABLE.vertices - [0.5, 0, 0])[:, [0, 2, 1]] * [1, 1, -1], TABLE.faces
    )
    points, file = trimesh.sample.sample_surface(table, 20000, seed=0)[0], tmp_path / name
    if name == "a.pcd":
        pytest.importorskip("pypcd4", reason="needs the extra `vision`")
        write_pcd(file, np.vstack([points, [np.nan] * 3]))
    elif name in ("a.xyz", "titled.xyz"):
        np.savetxt(
            file,
            np.c_[points, points[:, 0]],
            "%.1f",
            "," if name == "titled.xyz" else "\t",
            header="x,y,z,intensity" * (name == "titled.xyz"),
            comments="",
        )
    else:
        (trimesh.PointCloud(points) if "cloud" in name else table).export(file, name[-3:].lower())
    scan = {"file": name, "scale": 0.001, "rpy": [np.pi / 2, 0, 0], "position": [0.5, 0, 0]}
    model = changed_arm(tmp_path, scans=[scan]).model
    assert model.ngeom < 100
    for x, y, height in [(0.33, 0.37, 0.35), (0.6, -0.2, 0.35), (0.27, 0.0, 0.0), (0.6, 0.43, 0.0)]:
        assert top_at(model, x, y) == pytest.approx(height, abs=0.005)


def test_a_scan_that_cannot_be_right_is_refused_with_its_cause(tmp_path):
    TABLE.export(tmp_path / "table.stl")
    (tmp_path / "empty.ply").write_text("ply\n")
    for scan, problem in [
        ({"scale": 1000}, "if it is in mm"),
        ({"position": [5, 0, 0]}, "out of reach"),
        ({"kind": "ground"}, "a floating base"),
        ({"file": "empty.ply"}, "cannot read"),
    ]:
        with pytest.raises(InputError, match=problem):
            changed_arm(tmp_path, scans=[{"file": "table.stl"} | scan])


def test_exploration_keeps_clear_of_a_wall_that_it_hits_when_it_does_not_know_of_it(tmp_path):
    wall = np.mgrid[0:1, -0.6:0.8:141j, 0.4:1.3:91j].reshape(3, -1).T
    trimesh.PointCloud(wall).export(tmp_path / "wall.ply")
    scans = [{"file": "wall.ply", "position": [0.485, 0, 0]}]
    limits = {"effort": [120, 120, 90, 25, 25, 25], "exploration": [40, 40, 30, 2, 2, 1]}
    plain, without, known = scan_figures(
        changed_arm(tmp_path, scans=scans, limits=limits), 1, 0.005, 1, lambda: None
    )["rows"]
    assert (plain["collisions"], without["collisions"], known["collisions"]) == (0, 1, 0)
    assert known["exploring"] > 0.1


def test_legs_stand_and_train_on_a_scanned_ground_and_a_height_scan_reads_it(tmp_path):
    x, y = np.mgrid[-2:3:101j, -2:2:81j].reshape(2, -1)
    ground = np.c_[x, y, 0.2 + 0.05 * x + 0.02 * np.sin(2 * y)]
    trimesh.PointCloud(ground[np.hypot(x - 1, y) > 0.1]).export(tmp_path / "hill.ply")
    policy = load_robot(QUADRUPED).config.policy.model_dump(mode="json", exclude_none=True)
    policy["observations"].append({"height_scan": {"size": [1, 0], "resolution": 1, "source": "h"}})
    scans = [{"file": "hill.ply", "kind": "ground", "resolution": 0.05}]
    robot = load_robot(
        file := edited(QUADRUPED, tmp_path, scans=scans, policy=policy, inputs={"h": {"size": 2}})
    )
    (plant := Plant(robot, Gap())).hold(robot.home, 500)
    assert plant.data.qpos[2] == pytest.approx(0.2 + 0.27, abs=0.03)
    assert top_at(plant.model, 2, 0.8, plant.data) == pytest.approx(0.32, abs=0.002)

    pytest.importorskip("gymnasium", reason="needs the extra `train`")
    env = make_env(file, ranges="none")
    for seed in range(3):
        seen, data = env.reset(seed=seed)[0], env._plant.data
        ahead = data.xmat[1].reshape(3, 3)[:2, 0]
        x, y = (data.qpos[:2] + np.outer([-0.5, 0.5], ahead)).T
        assert seen[-2:] == pytest.approx(
            data.qpos[2] - 0.2 - 0.05 * x - 0.02 * np.sin(2 * y), abs=0.006
        )


def test_the_heights_of_rough_ground_are_those_that_a_ray_finds(quadruped):
    (plant := Plant(quadruped, Gap(floor=Floor(roughness=0.08)))).hold(quadruped.home, 2)
    points = np.array([[1.2, 2.4], [-2.0, 0.6], [3.4, -1.0]])
    found = [top_at(plant.model, *point, plant.data) for point in points]
    assert (
        plant.terrain.heights(points, plant.data) == pytest.approx(found, abs=1e-4)
        and np.ptp(found) > 0.01
    )


def test_a_robot_starts_just_above_rough_ground(quadruped):
    plant, random = Plant(quadruped, Gap(floor=Floor(roughness=0.1))), np.random.default_rng(0)
    for _ in range(10):
        plant.reset(random)
        plant.terrain.scatter(plant.data, random)
        for is_touching in (False, True):
            mujoco.mj_forward(plant.model, plant.data)
            assert bool(plant.data.ncon) == is_touching
            plant.data.qpos[2] -= 0.006


@pytest.mark.parametrize(
    "text",
    [
        "2\n0.5 -1.25 0.75\n\n1.5  2 1e-1\n",
        "Scan 3 of room 12\n//Z;Y;X;R\n0,75;−1,25;0,5;255\n0,1;2;1,5;0\n",
        '"","x (m)","y (m)","z (m)"\r\n0,0.5,-1.25,0.75\r\n1,1.5,2,0.1\r\n2,nan,nan,nan\r\n',
    ],
)
def test_a_table_of_points_is_read_by_its_header_and_loses_none(tmp_path, text):
    (file := tmp_path / "a.xyz").write_text(text, "utf-8")
    assert scanned_points(ScanConfig(file=file)).tolist() == [[0.5, -1.25, 0.75], [1.5, 2, 0.1]]
    for number, broken in enumerate(["1,,2", "1 (2) 3-"]):
        (file := tmp_path / f"{number}.xyz").write_text(f"0 0 0\n{broken}\n")
        with pytest.raises(InputError, match="line 2"):
            scanned_points(ScanConfig(file=file))
