#!/bin/sh
# Installs exactly the packages of a lock file, leaves out what no pod uses, and compiles the rest to bytecode.
set -eu

pip install --quiet --no-cache-dir --target /tmp/uv "uv==$UV_VERSION"
/tmp/uv/bin/uv pip install --quiet --no-cache --system-certs --python "$(command -v python)" --no-deps --requirement "$1"
rm -rf /tmp/uv

cd "$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
rm -rf tensorflow/include # C++ headers, for building custom operations
for package in matplotlib numpy pandas scipy; do
  [ ! -d "$package" ] || find "$package" -type d -name tests -prune -exec rm -rf {} +
done
# A pod cannot write bytecode, so without this every start would compile TensorFlow again.
# A few example files that packages ship are not valid Python 3, hence the ignored status.
python -m compileall -qq -j 0 . || true
