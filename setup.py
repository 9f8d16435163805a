from pathlib import Path

from setuptools import find_packages, setup

NAME = "sim2real_inverse"
NODES = ["sim_policy", "inverse_dynamics", "guard", "explorer", "trainer"]
NODES += ["mujoco_bridge", "gazebo_bridge", "task_runner", "bag_player"]
SHARED = sorted([*Path("launch").glob("*.launch.py"), *Path("config").rglob("*.*")])

setup(
    name=NAME,
    version="0.1.0",
    description="Make a simulated policy work on a real robot, with learned inverse dynamics",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={f"{NAME}.tools.report": ["page.html"], f"{NAME}.tools.watch": ["panel.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{NAME}/{path.parent}", [str(path)]) for path in SHARED),
    ],
    # rclpy and the message packages come with ROS 2, and never through these.
    install_requires=[
        "h5py>=3.7",
        "jinja2>=3.0",
        "joblib>=1.3",
        "lz4>=3.1",
        "matplotlib>=3.6",
        "mcap>=1.3",
        "mujoco>=3.17",
        "numpy>=1.24",
        "onnx>=1.16",
        "onnxruntime>=1.17",
        "onnxscript>=0.5",
        "pyarrow>=14",
        "pycollada>=0.8",
        "pydantic>=2.7",
        "python-dateutil>=2.8",
        "pyyaml>=5.4",
        "rich>=13",
        "rosbags>=0.11",
        "safetensors>=0.4",
        "scipy>=1.11",
        "torch>=2.7",
        "trimesh>=4.6",
        "typer>=0.15",
        "zstandard>=0.18",
    ],
    # colcon runs pytest only if it is named here.
    extras_require={
        "test": ["pytest", "hypothesis"],
        "bench": ["gymnasium>=1.0"],
        "cluster": ["dask[distributed]>=2024.1", "joblib>=1.4"],
        "train": ["gymnasium>=1.0", "stable-baselines3>=2.4"],
        "vision": ["pillow>=10", "pypcd4>=1.2"],
        "watch": ["viser>=1.1"],
    },
    entry_points={
        "console_scripts": [
            f"sim2real-inverse = {NAME}.__main__:main",
            *(f"{node} = {NAME}.ros.__main__:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
