# JupyterLab, the Pipelines SDK and the notebooks on top of the trainer. It follows Kubeflow's rules for notebook images.
ARG TRAINER_IMAGE
FROM ${TRAINER_IMAGE}

USER root
RUN pip install --quiet --no-cache-dir --constraint /usr/src/seedpod/constraints.txt ipykernel jupyterlab kfp \
    && install -d -o 1000 -g 1000 /home/jovyan
COPY --chown=1000:1000 notebooks/ /usr/share/seedpod/notebooks/
COPY images/start-notebook.sh /usr/share/seedpod/

USER 1000:1000
ENV HOME=/home/jovyan NB_PREFIX=/
WORKDIR /home/jovyan
EXPOSE 8888
CMD ["sh", "/usr/share/seedpod/start-notebook.sh"]
