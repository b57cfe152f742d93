# Training, rendering and TensorBoard. Build from the project's root, or with `make images`.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm
ARG UV_VERSION=0.13.15

# The lock names only what this image needs, so other edits to these two files leave the large layer cached.
FROM ${BASE_IMAGE} AS lock
ARG UV_VERSION
RUN pip install --quiet --no-cache-dir "uv==$UV_VERSION"
COPY pyproject.toml constraints.txt /project/
RUN cd /project && python -c 'import tomllib; toml = tomllib.load(open("pyproject.toml", "rb")); \
extras = toml["project"]["optional-dependencies"]; \
print(*toml["project"]["dependencies"], *extras["gym"], *extras["minari"], *extras["pettingzoo"], \
*toml["build-system"]["requires"], sep="\n")' \
    | uv pip compile - --quiet --no-cache --system-certs --constraint constraints.txt --no-header --no-annotate -o /lock.txt

FROM ${BASE_IMAGE}
ARG UV_VERSION
COPY --from=lock /lock.txt /usr/share/seedpod/trainer.lock
COPY images/install-locked.sh /usr/share/seedpod/
RUN useradd --uid 1000 --create-home seedpod && sh /usr/share/seedpod/install-locked.sh /usr/share/seedpod/trainer.lock
ENV HOME=/home/seedpod PYTHONUNBUFFERED=1
WORKDIR /home/seedpod
CMD ["seedpod", "--help"]

COPY . /usr/src/seedpod
RUN cd /usr/src/seedpod && touch README.md \
    && pip install --quiet --no-cache-dir --no-deps --no-build-isolation --no-index . && rm -rf build *.egg-info
USER 1000:1000
