# The operator, and the short pods that write ledgers and reach volumes. No TensorFlow, PyBullet or Gymnasium.
ARG BASE_IMAGE=docker.io/library/python:3.11-slim-bookworm
ARG UV_VERSION=0.13.15

FROM ${BASE_IMAGE} AS lock
ARG UV_VERSION
RUN pip install --quiet --no-cache-dir "uv==$UV_VERSION"
COPY images/operator.txt constraints.txt /project/
RUN cd /project && uv pip compile operator.txt --quiet --no-cache --system-certs --constraint constraints.txt \
    --no-header --no-annotate -o /lock.txt

FROM ${BASE_IMAGE}
ARG UV_VERSION
COPY --from=lock /lock.txt /usr/share/seedpod/operator.lock
COPY images/install-locked.sh /usr/share/seedpod/
RUN useradd --uid 1000 --create-home seedpod && sh /usr/share/seedpod/install-locked.sh /usr/share/seedpod/operator.lock \
    && echo /opt/seedpod >"$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/seedpod.pth"
ENV HOME=/home/seedpod PYTHONUNBUFFERED=1
WORKDIR /home/seedpod
CMD ["python", "-m", "seedpod_operator"]

COPY core/ operator/ /opt/seedpod/
RUN python -m compileall -q /opt/seedpod
USER 1000:1000
