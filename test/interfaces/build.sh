#!/usr/bin/env bash
# Generates the interface packages in this folder on the ROS wheels, and installs them in their venv.
set -euo pipefail
venv=$(realpath "$1")
export PATH=$venv/bin:$PATH AMENT_PREFIX_PATH=$venv
headers=$(python -c 'import sysconfig; print(sysconfig.get_path("include"))')
numpy=$(python -c 'import numpy; print(numpy.get_include())')

# The wheels' CMake files hold the paths of the Python that they were built with.
{ grep -rlZ --include='*.cmake' /opt/python/ "$venv/share" || true; } | xargs -0r sed -i -E \
  -e "s|/opt/python/[^/]*/include/python[0-9.]*|$headers|g" \
  -e "s|/opt/python/[^;\"]*/numpy/_core/include|$numpy|g"

for package in "$(dirname "$0")"/*/; do
  build=$venv/build/$(basename "$package")
  cmake -S "$package" -B "$build" --log-level=ERROR -DBUILD_TESTING=OFF \
    -DCMAKE_PREFIX_PATH="$venv" -DCMAKE_INSTALL_PREFIX="$venv" -DCMAKE_INSTALL_RPATH="$venv/lib" \
    -DPython3_EXECUTABLE="$venv/bin/python" >/dev/null
  cmake --build "$build" --parallel 2 --target install >/dev/null
done
