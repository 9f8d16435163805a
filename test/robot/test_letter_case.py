import pytest
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.robot_file import load_config
from sim2real_inverse.simulation.randomising.ranges import load_ranges
from sim2real_inverse.simulation.stand_in.gap import load_gap
from support.robots import ARM, QUADRUPED, arm_file, edited

SPELLINGS = pytest.mark.parametrize("spell", [str.upper, str.title])


def with_keys(spell, content):
    if isinstance(content, dict):
        return {spell(key): with_keys(spell, value) for key, value in content.items()}
    return [with_keys(spell, each) for each in content] if isinstance(content, list) else content


def saved(file, content):
    file.write_text(yaml.safe_dump(content))
    return file


@SPELLINGS
@pytest.mark.parametrize("robot", [ARM, QUADRUPED], ids=["arm", "quadruped"])
def test_every_key_may_have_another_letter_case(tmp_path, robot, spell):
    config = load_config(robot)
    content = with_keys(spell, yaml.safe_load(config.to_yaml()))
    assert load_config(saved(tmp_path / "robot.yaml", content)) == config


@SPELLINGS
def test_so_may_a_fixed_value_and_a_key_that_is_laid_over_a_profile(tmp_path, spell):
    def read(spell):
        (tmp_path / "a.xyz").touch()
        changes = {
            "name": "Effort",
            "driver": spell("forward_effort"),
            "actuation": {"mode": [spell("effort")] * 6},
            "policy": {spell("type"): spell("computed_torque")},
            "ros": with_keys(spell, {"namespace": "Left", "command": {"topic": "/Own"}})
            | {"velocity_type": spell("geometry_msgs/TwistStamped")},
            "scans": [{"file": "a.xyz", "kind": spell("obstacles")}],
        }
        return load_config(arm_file(tmp_path, **changes))

    config = read(spell)
    assert config == read(str)
    assert (config.name, config.actuation.mode) == ("Effort", "effort")
    assert config.ros.command.topic.endswith("/Own") and "Left" in config.ros.joint_states


@SPELLINGS
def test_so_may_a_term_in_each_of_its_forms(tmp_path, spell):
    terms = [spell("joint_position"), *with_keys(spell, [{"joint_velocity": {"scale": 0.5}}])]
    terms.append({spell("name"): spell("last_action")})
    policy = yaml.safe_load(load_config(QUADRUPED).to_yaml())["policy"] | {"observations": terms}
    read = load_config(edited(QUADRUPED, tmp_path, policy=policy)).policy.observations
    expected = [("joint_position", [1]), ("joint_velocity", [0.5]), ("last_action", [1])]
    assert [(term.name, term.scale) for term in read] == expected


def test_gaps_and_ranges_are_read_so_too_and_users_names_are_kept(tmp_path):
    gap = {"Payload": {"MASS": 2}, "Cameras": {"Noise": {"Noise": 0.1}}}
    read = load_gap(str(saved(tmp_path / "gap.yaml", gap)))
    assert read.payload.mass == 2 and read.cameras["Noise"].noise == 0.1
    ranges = load_ranges(str(saved(tmp_path / "ranges.yaml", {"Friction": {"Damping": 1}})))
    assert ranges.friction == {"Damping": [1, 1]}


def test_one_key_in_two_letter_cases_is_refused(tmp_path):
    with pytest.raises(InputError, match="the key 'effort' appears twice"):
        load_config(arm_file(tmp_path, limits={"effort": 30, "Effort": 300}))


def test_a_list_that_holds_itself_is_refused(tmp_path):
    (file := tmp_path / "gap.yaml").write_text("obstacles: &own [*own]")
    with pytest.raises(InputError, match="should be a mapping"):
        load_gap(str(file))
