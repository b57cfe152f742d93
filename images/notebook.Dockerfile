# JupyterLab, the Pipelines SDK and the notebooks on top of the trainer. It follows Kubeflow's rules for notebook images.
ARG TRAINER_IMAGE
FROM ${TRAINER_IMAGE}

ARG UV_VERSION=0.13.15
USER root
RUN pip install --quiet --no-cache-dir --target /tmp/uv "uv==$UV_VERSION" \
    && /tmp/uv/bin/uv pip install --quiet --no-cache --system-certs --python "$(command -v python)" --compile-bytecode \
        --constraint /usr/src/seedpod/constraints.txt ipykernel jupyterlab kfp \
    && rm -rf /tmp/uv && install -d -o 1000 -g 1000 /home/jovyan
COPY --chown=1000:1000 notebooks/ /usr/share/seedpod/notebooks/
COPY images/start-notebook.sh /usr/share/seedpod/

USER 1000:1000
ENV HOME=/home/jovyan NB_PREFIX=/
WORKDIR /home/jovyan
EXPOSE 8888
CMD ["sh", "/usr/share/seedpod/start-notebook.sh"]
