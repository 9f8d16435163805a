"""The built-in arm, with each kind of gripper that makers publish."""

from support.robots import ARM, arm_file

FINGERS = """<body name="left" pos="0 0.13 0.01"><joint name="{name}" type="slide" axis="0 0 1"
range="0 0.04" armature="0.1" damping="1"/><geom type="box" size="0.01 0.02 0.005" mass="0.02"/>
{link}</body><body name="right" pos="0 0.13 -0.01"><joint name="other" type="slide" axis="0 0 -1"
range="0 0.04" armature="0.1" damping="1"/><geom type="box" size="0.01 0.02 0.005" mass="0.02"/>
</body>"""
MIMIC = '<equality><joint joint1="other" joint2="{name}"/>{loop}</equality>'
SERVO = 'forcerange="-40 40" biastype="affine" biasprm="0 -1000 -30"'
KINDS = {
    "mimic": {"actuator": f'<general joint="{{name}}" gainprm="1000" {SERVO}/>'},
    "driven from the other side": {"actuator": f'<general joint="other" gainprm="1000" {SERVO}/>'},
    # As Franka's: a byte opens it.
    "tendon": {
        "tendon": '<fixed name="split"><joint joint="{name}" coef="0.5"/>'
        '<joint joint="other" coef="0.5"/></fixed>',
        "actuator": f'<general tendon="split" ctrlrange="0 255" gainprm="0.156863" {SERVO}/>',
    },
    "linkage": {
        "link": '<body name="rod"><joint name="pin"/><geom size="0.005 0.01" mass="0.005"/></body>',
        "loop": '<connect body1="rod" body2="tool" anchor="0.02 0 0"/>',
        "actuator": f'<general joint="{{name}}" gainprm="1000" {SERVO}/>',
    },
}


def gripper_arm(folder, arm, kind="tendon", name="finger_joint", **changes):
    """A robot file for position servos, whose last joint is the gripper."""
    parts = {"tendon": "", "link": "", "loop": ""} | KINDS[kind]
    servos = "".join(
        f'<position joint="{joint}" kp="{kp}" kv="{kp / 12}" forcerange="-120 120"/>'
        for joint, kp in zip(arm.joints, [800] * 3 + [100] * 3, strict=True)
    )
    rest = (
        f"{MIMIC}<tendon>{parts['tendon']}</tendon><actuator>{servos}{parts['actuator']}</actuator>"
    )
    text = ARM.with_suffix(".xml").read_text().replace('mass="0.4"/>', f'mass="0.4"/>{FINGERS}')
    text = text.replace("</mujoco>", f"{rest}</mujoco>")
    (folder / "gripper.xml").write_text(
        text.format(name=name, link=parts["link"], loop=parts["loop"])
    )
    usual = {"joints": [*arm.joints, name], "home": [*arm.home.tolist(), 0.04], "limits": None}
    usual |= {"model": "gripper.xml", "actuation": {"mode": "position"}, "ros": None}
    return arm_file(folder, **usual | changes)
