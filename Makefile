PYTHON ?= python3
VENV := .venv
GAZEBO := .gazebo
CONDA ?= $(firstword $(shell which micromamba mamba conda 2>/dev/null))
PIP := $(VENV)/bin/python -m pip install --quiet --prefer-binary --constraint requirements/constraints.txt
PYTEST := $(VENV)/bin/python -m pytest --numprocesses 2 --dist worksteal

# The ROS wheels set this once they have found their libraries, and it misleads any other venv.
unexport _ROS_WHEELS_BOOTSTRAP_COMPLETE
export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
export GZ_IP := 127.0.0.1
ifeq ($(ROS_DISTRO),humble)
export ROS_LOCALHOST_ONLY := 1
endif

# Use the ROS 2 that is sourced, or else the pinned wheels.
ifneq ($(ROS_DISTRO),)
ROS := $(ROS_DISTRO)
VENV_FLAGS := --system-site-packages
else
ROS := wheels
ROS_PACKAGES := --requirement requirements/ros-wheels.txt
export AMENT_PREFIX_PATH := $(abspath $(VENV))
endif

.PHONY: setup demo gazebo demo-gazebo interfaces test test-slow test-thorough test-benchmarks lint colcon

setup: $(VENV)/.installed

demo: setup
	@$(VENV)/bin/sim2real-inverse demo $(ARGS)

gazebo: $(GAZEBO)/.installed

# ros2_control's services, which a sourced ROS 2 has and the wheels lack. It needs a C++ compiler.
interfaces: $(if $(ROS_DISTRO),,$(VENV)/.interfaces)

demo-gazebo: setup gazebo
	@$(VENV)/bin/sim2real-inverse demo --sim gazebo $(ARGS)

test: $(VENV)/.dev
	$(PYTEST) -m "not (slow or thorough or benchmark)" $(ARGS)

test-slow: $(VENV)/.dev interfaces
	$(PYTEST) -m "slow and not thorough" $(ARGS)

test-thorough: $(VENV)/.dev interfaces
	$(PYTEST) -m thorough $(ARGS)

test-benchmarks: $(VENV)/.dev
	$(PYTEST) -m benchmark $(ARGS)

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

colcon: $(VENV)/.dev
	$(VENV)/bin/colcon --log-base build/log build --paths . --build-base build/colcon
	test -x install/sim2real_inverse/lib/sim2real_inverse/inverse_dynamics
	test -f install/sim2real_inverse/share/sim2real_inverse/launch/demo.launch.py

# A venv that was made for another ROS is emptied, since the two must never mix.
$(VENV)/.ros-$(ROS):
	$(PYTHON) -m venv --clear $(VENV_FLAGS) $(VENV)
	@touch $@

$(VENV)/.installed: $(VENV)/.ros-$(ROS) setup.py requirements/constraints.txt requirements/ros-wheels.txt
	@echo "Installing into $(VENV), with ROS 2 from: $(ROS). This takes a few minutes, once."
	$(PIP) --upgrade pip
	$(PIP) $(ROS_PACKAGES) --editable '.[vision,watch]'
	@touch $@

$(VENV)/.dev: $(VENV)/.installed requirements/dev.txt
	$(PIP) --requirement requirements/dev.txt
	@touch $@

$(VENV)/.interfaces: $(VENV)/.dev requirements/interfaces.txt $(wildcard test/interfaces/*/*/*)
	$(PIP) --requirement requirements/interfaces.txt
	test/interfaces/build.sh $(VENV)
	@touch $@

$(GAZEBO)/.installed: requirements/gazebo.txt
	@test -n "$(CONDA)" || { echo "Gazebo comes from conda-forge: install micromamba, mamba or conda."; exit 1; }
	@echo "Installing Gazebo into $(GAZEBO). It takes about 3 GB."
	rm -rf $(GAZEBO)
	$(CONDA) create --yes --quiet --prefix $(abspath $(GAZEBO)) --override-channels --channel conda-forge --file $<
	@touch $@
