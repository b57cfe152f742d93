# The trainer with MuJoCo, and with OSMesa to render its videos on the CPU.
ARG TRAINER_IMAGE
FROM ${TRAINER_IMAGE}

USER root
RUN apt-get update -q \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends libosmesa6 \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --quiet --no-cache-dir --constraint /usr/src/seedpod/constraints.txt 'gymnasium[mujoco]'
ENV MUJOCO_GL=osmesa
USER 1000:1000
